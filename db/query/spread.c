// Joins groups, and keeps how each was divided.
#include "db/query/spread.h"

#include "base/aggregate.h"
#include "db/query/group.h"

static struct group key_of_whole(const struct query *query, const struct group *part)
{
	const struct collector *collector = query->collector;
	struct group like = *part;
	if (query->grouping.across)
		like.key.who = 0;
	for (size_t i = 0, key = 0; i < collector->field_count;
	     key += aggregate_is_key(collector->fields[i++].aggregate))
		if (query->grouping.typical >> i & 1)
			like.key.fields[key] = 0;
	return like;
}

static void add_figures(const struct query *query, const struct result *result, struct group *whole,
			const struct group *part)
{
	if (part->has_own)
		collector_combine(query->collector, whole->values, !whole->has_own, part->values);
	if (part->has_inclusive)
		collector_combine(query->collector, whole->inclusive, !whole->has_inclusive,
				  part->inclusive);
	whole->has_own |= part->has_own;
	whole->has_inclusive |= part->has_inclusive;
	series_add(query, result, &whole->series, part->series);
}

static void add_to_spread(const struct query *query, struct spread *spread,
			  const struct group *part)
{
	double figure = group_figure(query, part);
	if (!spread->count || figure < spread->least) {
		spread->least = figure;
		spread->lowest = part;
	}
	if (!spread->count || figure > spread->most ||
	    (figure == spread->most &&
	     part->inclusive[query->order] > spread->highest->inclusive[query->order])) {
		spread->most = figure;
		spread->highest = part;
	}
	spread->sum += figure;
	spread->count++;
}

// Ranks and hosts do like work, so one that has no part in something has done none of it.
static void count_absent(const struct result *result, struct group *whole)
{
	struct group_key key = whole->key;
	hash_each(member, result->members) {
		struct group *part;
		key.who = member->key.who;
		HASH_FIND(hh, result->parts, &key, sizeof(key), part);
		if (part)
			continue;
		whole->spread->least = 0;
		whole->spread->lowest = member;
		whole->spread->count = HASH_COUNT(result->members);
		return;
	}
}

// A function that is only on the way to others has no typical value of its own.
static void take_typical(const struct query *query, struct group *whole)
{
	const struct collector *collector = query->collector;
	bool has_any = whole->has_own || query->by_inclusive;
	for (size_t i = 0, key = 0; i < collector->field_count;
	     key += aggregate_is_key(collector->fields[i++].aggregate))
		if (query->grouping.typical >> i & 1)
			whole->texts[key] = has_any ? whole->spread->highest->texts[key] : NULL;
}

struct group *spread_join(const struct query *query, struct result *result, struct group *parts)
{
	const struct collector *collector = query->collector;
	enum who_level across = query->grouping.across;
	struct group *wholes = NULL;
	result->parts = parts;
	hash_each(part, parts) {
		struct group like = key_of_whole(query, part),
			     *whole = group_get(&wholes, collector, &like, part->values);
		add_figures(query, result, whole, part);
		whole->spread = whole->spread ?: NEW(struct spread, 0);
		if (across != WHO_THREAD || part->thread->number != -1) // which stands for many
			add_to_spread(query, whole->spread, part);
	}
	hash_each(whole, wholes) {

		if (!across)
			take_typical(query, whole);
		else if (across != WHO_THREAD &&
			 aggregate_adds_up(collector->fields[query->order].aggregate))
			count_absent(result, whole);
	}
	return wholes;
}
