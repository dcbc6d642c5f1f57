// Other tools' formats. Each is a file in this folder that defines `const struct format
// format_NAME`, and the build lists them all.
#pragma once

#include "base/buffer.h"
#include "cli/views/profile.h"

struct format {
	const char *name;
	const char *endings[3]; // of file names, by which it is chosen without -F
	int position;		// in lists of formats; without one, it comes last

	// A format of tables has only this. It gets the view's rows, for data of any kind.
	void (*from_table)(const struct table *table, const struct strings *warnings,
			   struct buffer *out);

	// A format of profiles gets records, events and aggregations as sums by whole stacks.
	struct error *(*from_stacks)(struct profile *profile, struct result *result,
				     struct buffer *out);
	enum code_level code; // of those stacks
	// Optional: asks for other groups. The figures then need not add up.
	void (*regroup)(struct query *query);
	// Optional: for readings and lines. It gets the span, runs the query itself, and adds a row
	// to the summary unless there was no data.
	struct error *(*from_readings)(struct profile *profile, const struct result *span,
				       struct table *summary, struct buffer *out);

	bool is_page; // cli/gui writes it
};

// All formats, and then NULL.
extern const struct format *const all_formats[];

// Finds a format by its name. If that is NULL, goes by the ending of the path.
struct error *export_find(const char *name, const char *path, const struct format **ret);
void export_list_formats(struct strings *ret);
// Writes a format of profiles, and sets the table's title. It blocks, and may run in any thread.
struct error *export_profile(const struct format *format, struct profile *profile,
			     struct table *table, struct buffer *out);

// The rest is for the formats' own use.

// Returns the name of a field in a format that states its unit itself, where "seconds" would
// mislead.
const char *export_field_name(const struct field *field);

// A group's frames from the outermost in, and then its keys as further frames.
struct path {
	const struct code **frames;
	size_t count;
};

void export_path(const struct query *query, struct result *result, const struct group *group,
		 struct path *ret);
static inline void path_clear(struct path *path)
{
	free(path->frames);
}
#define cleanup_path __attribute__((cleanup(path_clear)))

// Numbers things from 1, in order of arrival.
struct numbering {
	struct numbered *table;
};

// Returns the number of a key, and says whether this call has assigned it.
size_t export_number(struct numbering *numbering, const void *key, size_t size, bool *is_new);
void numbering_clear(struct numbering *numbering);
