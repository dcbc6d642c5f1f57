// pprof's profile format: a protobuf, in gzip.
#include <string.h>
#include <zlib.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/export/export.h"
#include "cli/export/pprof.pb-c.h"
#include "cli/views/rows.h"
#include "protocol/frame.h"

#define NEW_PART(Type, type, ...)                                                                  \
	NEW(Pprof__##Type, .base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor),          \
	    __VA_ARGS__)
enum {
	GZIP_WINDOW = 15 + 16,
	MEMORY_LEVEL = 8
};

struct writer {
	Pprof__Profile *profile;
	struct numbering strings, mappings, functions, locations;
};

static int64_t add_string(struct writer *writer, const char *text)
{
	bool is_new;
	size_t length = strlen(text);
	size_t number = export_number(&writer->strings, text, length, &is_new);
	if (is_new)
		array_push(writer->profile->strings, writer->profile->n_strings,
			   { length, (uint8_t *)xstrdup(text) });
	return (int64_t)number - 1;
}

static uint64_t add_mapping(struct writer *writer, const char *path)
{
	bool is_new;
	size_t id = export_number(&writer->mappings, path, strlen(path), &is_new);
	if (is_new)
		array_push(writer->profile->mappings, writer->profile->n_mappings,
			   NEW_PART(Mapping, mapping, .id = id, .file = add_string(writer, path),
				    .has_functions = true, .has_files = true, .has_lines = true,
				    .has_inlined = true));
	return id;
}

static uint64_t add_function(struct writer *writer, const struct code *code)
{
	int64_t key[] = { add_string(writer, code->function), add_string(writer, code->file) };
	bool is_new;
	size_t id = export_number(&writer->functions, key, sizeof(key), &is_new);
	if (is_new)
		array_push(writer->profile->functions, writer->profile->n_functions,
			   NEW_PART(Function, function, .id = id, .name = key[0], .file = key[1]));
	return id;
}

// Returns the id of the location made of a real frame and the frames that are inlined into it.
static uint64_t add_location(struct writer *writer, const struct code **frames, size_t count)
{
	cleanup_free uint64_t *key = xcalloc(2 * count + 1, sizeof(*key));
	for (size_t i = 0; i < count; i++) {
		key[2 * i] = add_function(writer, frames[i]);
		key[2 * i + 1] = frames[i]->line;
	}
	uint64_t mapping = *frames[0]->path ? add_mapping(writer, frames[0]->path) : 0;
	key[2 * count] = mapping;
	bool is_new;
	size_t id = export_number(&writer->locations, key, (2 * count + 1) * sizeof(*key), &is_new);
	if (!is_new)
		return id;
	Pprof__Location *location =
		*array_push(writer->profile->locations, writer->profile->n_locations,
			    NEW_PART(Location, location, .id = id, .mapping = mapping));
	for (size_t i = count; i--;)
		array_push(location->lines, location->n_lines,
			   NEW_PART(Line, line, .function = key[2 * i], .line = frames[i]->line));
	return id;
}

static void add_labels(struct writer *writer, const struct query *query, const struct group *group,
		       Pprof__Sample *sample)
{
	cleanup_json json_t *who = rows_name(&(struct query){ .collector = query->collector,
							      .grouping.who = query->grouping.who },
					     group);
	const char *key;
	json_t *value;
	json_object_foreach(who, key, value) {
		if (json_is_null(value))
			continue;
		cleanup_free char *number =
			xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
		const char *text = json_is_string(value) ? json_string_value(value) : number;
		array_push(sample->labels, sample->n_labels,
			   NEW_PART(Label, label, .key = add_string(writer, key),
				    .text = add_string(writer, text)));
	}
}

static void add_sample(struct writer *writer, const struct query *query, struct result *result,
		       const struct group *group)
{
	const struct collector *collector = query->collector;
	Pprof__Sample *sample = *array_push(writer->profile->samples, writer->profile->n_samples,
					    NEW_PART(Sample, sample));
	cleanup_path struct path path = { 0 };
	export_path(query, result, group, &path);
	for (size_t begin = path.count, end = path.count; begin--;) {
		if (begin && path.frames[begin]->inlined)
			continue;
		array_push(sample->locations, sample->n_locations,
			   add_location(writer, path.frames + begin, end - begin));
		end = begin;
	}
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!aggregate_adds_up(field->aggregate))
			continue;
		// Times are written in nanoseconds.
		double units_a_second = field_units_a_second(field);
		uint64_t scale = units_a_second > 0 ? (uint64_t)(SECOND / units_a_second) : 1;
		array_push(sample->values, sample->n_values, (int64_t)(group->values[i] * scale));
	}
	add_labels(writer, query, group, sample);
}

static struct error *pack(const Pprof__Profile *profile, struct buffer *out)
{
	size_t size = pprof__profile__get_packed_size(profile);
	cleanup_free uint8_t *bytes = xrealloc(NULL, size);
	pprof__profile__pack(profile, bytes);
	z_stream stream = { .next_in = bytes, .avail_in = size };
	if (size > INT32_MAX || deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
					     GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		return error_new("the profile is too large for pprof");
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	buffer_commit(out, stream.total_out);
	deflateEnd(&stream);
	return NULL;
}

// pprof knows a heap profile by these names.
static const char *name_sample_type(const struct collector *collector, const struct field *field)
{
	static const char *const of_heap[] = { [EXPSH_ROLE_WEIGHT] = "alloc_objects",
					       [EXPSH_ROLE_ALLOCATED_BYTES] = "alloc_space",
					       [EXPSH_ROLE_LIVE_BYTES] = "inuse_space",
					       [EXPSH_ROLE_LIVE_BLOCKS] = "inuse_objects" };
	if (collector->kind == EXPSH_HEAP && field->role < LENGTH(of_heap) && of_heap[field->role])
		return of_heap[field->role];
	return export_field_name(field);
}

static struct error *write_stacks(struct profile *request, struct result *result,
				  struct buffer *out)
{
	const struct query *query = &request->query;
	const struct collector *collector = query->collector;
	cleanup_message Pprof__Profile *profile =
		NEW_PART(Profile, profile, .duration = result->to - result->from);
	struct writer writer = { .profile = profile };
	add_string(&writer, "");
	array_each(field, collector->fields, collector->field_count) {
		const char *unit = field_units_a_second(field) > 0 ? "nanoseconds" : field->unit;
		int64_t name = add_string(&writer, name_sample_type(collector, field));
		if (aggregate_adds_up(field->aggregate))
			array_push(profile->kinds, profile->n_kinds,
				   NEW_PART(Kind, kind, .name = name,
					    .unit = add_string(&writer, unit)));
		if (field == &collector->fields[query->order])
			profile->default_kind = name;
	}
	array_each(warning, request->warnings.items, request->warnings.count)
		array_push(profile->comments, profile->n_comments, add_string(&writer, *warning));
	for (size_t i = 0; i < result->count && !*query->cancelled; i++)
		add_sample(&writer, query, result, result->groups[i]);

	numbering_clear(&writer.strings);
	numbering_clear(&writer.mappings);
	numbering_clear(&writer.functions);
	numbering_clear(&writer.locations);
	return pack(profile, out);
}

const struct format format_pprof = {
	.name = "pprof",
	.endings = { ".pprof", ".pb.gz" },
	.position = 10,
	.from_stacks = write_stacks,
	.code = CODE_FRAME,
};
