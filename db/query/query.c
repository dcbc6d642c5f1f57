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

// The field whose total is the whole.
static size_t share_field(const struct query *query)
{
	return query->collector->is_sampled ? query->collector->views->order : query->order;
}

// Samples can stand for a little more time than the kernel charged. Then nothing is unsampled, and
// they are scaled to fit: apart for each thread, time or whatever else the groups are by.
static void fit_to_total(const struct query *query, struct result *result, struct group *sums)
{
	size_t field = share_field(query);
	struct group *wholes = NULL;
	for (int scaling = 0; scaling < 2; scaling++) {
		hash_each(sum, sums) {
			struct group like = { .key = sum->key };
			like.key.code = NULL;
			like.key.is_hidden = false;
			struct group *whole =
				group_get(&wholes, query->collector, &like, sum->values);
			int64_t *value = &sum->values[field], *total = &whole->values[field],
				*sampled = &whole->inclusive[field];
			if (!scaling) {
				*total = aggregate_combine(EXPSH_SUM, *total, *value);
				*sampled = aggregate_combine(EXPSH_SUM, *sampled,
							     is_unsampled(sum) ? 0 : *value);
				result->totals[field] = 0;
				continue;
			}
			if (*total > 0 && *sampled > *total)
				*value = (int64_t)((double)*value * (double)*total /
						   (double)*sampled);
			*value = MAX(*value, 0);
			result->totals[field] =
				aggregate_combine(EXPSH_SUM, result->totals[field], *value);
		}
	}
	hash_free(wholes, free);
}

// Returns the code as the grouping tells it apart.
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

// A sum is its innermost function's own. It counts once for all that are on its stack, however
// often they are.
static void distribute(const struct query *query, struct result *result, struct group **groups,
		       const struct group *sum)
{
	const struct code *innermost = sum->key.code;
	enum code_level level = query->grouping.code;
	result->has_stacks |= innermost && innermost->caller;
	if (!innermost || level >= CODE_STACK || query->grouping.singly) {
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
	for (const struct code *code = innermost; code; code = code->caller) {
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

static int compare_code(const struct code *a, const struct code *b)
{
	return !a || !b ? COMPARE(!!a, !!b) : strcmp(a->function, b->function) ?: strcmp(a->object, b->object) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: compare_code(a->caller, b->caller);
}

static int compare_groups(const void *first, const void *second, void *context)
{
	const struct group *a = *(const struct group *const *)first,
			   *b = *(const struct group *const *)second;
	const struct query *query = context;
	const struct collector *collector = query->collector;
	int order = COMPARE(a->key.time, b->key.time);
	if (query->grouping.singly)
		return order ?: COMPARE(a->key.who, b->key.who);
	for (size_t i = 0; !order && i < collector->field_count; i++)
		if (query->grouping.fields >> i & 1 &&
		    collector->fields[i].aggregate == EXPSH_BUCKET)
			order = COMPARE(a->values[i], b->values[i]);
	return order ?: COMPARE(group_figure(query, b), group_figure(query, a)) ?:
COMPARE(b->inclusive[query->order], a->inclusive[query->order]) ?: COMPARE(a->key.who, b->key.who) ?: compare_code(a->key.code, b->key.code) ?: memcmp(a->key.fields, b->key.fields, sizeof(a->key.fields));
}

// Frees each sum once it has been counted, so that sums and groups are never all held at once.
static struct group *make_groups(const struct query *query, struct result *result,
				 struct group *sums)
{
	const struct collector *collector = query->collector;
	const struct grouping *grouping = &query->grouping;
	size_t share = share_field(query);
	if (collector->is_sampled && !grouping->singly &&
	    aggregate_adds_up(collector->fields[share].aggregate))
		fit_to_total(query, result, sums);
	result->has_stacks = collector->keeps_stacks;

	struct group *groups = NULL, *first_sum = sums;
	HASH_CLEAR(hh, sums);
	hash_each(sum, first_sum) {
		if (is_truncated(sum))
			result->truncated += result_share(query, result, sum->values);
		if (!*query->cancelled && !sum->key.is_hidden &&
		    (!is_unsampled(sum) || sum->values[share]))
			distribute(query, result, &groups, sum);
		group_free(sum);
	}
	return grouping->across || grouping->typical ? spread_join(query, result, groups) : groups;
}

struct error *query_run(struct store *store, const struct query *query, struct result *ret)
{
	struct group *sums = NULL;
	struct error *err = scan_run(store, query, ret, &sums);
	if (!err && query->grouping.across && query->grouping.across != WHO_THREAD)
		err = peers_find(store, query, ret, sums);
	struct group *groups = make_groups(query, ret, sums), *first = groups;
	HASH_CLEAR(hh, groups);
	hash_each(group, first) {
		if (filter_passes(query, STAGE_GROUPS, ret, group, group->values) &&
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
	size_t key = 0;
	for (size_t i = 0; i < field; i++)
		key += aggregate_is_key(collector->fields[i].aggregate);
	return group->texts[key] ?: "";
}

double group_figure(const struct query *query, const struct group *group)
{
	return collector_value(query->collector,
			       query->by_inclusive && group->has_inclusive ? group->inclusive
									   : group->values,
			       query->order);
}

double result_share(const struct query *query, const struct result *result, const int64_t *values)
{
	size_t field = share_field(query);
	return result->totals[field] ? 100 * (double)values[field] / (double)result->totals[field]
				     : 0;
}
