// Groups the threads, ranks, processes or hosts that behave alike.
//
// Each of these members is a vector of figures, one for each function or key. From the largest
// member down, each joins the nearest cluster if their differences add up to no more than a tenth
// of both together, or to no more than sampling noise explains. Otherwise it begins a new cluster.
#include "cli/views/cluster.h"

#include <math.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "cli/views/tables/units.h"
#include "cli/views/thread_set.h"
#include "db/query/group.h"

#define TOLERANCE 0.1
enum {
	MOST_CLUSTERS = 200,
	OUTLIER_ONE_IN = 10
};

// One dimension of the vectors: a function, or a combination of keys.
struct feature {
	struct group_key key;
	const struct group *example;
	size_t index;
	UT_hash_handle hh;
};

struct member_vector {
	int64_t who;
	const struct choice *choice;
	const struct thread *thread;
	struct term {
		size_t feature;
		double value;
	} * terms;
	size_t count;
	double total;
	UT_hash_handle hh;
};

struct cluster {
	double *sums; // of each feature, over the members
	double total;
	size_t size;
	struct thread_set threads;
	json_t *members;
};

struct clustering {
	const struct query *query;
	struct feature *features;
	struct member_vector *members;
	struct cluster *clusters;
	size_t count;
	double period; // what one sample stands for, or 0
};

static struct member_vector *get_member(struct clustering *work, const struct choice *choice,
					const struct thread *thread)
{
	struct group like = { .choice = choice, .thread = thread };
	int64_t who = group_who(work->query->grouping.who, &like);
	struct member_vector *member;
	HASH_FIND(hh, work->members, &who, sizeof(who), member);
	if (!member) {
		member = NEW(struct member_vector, .who = who, .choice = choice, .thread = thread);
		HASH_ADD(hh, work->members, who, sizeof(who), member);
	}
	return member;
}

static void vector_free(struct member_vector *member)
{
	free(member->terms);
	free(member);
}

// Builds the members' vectors. A thread that the collector covered is a member even if it has no
// data.
static void gather(struct clustering *work, const struct result *result,
		   const struct listing *coverage)
{
	array_each(item, coverage->items, coverage->count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (chosen && chosen->thread->number >= 0 &&
		    item->number[0] == work->query->collector->id &&
		    item->number[2] < result->first + result->to &&
		    item->number[3] >= result->first + result->from)
			get_member(work, chosen->choice, chosen->thread);
	}
	array_each(each, result->groups, result->count) {
		const struct group *group = *each;
		double value = fabs(group_figure(work->query, group));
		if (!value ||
		    (work->query->grouping.who == WHO_THREAD && group->thread->number < 0))
			continue;
		struct group_key key = group->key;
		key.who = 0;
		struct feature *feature;
		HASH_FIND(hh, work->features, &key, sizeof(key), feature);
		if (!feature) {
			feature = NEW(struct feature, .key = key, .example = group,
				      .index = HASH_COUNT(work->features));
			HASH_ADD(hh, work->features, key, sizeof(key), feature);
		}
		struct member_vector *member = get_member(work, group->choice, group->thread);
		array_push(member->terms, member->count, { feature->index, value });
		member->total += value;
	}
}

// Returns how far a member is from a cluster's mean, scaled so that they are alike up to 1.
static double distance(const struct clustering *work, const struct member_vector *member,
		       const struct cluster *cluster)
{
	double size = (double)cluster->size;
	double both = member->total + cluster->total / size;
	// Start as if the member had no feature at all, and correct for each that it has.
	double apart = cluster->total / size;
	double noise = 2 * sqrt(both);
	array_each(term, member->terms, member->count) {
		double mean = cluster->sums[term->feature] / size;
		apart += fabs(term->value - mean) - mean;
		noise += sqrt(term->value);
	}
	return both > 0 ? apart / MAX(TOLERANCE * both, noise * sqrt(work->period)) : 0;
}

static void place(struct clustering *work, const struct member_vector *member)
{
	struct cluster *best = NULL;
	double least = work->count == MOST_CLUSTERS ? INFINITY : 1;
	array_each(cluster, work->clusters, work->count) {
		double apart = distance(work, member, cluster);
		if (apart <= least) {
			least = apart;
			best = cluster;
		}
	}
	if (!best)
		best = array_push(work->clusters, work->count,
				  { .sums = xcalloc(HASH_COUNT(work->features), sizeof(double)),
				    .members = json_array() });
	array_each(term, member->terms, member->count)
		best->sums[term->feature] += term->value;
	best->total += member->total;
	best->size++;

	enum who_level level = work->query->grouping.who;
	thread_set_add(&best->threads, member->choice,
		       level == WHO_THREAD ? member->thread->number : -1);
	struct group owner = { .choice = member->choice, .thread = member->thread };
	json_array_append_new(best->members, rows_name_owner(&owner, level));
}

static int compare_members(const struct member_vector *a, const struct member_vector *b)
{
	return COMPARE(b->total, a->total);
}

static int compare_clusters(const void *first, const void *second)
{
	const struct cluster *a = first, *b = second;
	return COMPARE(b->size, a->size) ?: COMPARE(b->total, a->total);
}

// A rise explains a difference better than a fall of the same size.
static double significance(double difference)
{
	return difference > 0 ? 1.25 * difference : -difference;
}

// Names the cluster's largest feature. With a baseline, describes the largest difference from that
// instead.
static char *describe(const struct clustering *work, const struct cluster *cluster,
		      const struct cluster *baseline)
{
	const struct feature *best = NULL;
	double most = 0;
	hash_each(feature, work->features) {
		double mean = cluster->sums[feature->index] / (double)cluster->size;
		if (baseline)
			mean -= baseline->sums[feature->index] / (double)baseline->size;
		if (significance(mean) > significance(most)) {
			most = mean;
			best = feature;
		}
	}
	if (!best)
		return xstrdup("");
	const struct query *query = work->query;
	cleanup_free char *name = rows_label(query, best->example);
	if (!baseline)
		return take_ptr(name);
	cleanup_free char *change =
		units_format_change(rows_kind(&query->collector->fields[query->order]), most);
	return xasprintf("%s%s%s", change, *name ? " in " : "", name);
}

static void add_rows(struct clustering *work, struct table *table)
{
	const struct field *field = &work->query->collector->fields[work->query->order];
	table_add_columns(table, "#cluster outlier #count");
	table_add_column(table, "mean", rows_kind(field));
	table_add_columns(table, "who mostly differs");
	size_t most = MAX(HASH_COUNT(work->members) / OUTLIER_ONE_IN, 1);
	size_t outliers = 0;
	array_each(cluster, work->clusters, work->count) {
		bool is_outlier = cluster->size <= most && cluster->size < work->clusters->size;
		cleanup_free char *who = thread_set_take_text(&cluster->threads);
		cleanup_free char *mostly = describe(work, cluster, NULL);
		cleanup_free char *differs = describe(work, cluster, work->clusters);
		json_t *row = json_pack(
			"{sI sb sI sf so so so so}", "cluster",
			(json_int_t)(cluster - work->clusters) + 1, "outlier", is_outlier, "count",
			(json_int_t)cluster->size, "mean", cluster->total / (double)cluster->size,
			"who", text_to_json(who), "mostly", text_to_json(mostly), "differs",
			text_to_json(differs), "members", cluster->members);
		table_add_row(table, row);
		if (is_outlier)
			outliers += cluster->size;
	}
	table->footer = xasprintf("%zu cluster%s, %zu outlier%s", work->count, plural(work->count),
				  outliers, plural(outliers));
}

struct error *cluster_make(struct profile *profile, struct table *ret)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;
	if (!profile->shape->has_plain_rows || grouping->singly || grouping->across ||
	    grouping->series)
		return error_new("only sums can be clustered: by code, stacks, keys or time");
	if (!grouping->code && !grouping->fields && !grouping->steps &&
	    figures_samples(query->collector) >= 0)
		grouping->code = CODE_FUNCTION;
	if (!grouping->who)
		grouping->who = profile_peers(profile);
	grouping->typical = 0;
	cleanup_result struct result result = { 0 };
	cleanup_listing struct listing coverage = { 0 };
	TRY(profile_run(profile, &result));
	TRY(catalog_coverage(profile->scope.store, &coverage));
	profile_describe(profile, &result, ret);

	int samples = figures_samples(query->collector);
	struct clustering work = { .query = query };
	if (samples >= 0 && result.totals[samples] > 0) {
		double total = collector_value(query->collector, result.totals, query->order);
		work.period = fabs(total) / (double)result.totals[samples];
	}
	gather(&work, &result, &coverage);
	HASH_SORT(work.members, compare_members);
	hash_each(member, work.members)
		if (!*query->cancelled)
			place(&work, member);
	if (work.count == MOST_CLUSTERS)
		strings_addf(&profile->warnings,
			     "there are %d clusters at most, so some have unlike members",
			     MOST_CLUSTERS);
	array_sort(work.clusters, work.count, sizeof(*work.clusters), compare_clusters);
	add_rows(&work, ret);
	ret->pages = true;

	array_each(cluster, work.clusters, work.count)
		free(cluster->sums);
	free(work.clusters);
	hash_free(work.features, free);
	hash_free(work.members, vector_free);
	return *query->cancelled ? error_new("interrupted") : NULL;
}
