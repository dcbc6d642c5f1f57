// Other tools' formats.
#pragma once

#include "base/buffer.h"
#include "cli/views/profile.h"

struct format {
	const char *name;
	const char *endings[3]; // of files' names
	// One of these, or for the page neither. The first gets the view's table, and the second
	// its sums by whole stacks.
	void (*from_table)(const struct table *table, const struct strings *warnings,
			   struct buffer *out);
	struct error *(*from_stacks)(struct profile *profile, struct result *result,
				     struct buffer *out);
	enum code_level code;
	void (*regroup)(struct query *query); // if it is not a profile of sums
};

// By its name, or with none by the file's.
struct error *export_find(const char *name, const char *path, const struct format **ret);
void export_list_formats(struct strings *ret);
// For a format from stacks. It blocks, and may run in any thread. The table gets only a title.
struct error *export_stacks(const struct format *format, struct profile *profile,
			    struct table *table, struct buffer *out);

// For the formats.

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

size_t export_number(struct numbering *numbering, const void *key, size_t size, bool *is_new);
void numbering_clear(struct numbering *numbering);

extern const struct format format_pprof, format_folded, format_callgrind, format_perfetto;
