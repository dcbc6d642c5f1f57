// Callgrind's profile format, for callgrind_annotate and KCachegrind.
#include <ctype.h>
#include <string.h>

#include "base/aggregate.h"
#include "cli/common/text.h"
#include "cli/export/export.h"
#include "db/kinds.h"

// A line's own cost, or that of its calls to one function.
struct cost {
	struct {
		const char *function, *file, *path;
		int64_t line;
	} place, callee;     // the callee has no line
	const void *visitor; // the last group that was counted here
	int64_t calls;	     // the highest count of any one probe
	int64_t counting;    // the count of the probe that is being read
	int64_t values[EXPSH_MAX_FIELDS];
	UT_hash_handle hh;
};

struct names {
	struct numbering objects, files, functions;
};

// Each name is spelled once, and known by its number from then on.
static void add_name(struct buffer *out, const char *key, struct numbering *numbering,
		     const char *name)
{
	bool is_new;
	buffer_printf(out, "%s=(%zu)", key, export_number(numbering, name, strlen(name), &is_new));
	cleanup_free char *safe = text_for_file(*name ? name : "???", false);
	buffer_printf(out, is_new ? " %s\n" : "\n", safe);
}

static struct cost *get_cost(struct cost **table, const struct code *code,
			     const struct code *callee)
{
	struct cost like = { .place = { code->function, code->file, code->path, code->line } };
	struct cost *cost;
	if (callee)
		like.callee =
			(typeof(like.callee)){ callee->function, callee->file, callee->path, 0 };
	HASH_FIND(hh, *table, &like, offsetof(struct cost, visitor), cost);
	if (!cost) {
		cost = xmemdup(&like, sizeof(like));
		HASH_ADD(hh, *table, place, offsetof(struct cost, visitor), cost);
	}
	return cost;
}

// Adds a group's figures once, however often recursion puts this call on its stack.
static void count(struct cost **table, const struct collector *collector, const struct code *code,
		  const struct code *callee, const struct group *group)
{
	struct cost *cost = get_cost(table, code, callee);
	if (cost->visitor != group)
		collector_combine(collector, cost->values, !cost->visitor, group->values);
	cost->visitor = group;
}

static void add_values(struct buffer *out, const struct collector *collector, const int64_t *values)
{
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_adds_up(collector->fields[i].aggregate))
			buffer_printf(out, " %jd", MAX(values[i], 0));
	buffer_printf(out, "\n");
}

static void add_header(struct buffer *out, const struct collector *collector,
		       const struct result *result)
{
	buffer_printf(out,
		      "# callgrind format\nversion: 1\ncreator: expsh\npositions: line\nevents:");
	array_each(field, collector->fields, collector->field_count) {
		if (!aggregate_adds_up(field->aggregate))
			continue;
		cleanup_free char *name = xstrdup(export_field_name(field));
		for (char *next = name; *next; next++)
			if (!isalnum((unsigned char)*next))
				*next = '_';
		buffer_printf(out, " %s", name);
		if (field_units_a_second(field) > 0)
			buffer_printf(out, "_%s", field->unit);
	}
	buffer_printf(out, "\nsummary:");
	add_values(out, collector, result->totals);
}

// Sampling does not count calls, so those that no probe has counted stand as one.
static void add_cost(struct buffer *out, const struct collector *collector, struct names *names,
		     const struct cost *cost)
{
	buffer_printf(out, "\n");
	add_name(out, "ob", &names->objects, cost->place.path);
	add_name(out, "fl", &names->files, cost->place.file);
	add_name(out, "fn", &names->functions, cost->place.function);
	if (cost->callee.function) {
		add_name(out, "cob", &names->objects, cost->callee.path);
		add_name(out, "cfi", &names->files, cost->callee.file);
		add_name(out, "cfn", &names->functions, cost->callee.function);
		buffer_printf(out, "calls=%jd 0\n", MAX(cost->calls, 1));
	}
	buffer_printf(out, "%jd", MAX(cost->place.line, 0));
	add_values(out, collector, cost->values);
}

// Returns the result's own copy of another query's frame, without its callers.
static const struct code *in_book(struct result *result, const struct code *code)
{
	struct code alone = *code;
	alone.caller = NULL;
	return codebook_add(&result->book, &alone);
}

// A probe's hits are the exact numbers of calls of its functions.
static struct error *count_calls(const struct profile *profile, const struct collector *probe,
				 struct result *result, struct cost **table)
{
	const struct query *given = &profile->query;
	struct query query = { .collector = probe,
			       .collector_count = given->collector_count,
			       .grouping.code = CODE_FRAME,
			       .choices = given->choices,
			       .choice_count = given->choice_count,
			       .span = given->span,
			       .cancelled = given->cancelled };
	cleanup_result struct result hits = { 0 };
	TRY(query_run(profile->scope.store, &query, &hits));
	array_each(group, hits.groups, hits.count) {
		const struct code *callee = code_physical((*group)->key.code);
		if (!callee->caller)
			continue;
		struct cost *cost = get_cost(table, in_book(result, code_physical(callee->caller)),
					     in_book(result, callee));
		int64_t calls = kinds_value(probe, (*group)->values, EXPSH_ROLE_WEIGHT);
		cost->counting = aggregate_combine(EXPSH_SUM, cost->counting, calls);
	}
	hash_each(cost, *table) {
		cost->calls = MAX(cost->calls, cost->counting);
		cost->counting = 0;
	}
	return NULL;
}

static struct error *write_stacks(struct profile *profile, struct result *result,
				  struct buffer *out)
{
	const struct query *query = &profile->query;
	struct cost *table = NULL;
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		cleanup_path struct path path = { 0 };
		export_path(query, result, result->groups[i], &path);
		const struct code *callee = NULL;
		for (size_t depth = path.count; depth--;) {
			if (path.frames[depth]->inlined && depth)
				continue;
			count(&table, query->collector, path.frames[depth], callee,
			      result->groups[i]);
			callee = path.frames[depth];
		}
	}
	struct error *err = NULL;
	array_each(collector, profile->scope.collectors, query->collector_count)
		if (!err && (*collector)->kind == EXPSH_AGGREGATIONS)
			err = count_calls(profile, *collector, result, &table);
	struct names names = { 0 };
	add_header(out, query->collector, result);
	hash_each(cost, table)
		add_cost(out, query->collector, &names, cost);
	hash_free(table, free);
	numbering_clear(&names.objects);
	numbering_clear(&names.files);
	numbering_clear(&names.functions);
	return err;
}

const struct format format_callgrind = {
	.name = "callgrind",
	.endings = { ".callgrind" },
	.position = 30,
	.from_stacks = write_stacks,
	.code = CODE_FRAME,
};
