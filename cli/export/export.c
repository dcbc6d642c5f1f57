// Finds a format, runs its query, and has the helpers that formats share.
#include "cli/export/export.h"

#include <string.h>

#include "cli/views/figures.h"
#include "cli/views/metrics.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"

void export_list_formats(struct strings *ret)
{
	for (size_t i = 0; all_formats[i]; i++)
		strings_add(ret, all_formats[i]->name);
}

static bool has_ending(const struct format *format, const char *path)
{
	array_each(ending, format->endings, LENGTH(format->endings))
		if (*ending && ends_with(path, *ending))
			return true;
	return false;
}

struct error *export_find(const char *name, const char *path, const struct format **ret)
{
	for (size_t i = 0; all_formats[i]; i++) {
		const struct format *format = all_formats[i];
		if (name ? !strcasecmp(name, format->name) : has_ending(format, path)) {
			*ret = format;
			return NULL;
		}
	}
	cleanup_strings struct strings names = { 0 };
	export_list_formats(&names);
	cleanup_free char *all = strings_join(&names, ", ");
	if (!name)
		return error_new("expExport needs -F FORMAT\n  There are: %s.", all);
	cleanup_free char *hint = strings_suggest(&names, name);
	return error_new("there is no format '%s'%s\n  There are: %s.", name, hint, all);
}

static struct error *refuse_readings(const struct format *format)
{
	cleanup_strings struct strings able = { 0 };
	for (size_t i = 0; all_formats[i]; i++)
		if (all_formats[i]->from_readings || !all_formats[i]->from_stacks)
			strings_add(&able, all_formats[i]->name);
	cleanup_free char *list = strings_join(&able, ", ");
	return error_new(
		"%s has no place for metrics or lines: it holds sums by call stack, and they "
		"have no stacks\n  These formats take them: %s.",
		format->name, list);
}

static struct error *export_readings(const struct format *format, struct profile *profile,
				     struct table *table, struct buffer *out)
{
	if (profile->shape->kinds == ANY_KIND)
		return error_new(
			"%s holds the data itself, and -v %s is a table that is worked out from "
			"it\n  Use -F csv or json.",
			format->name, profile->shape->modifier);
	if (!format->from_readings)
		return refuse_readings(format);
	profile->query.grouping = (struct grouping){ .singly = true };
	cleanup_result struct result span = { 0 };
	TRY(query_find_span(profile->scope.store, &profile->query, &span));
	TRY(format->from_readings(profile, &span, table, out));
	return metrics_describe(profile, &span, table);
}

static struct error *export_stacks(const struct format *format, struct profile *profile,
				   struct table *table, struct buffer *out)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;

	profile->subject.expects_stacks = false;
	profile->display.limit = 0;
	query->by_inclusive = false;
	*grouping = (struct grouping){ .code = format->code,
				       .who = grouping->who,
				       .fields = grouping->fields };
	if (format->regroup)
		format->regroup(query);
	else if (!figures_have_shares(query))
		return error_new("%s needs figures that add up, and %s does not\n  Choose another "
				 "with -m, or use -F csv.",
				 format->name, query->collector->fields[query->order].name);

	cleanup_result struct result result = { 0 };
	TRY(profile_run(profile, &result));
	profile_describe(profile, &result, table);
	TRY(format->from_stacks(profile, &result, out));
	return *query->cancelled ? error_new("interrupted") : NULL;
}

struct error *export_profile(const struct format *format, struct profile *profile,
			     struct table *table, struct buffer *out)
{
	if (profile->shape->input == SHAPE_OF_READINGS)
		return export_readings(format, profile, table, out);
	return export_stacks(format, profile, table, out);
}

const char *export_field_name(const struct field *field)
{
	bool is_time = field_units_a_second(field) > 0;
	return is_time && !strcmp(field->name, "seconds") ? "time" : field->name;
}

// Adds a frame that stands for no code, but only for a name.
static void add_named_frame(struct result *result, const char *name, struct path *path)
{
	array_push(path->frames, path->count,
		   codebook_add(&result->book,
				&(struct code){ .function = name, .file = "", .path = "" }));
}

static void reverse(struct path *path)
{
	for (size_t i = 0; i < path->count / 2; i++) {
		const struct code *swapped = path->frames[i];
		path->frames[i] = path->frames[path->count - 1 - i];
		path->frames[path->count - 1 - i] = swapped;
	}
}

void export_path(const struct query *query, struct result *result, const struct group *group,
		 struct path *ret)
{
	for (const struct code *code = group->key.code;
	     code && strcmp(code->function, NOWHERE) != 0; code = code->caller)
		array_push(ret->frames, ret->count, code);
	reverse(ret);
	for (size_t i = 0; i < query->collector->field_count; i++) {
		if (!fields_contain(query->grouping.fields, i))
			continue;
		cleanup_free char *key = rows_key_label(query, group, i);
		if (key && *key)
			add_named_frame(result, key, ret);
	}
	if (!ret->count)
		add_named_frame(result, query->collector->name, ret);
}

struct numbered {
	size_t number;
	UT_hash_handle hh;
	char key[];
};

size_t export_number(struct numbering *numbering, const void *key, size_t size, bool *is_new)
{
	struct numbered *item;
	HASH_FIND(hh, numbering->table, key, size, item);
	*is_new = !item;
	if (!item) {
		item = xcalloc(1, sizeof(*item) + size);
		item->number = HASH_COUNT(numbering->table) + 1;
		memcpy(item->key, key, size);
		HASH_ADD(hh, numbering->table, key, size, item);
	}
	return item->number;
}

void numbering_clear(struct numbering *numbering)
{
	hash_free(numbering->table, free);
}
