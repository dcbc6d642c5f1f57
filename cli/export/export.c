// Other tools' formats: the list of them, and what they share.
#include "cli/export/export.h"

#include <string.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "cli/views/tables/csv.h"

static void write_csv(const struct table *table, const struct strings *warnings, struct buffer *out)
{
	(void)warnings;
	csv_table(table, out);
}

static void write_json(const struct table *table, const struct strings *warnings,
		       struct buffer *out)
{
	cleanup_json json_t *whole = json_object();
	table_to_json(table, whole);
	json_object_set_new(whole, "warnings", texts_to_json(warnings));
	cleanup_free char *text = json_dumps(whole, TEXT_JSON_FLAGS);
	buffer_printf(out, "%s\n", text);
}

static const struct format csv = { "csv", { ".csv" }, .from_table = write_csv },
			   json = { "json", { ".json" }, .from_table = write_json },
			   html = { .name = "html", .endings = { ".html" } };
static const struct format *const formats[] = {
	&format_pprof, &format_folded, &format_callgrind, &format_perfetto, &csv, &json, &html
};

void export_list_formats(struct strings *ret)
{
	array_each(format, formats, LENGTH(formats))
		strings_add(ret, (*format)->name);
}

struct error *export_find(const char *name, const char *path, const struct format **ret)
{
	array_each(format, formats, LENGTH(formats)) {
		bool fits = name && !strcasecmp(name, (*format)->name);
		array_each(ending, (*format)->endings, name ? 0 : LENGTH((*format)->endings))
			fits |= *ending && ends_with(path, *ending);
		if (fits) {
			*ret = *format;
			return NULL;
		}
	}
	cleanup_strings struct strings names = { 0 };
	export_list_formats(&names);
	cleanup_free char *hint = strings_suggest(&names, name ?: ""),
			  *all = strings_join(&names, ", ");
	return name ? error_new("there is no format '%s'%s\n  There are: %s.", name, hint, all)
		    : error_new("expExport needs -F FORMAT\n  There are: %s.", all);
}

struct error *export_stacks(const struct format *format, struct profile *profile,
			    struct table *table, struct buffer *out)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;
	if (profile->shape->input == SHAPE_OF_READINGS)
		return error_new(
			"%s has no place for metrics or lines\n  Use -F csv, json or html.",
			format->name);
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

static void add_word(struct result *result, const char *word, struct path *path)
{
	array_push(path->frames, path->count,
		   codebook_add(&result->book,
				&(struct code){ .function = word, .file = "", .path = "" }));
}

void export_path(const struct query *query, struct result *result, const struct group *group,
		 struct path *ret)
{
	for (const struct code *code = group->key.code;
	     code && strcmp(code->function, NOWHERE) != 0; code = code->caller)
		array_push(ret->frames, ret->count, code);
	for (size_t i = 0; i < ret->count / 2; i++) {
		const struct code *inner = ret->frames[i];
		ret->frames[i] = ret->frames[ret->count - 1 - i];
		ret->frames[ret->count - 1 - i] = inner;
	}
	for (size_t i = 0; query->grouping.fields >> i; i++) {
		cleanup_free char *key =
			query->grouping.fields >> i & 1 ? rows_key_label(query, group, i) : NULL;
		if (key && *key)
			add_word(result, key, ret);
	}
	if (!ret->count)
		add_word(result, query->collector->name, ret);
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
	if ((*is_new = !item)) {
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
