// Joins groups, and keeps how each was divided.
#include "db/query/spread.h"

#include "base/aggregate.h"
#include "db/query/group.h"

// What groups may differ in, and still be joined.
enum {
	ANY_OWNER = 1,
	ANY_TYPICAL_KEYS = 2
};

// Returns the group of the table that the part belongs to, which is added if it is new.
static struct group *get_joined(const struct query *query, struct group **table,
				const struct group *part, unsigned ignored)
{
	const struct collector *collector = query->collector;
	struct group like = *part;
	if (ignored & ANY_OWNER && query->grouping.across)
		like.key.who = 0;
	if (ignored & ANY_TYPICAL_KEYS) {
		for (size_t i = 0; i < collector->field_count; i++)
			if (fields_contain(query->grouping.typical, i))
				like.key.fields[group_key_index(collector, i)] = 0;
	}
	return group_get(table, collector, &like, part->values);
}

// Returns a new table, with the sums of the parts that differ only in what is ignored.
static struct group *join(const struct query *query, const struct result *result,
			  struct group *parts, unsigned ignored)
{
	const struct collector *collector = query->collector;
	struct group *table = NULL;
	hash_each(part, parts) {
		struct group *sum = get_joined(query, &table, part, ignored);
		if (part->has_own)
			collector_combine(collector, sum->values, !sum->has_own, part->values);
		if (part->has_inclusive)
			collector_combine(collector, sum->inclusive, !sum->has_inclusive,
					  part->inclusive);
		sum->has_own |= part->has_own;
		sum->has_inclusive |= part->has_inclusive;
		series_add(query, result, &sum->series, part->series);
	}
	return table;
}

// Orders two parts of one group. Equal figures are told apart by what does not depend on the order
// in which records were read, so that every way to ask names the same part.
static int compare_parts(const struct query *query, const struct group *a, const struct group *b)
{
	int order = COMPARE(group_figure(query, a), group_figure(query, b));
	if (!order)
		order = COMPARE(a->inclusive[query->order], b->inclusive[query->order]);
	if (!order)
		order = COMPARE(b->key.who, a->key.who);
	if (!order)
		order = memcmp(b->key.fields, a->key.fields, sizeof(a->key.fields));
	return order;
}

static void add_to_spread(const struct query *query, struct spread *spread,
			  const struct group *part)
{
	double figure = group_figure(query, part);
	if (!spread->count || figure < spread->least ||
	    (figure == spread->least && part->key.who < spread->lowest->key.who)) {
		spread->least = figure;
		spread->lowest = part;
	}
	if (!spread->count || compare_parts(query, part, spread->highest) > 0) {
		spread->most = figure;
		spread->highest = part;
	}
	spread->sum += figure;
	spread->count++;
}

// Ranks and hosts do similar work, so one that recorded nothing for a group counts as zero there.
// result->members must be sorted: the first absent one is named as the lowest.
static void count_absent(const struct query *query, const struct result *result,
			 struct group *whole)
{
	struct group_key key = whole->key;
	hash_each(member, result->members) {
		struct group *part;
		key.who = member->key.who;
		HASH_FIND(hh, result->parts, &key, sizeof(key), part);
		if (part)
			continue;
		add_to_spread(query, whole->spread, member);
		whole->spread->count = HASH_COUNT(result->members);
		return;
	}
}

static int compare_members(const struct group *a, const struct group *b)
{
	return COMPARE(a->key.who, b->key.who);
}

// Gives each whole its spread over hosts, processes, ranks or threads.
static void spread_over_owners(const struct query *query, struct result *result,
			       struct group *parts, struct group **wholes)
{
	bool of_threads = query->grouping.across == WHO_THREAD;
	result->parts = join(query, result, parts, ANY_TYPICAL_KEYS);
	hash_each(part, result->parts) {
		struct group *whole = get_joined(query, wholes, part, ANY_OWNER);
		if (!whole->spread)
			whole->spread = NEW(struct spread, 0);
		bool stands_for_many = of_threads && part->thread->number == -1;
		if (!stands_for_many)
			add_to_spread(query, whole->spread, part);
	}
	if (of_threads || !aggregate_adds_up(query->collector->fields[query->order].aggregate))
		return;
	HASH_SORT(result->members, compare_members);
	hash_each(whole, *wholes)
		count_absent(query, result, whole);
}

static void copy_typical_keys(const struct query *query, struct group *whole)
{
	const struct collector *collector = query->collector;
	// A function that is only on the way to others has no typical keys of its own.
	bool has_any = whole->has_own || query->by_inclusive;
	for (size_t i = 0; i < collector->field_count; i++) {
		if (!fields_contain(query->grouping.typical, i))
			continue;
		size_t key = group_key_index(collector, i);
		whole->texts[key] = has_any ? whole->largest->texts[key] : NULL;
		whole->values[i] = whole->largest->values[i];
	}
}

// Gives each whole the typical keys that have the most of it, summed over all owners.
static void find_typical_keys(const struct query *query, struct result *result, struct group *parts,
			      struct group **wholes)
{
	result->key_parts = join(query, result, parts, ANY_OWNER);
	hash_each(part, result->key_parts) {
		struct group *whole = get_joined(query, wholes, part, ANY_TYPICAL_KEYS);
		if (!whole->largest || compare_parts(query, part, whole->largest) > 0)
			whole->largest = part;
	}
	hash_each(whole, *wholes)
		copy_typical_keys(query, whole);
}

struct group *spread_join(const struct query *query, struct result *result, struct group *parts)
{
	struct group *wholes = join(query, result, parts, ANY_OWNER | ANY_TYPICAL_KEYS);
	if (query->grouping.across)
		spread_over_owners(query, result, parts, &wholes);
	if (query->grouping.typical)
		find_typical_keys(query, result, parts, &wholes);
	hash_free(parts, group_free);
	return wholes;
}
