// The hosts, processes or ranks over which a load balance is taken.
#include "db/query/peers.h"

#include "base/clock.h"
#include "db/query/filter.h"
#include "db/query/group.h"

static void add_peer(const struct query *query, struct result *result, int64_t who,
		     const struct choice *choice)
{
	const int64_t no_values[EXPSH_MAX_FIELDS] = { 0 };
	group_get(&result->members, query->collector,
		  &(struct group){ .key.who = who, .choice = choice }, no_values);
}

// Whether any slice between two times since the origin lies in the span and passes the condition.
static bool has_chosen_slice(const struct query *query, const struct result *result, int64_t began,
			     int64_t ended)
{
	int64_t from = result->first + result->from;
	int64_t to = MIN(ended, result->first + result->to);
	if (began >= to)
		return false;
	if (began > from)
		from += (began - from) / SLICE * SLICE;
	for (int64_t time = from; time < to && !*query->cancelled; time += SLICE) {
		struct group slice = { .key.time = time - result->first };
		if (filter_passes(query, STAGE_TIMES, result, &slice, NULL))
			return true;
	}
	return false;
}

static void add_if_watched(const struct query *query, struct result *result,
			   const struct chosen *chosen, int64_t began, int64_t ended)
{
	enum who_level level = query->grouping.across;
	if (level == WHO_RANK && chosen->choice->process.rank < 0)
		return; // a launcher or a wrapper, which does no rank's work
	struct group owner = { .choice = chosen->choice, .thread = chosen->thread };
	struct group_key key = { .who = group_who(level, &owner) };
	struct group *known;
	HASH_FIND(hh, result->members, &key, sizeof(key), known);
	if (!known && filter_passes(query, STAGE_OWNERS, result, &owner, NULL) &&
	    has_chosen_slice(query, result, began, ended))
		add_peer(query, result, key.who, chosen->choice);
}

struct error *peers_find(struct store *store, const struct query *query, struct result *result,
			 struct group *sums)
{
	hash_each(sum, sums)
		add_peer(query, result, sum->key.who, sum->choice);

	cleanup_listing struct listing coverage = { 0 };
	TRY(catalog_coverage(store, &coverage));
	array_each(item, coverage.items, coverage.count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (chosen && item->number[0] == query->collector->id)
			add_if_watched(query, result, chosen, item->number[2], item->number[3]);
	}
	return NULL;
}
