// The second half of a query: sums by whole frames become the groups that were asked for.
#include "db/query/query.h"

#include "base/aggregate.h"
#include "db/query/filter.h"
#include "db/query/group.h"
#include "db/query/peers.h"
#include "db/query/scan.h"
#include "db/query/spread.h"

static bool is_unsampled(const struct group *sum)
{
	return sum->key.code && !strcmp(sum->key.code->function, UNSAMPLED);
}

static bool is_truncated(const struct group *sum)
{
	const struct code *code = sum->key.code;
	while (code && code->caller)
		code = code->caller;
	return code && !strcmp(code->function, TRUNCATED);
}

// Returns the field that percentages are shares of. For sampled data that is always the time, since
// the count of samples lacks the unsampled part.
static size_t share_field(const struct query *query)
{
	return query->collector->is_sampled ? query->collector->views->order : query->order;
}

// Returns the group that takes in all sums which differ from this one only in their code.
static struct group *get_whole(const struct query *query, struct group **wholes,
			       const struct group *sum)
{
	struct group like = { .key = sum->key };
	like.key.code = NULL;
	like.key.is_hidden = false;
	return group_get(wholes, query->collector, &like, sum->values);
}

// Samples can stand for a little more time than the kernel charged. Then nothing is unsampled, and
// the samples are scaled down to the charged time, separately for each thread, step of time or
// whatever else sets the groups apart.
static void fit_to_total(const struct query *query, struct result *result, struct group *sums)
{
	if (!sums)
		return;
	size_t field = share_field(query);
	// Each whole keeps the charged time in `values`, and the sampled time in `inclusive`.
	struct group *wholes = NULL;
	hash_each(sum, sums) {
		struct group *whole = get_whole(query, &wholes, sum);
		int64_t value = sum->values[field];
		whole->values[field] = aggregate_combine(EXPSH_SUM, whole->values[field], value);
		if (!is_unsampled(sum))
			whole->inclusive[field] =
				aggregate_combine(EXPSH_SUM, whole->inclusive[field], value);
	}
	result->totals[field] = 0;
	hash_each(sum, sums) {
		const struct group *whole = get_whole(query, &wholes, sum);
		int64_t charged = whole->values[field];
		int64_t sampled = whole->inclusive[field];
		int64_t value = sum->values[field];
		if (charged > 0 && sampled > charged)
			value = (int64_t)((double)value * (double)charged / (double)sampled);
		sum->values[field] = MAX(value, 0);
		result->totals[field] =
			aggregate_combine(EXPSH_SUM, result->totals[field], sum->values[field]);
	}
	hash_free(wholes, free);
}

// Returns a frame of the sum's stack, with only the detail that the grouping asks for.
static const struct code *reduce_code(const struct query *query, struct result *result,
				      const struct group *sum, const struct code *code)
{
	const struct code *reduced = codebook_reduce(&result->book, code, query->grouping.code);
	if (!query->grouping.by_call_site || code != sum->key.code || *code->file)
		return reduced;
	const struct code *site = code->caller;
	while (site && !*site->file)
		site = site->caller;
	if (!site)
		return reduced;
	struct code called = *reduced;
	called.caller = codebook_reduce(&result->book, site, CODE_STATEMENT);
	return codebook_add(&result->book, &called);
}

static struct group *group_at(const struct query *query, struct result *result,
			      struct group **groups, const struct group *sum,
			      const struct code *code)
{
	struct group like = *sum;
	like.key.code = reduce_code(query, result, sum, code);
	return group_get(groups, query->collector, &like, sum->values);
}

static void add_own(const struct query *query, struct group *group, const struct group *sum)
{
	collector_combine(query->collector, group->values, !group->has_own, sum->values);
	group->has_own = true;
}

static bool passes_through(const struct code *code, const struct strings *functions)
{
	while (code && !code_is_named(code, functions))
		code = code->caller;
	return code;
}

// A function's lines and files include those of what was inlined into it.
static bool is_asked_for(const struct query *query, const struct code *code)
{
	if (code_is_named(code, &query->functions))
		return true;
	return query->grouping.code != CODE_FUNCTION &&
	       code_is_named(code_physical(code), &query->functions);
}

// Counts a sum once for each group on its stack, however often recursion puts that group there.
static void add_inclusive(const struct query *query, struct result *result, struct group **groups,
			  const struct group *sum)
{
	for (const struct code *code = sum->key.code; code; code = code->caller) {
		if (!is_asked_for(query, code))
			continue;
		struct group *group = group_at(query, result, groups, sum, code);
		if (group->visitor == sum)
			continue;
		collector_combine(query->collector, group->inclusive, !group->has_inclusive,
				  sum->values);
		if (query->by_inclusive)
			series_add(query, result, &group->series, sum->series);
		group->has_inclusive = true;
		group->visitor = sum;
	}
}

// Adds a sum to the own figures of its innermost code, and to the inclusive figures of its stack.
static void distribute(const struct query *query, struct result *result, struct group **groups,
		       const struct group *sum)
{
	const struct code *innermost = sum->key.code;
	enum code_level level = query->grouping.code;
	if (innermost && innermost->caller)
		result->has_stacks = true;
	bool is_by_stack = level == CODE_STACK || level == CODE_FRAME;
	if (!innermost || is_by_stack || query->grouping.singly) {
		if (innermost && !passes_through(innermost, &query->functions))
			return;
		struct group *group = group_at(query, result, groups, sum, innermost);
		add_own(query, group, sum);
		series_add(query, result, &group->series, sum->series);
		return;
	}
	const struct code *physical = code_physical(innermost);
	if (code_is_named(physical, &query->functions)) {
		struct group *group = group_at(query, result, groups, sum,
					       level == CODE_FUNCTION ? physical : innermost);
		add_own(query, group, sum);
		if (!query->by_inclusive)
			series_add(query, result, &group->series, sum->series);
	}
	add_inclusive(query, result, groups, sum);
}

// Orders two stacks by name, from the innermost frame outward. A shorter one comes first.
static int compare_code(const struct code *a, const struct code *b)
{
	for (; a && b; a = a->caller, b = b->caller) {
		int order = strcmp(a->function, b->function);
		if (!order)
			order = strcmp(a->object, b->object);
		if (!order)
			order = strcmp(a->file, b->file);
		if (!order)
			order = COMPARE(a->line, b->line);
		if (order)
			return order;
	}
	return COMPARE(a != NULL, b != NULL);
}

static int compare_buckets(const struct query *query, const struct group *a, const struct group *b)
{
	const struct collector *collector = query->collector;
	for (size_t i = 0; i < collector->field_count; i++) {
		bool is_bucket = collector->fields[i].aggregate == EXPSH_BUCKET;
		if (is_bucket && fields_contain(query->grouping.fields, i) &&
		    a->values[i] != b->values[i])
			return COMPARE(a->values[i], b->values[i]);
	}
	return 0;
}

// By time, then by a histogram's buckets, then largest first. The rest only settles ties.
static int compare_groups(const void *first, const void *second, void *context)
{
	const struct group *a = *(const struct group *const *)first;
	const struct group *b = *(const struct group *const *)second;
	const struct query *query = context;
	if (a->key.time != b->key.time)
		return COMPARE(a->key.time, b->key.time);
	if (query->grouping.singly)
		return COMPARE(a->key.who, b->key.who);
	int order = compare_buckets(query, a, b);
	if (!order)
		order = COMPARE(group_figure(query, b), group_figure(query, a));
	if (!order)
		order = COMPARE(b->inclusive[query->order], a->inclusive[query->order]);
	if (!order)
		order = COMPARE(a->key.who, b->key.who);
	if (!order)
		order = compare_code(a->key.code, b->key.code);
	if (!order)
		order = memcmp(a->key.fields, b->key.fields, sizeof(a->key.fields));
	return order;
}

static void select_frames(const struct query *query, struct result *result, struct group *sum)
{
	const struct code *whole = sum->key.code;
	sum->key.code =
		python_select_frames(&result->book, whole, query->frames, &query->functions);
	result->has_hidden_frames |= sum->key.code != whole;
	result->has_python |= sum->key.code && code_is_python(sum->key.code);
}

// Frees each sum once it has been counted, so that sums and groups are never all held at once.
static struct group *make_groups(const struct query *query, struct result *result,
				 struct group *sums)
{
	const struct collector *collector = query->collector;
	const struct grouping *grouping = &query->grouping;
	size_t share = share_field(query);
	if (collector->is_sampled && !grouping->singly && !query->is_unfitted &&
	    aggregate_adds_up(collector->fields[share].aggregate))
		fit_to_total(query, result, sums);
	result->has_stacks = collector->keeps_stacks;

	struct group *groups = NULL;
	struct group *first_sum = sums;
	HASH_CLEAR(hh, sums);
	hash_each(sum, first_sum) {
		if (is_truncated(sum))
			result->truncated += result_share(query, result, sum->values);
		select_frames(query, result, sum);
		bool is_empty = is_unsampled(sum) && !sum->values[share];
		if (!*query->cancelled && !sum->key.is_hidden && !is_empty)
			distribute(query, result, &groups, sum);
		group_free(sum);
	}
	if (grouping->across || grouping->typical)
		return spread_join(query, result, groups);
	return groups;
}

static bool has_needed_fields(const struct query *query, const struct group *group)
{
	for (size_t i = 0; i < query->collector->field_count; i++)
		if (fields_contain(query->needed_fields, i) && group->values[i])
			return true;
	return !query->needed_fields;
}

struct error *query_run(struct store *store, const struct query *query, struct result *ret)
{
	struct group *sums = NULL;
	struct error *err = scan_run(store, query, ret, &sums);
	if (!err && query->grouping.across && query->grouping.across != WHO_THREAD)
		err = peers_find(store, query, ret, sums);
	struct group *groups = make_groups(query, ret, sums);
	struct group *first = groups;
	HASH_CLEAR(hh, groups);
	hash_each(group, first) {
		if (has_needed_fields(query, group) &&
		    filter_passes(query, STAGE_GROUPS, ret, group, group->values) &&
		    (query->for_tree ||
		     filter_passes(query, STAGE_SUMS, ret, group, group->values)))
			array_push(ret->groups, ret->count, group);
		else
			group_free(group);
	}
	if (*query->cancelled)
		return error_first(err, error_new("interrupted"));
	if (ret->count)
		qsort_r(ret->groups, ret->count, sizeof(*ret->groups), compare_groups,
			(void *)query);
	return err;
}

void result_clear(struct result *result)
{
	array_each(group, result->groups, result->count)
		group_free(*group);
	free(result->groups);
	hash_free(result->parts, group_free);
	hash_free(result->members, group_free);
	hash_free(result->key_parts, group_free);
	hash_free(result->chosen, free);
	threads_clear(&result->threads);
	codebook_clear(&result->book);
}

const char *group_text(const struct collector *collector, const struct group *group, size_t field)
{
	return group->texts[group_key_index(collector, field)] ?: "";
}

double group_figure(const struct query *query, const struct group *group)
{
	bool is_inclusive = query->by_inclusive && group->has_inclusive;
	return collector_value(query->collector, is_inclusive ? group->inclusive : group->values,
			       query->order);
}

double result_share(const struct query *query, const struct result *result, const int64_t *values)
{
	size_t field = share_field(query);
	return result->totals[field] ? 100 * (double)values[field] / (double)result->totals[field]
				     : 0;
}
