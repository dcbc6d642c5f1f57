// The spread of a comparison's rows over ranks or threads.
#include "cli/views/compare_balance.h"

#include "base/aggregate.h"
#include "cli/views/rows.h"
#include "cli/views/thread_set.h"

void balance_agree_on_ranks(struct comparison *comparison)
{
	bool has_ranks = false;
	array_each(side, comparison->sides, comparison->count)
		has_ranks |= side->profile.query.grouping.across == WHO_RANK;
	array_each(side, comparison->sides, comparison->count) {
		struct grouping *grouping = &side->profile.query.grouping;
		if (has_ranks && grouping->across)
			grouping->across = WHO_RANK;
	}
}

static void add_owner(struct spread *spread, const struct group *owner, double figure)
{
	if (!spread->count || figure < spread->least) {
		spread->least = figure;
		spread->lowest = owner;
	}
	if (!spread->count || figure > spread->most) {
		spread->most = figure;
		spread->highest = owner;
	}
	spread->sum += figure;
	spread->count++;
}

// Adds what one owner has in all the groups together. Returns false if it has no part in any.
static bool add_parts(const struct query *query, const struct result *result,
		      const struct group *const *groups, size_t count, int64_t who,
		      struct spread *spread)
{
	int64_t values[EXPSH_MAX_FIELDS] = { 0 };
	const struct group *found = NULL;
	array_each(group, groups, count) {
		struct group_key key = (*group)->key;
		key.who = who;
		struct group *part;
		HASH_FIND(hh, result->parts, &key, sizeof(key), part);
		if (!part)
			continue;
		bool is_inclusive = query->by_inclusive && part->has_inclusive;
		collector_combine(query->collector, values, !found,
				  is_inclusive ? part->inclusive : part->values);
		found = part;
	}
	if (found)
		add_owner(spread, found, collector_value(query->collector, values, query->order));
	return found;
}

// As in a view, an absent rank, process or host counts as zero, and an absent thread does not.
static struct spread join_spreads(const struct query *query, const struct result *result,
				  const struct group *const *groups, size_t count)
{
	struct spread spread = { 0 };
	if (query->grouping.across == WHO_THREAD) {
		hash_each(chosen, result->chosen)
			if (chosen->thread->number != -1)
				add_parts(query, result, groups, count, chosen->thread->id,
					  &spread);
		return spread;
	}
	bool adds_up = aggregate_adds_up(query->collector->fields[query->order].aggregate);
	hash_each(member, result->members)
		if (!add_parts(query, result, groups, count, member->key.who, &spread) && adds_up)
			add_owner(&spread, member, 0);
	return spread;
}

static struct holder name_holder(const struct group *owner, enum who_level level)
{
	return (struct holder){ rows_name_owner(owner, level),
				thread_set_name_group(owner, level) };
}

void balance_find(const struct query *query, const struct result *result,
		  const struct group *const *groups, size_t count, struct balance *ret)
{
	struct spread spread =
		count == 1 ? *groups[0]->spread : join_spreads(query, result, groups, count);
	if (!spread.count)
		return;
	*ret = (struct balance){ .count = spread.count,
				 .least = spread.least,
				 .most = spread.most,
				 .sum = spread.sum,
				 .lowest = name_holder(spread.lowest, query->grouping.across),
				 .highest = name_holder(spread.highest, query->grouping.across) };
}

void balance_clear(struct balance *balance)
{
	json_decref(balance->lowest.names);
	json_decref(balance->highest.names);
	free(balance->lowest.label);
	free(balance->highest.label);
}

static void set_holder(json_t *row, const char *name, size_t side, const struct holder *holder)
{
	compare_set(row, name, side, json_incref(holder->names));
	cleanup_free char *key = compare_key(name, side);
	if (holder->label)
		row_show(row, key, "%s", holder->label);
}

void balance_set(json_t *row, size_t side, const struct balance *balance)
{
	compare_set(row, "min", side, json_real(balance->least));
	set_holder(row, "min_at", side, &balance->lowest);
	compare_set(row, "mean", side, json_real(balance->sum / (double)MAX(balance->count, 1)));
	compare_set(row, "max", side, json_real(balance->most));
	set_holder(row, "max_at", side, &balance->highest);
	compare_set(row, "across", side, json_integer((json_int_t)balance->count));
}

static bool has_column(const struct profile *profile, const char *key)
{
	array_each(column, profile->figures.columns, profile->figures.count)
		if (!strcmp(column->key, key))
			return true;
	return false;
}

bool balance_is_chosen(const struct profile *profile)
{
	return has_column(profile, "min") || has_column(profile, "mean") ||
	       has_column(profile, "max");
}

void balance_add_columns(const struct profile *profile, size_t side, const char *label,
			 struct table *table)
{
	static const char *const names[] = { "min", "min_at", "mean", "max", "max_at" };
	const struct query *query = &profile->query;
	bool is_first = true;
	array_each(name, names, LENGTH(names)) {
		// Each side takes much of the line, so only one extreme's holder is shown.
		bool is_left_out = !strcmp(*name, "min_at") && has_column(profile, "max_at");
		if (!has_column(profile, *name) || is_left_out)
			continue;
		bool is_holder = ends_with(*name, "_at");
		cleanup_free char *key = compare_key(*name, side);
		struct column *column = table_add_column(
			table, key,
			is_holder ? COLUMN_TEXT
				  : rows_kind(&query->collector->fields[query->order]));
		if (is_first)
			column->label = xasprintf("%s: %s", label, *name);
		else
			column->label = xstrdup(is_holder ? "at" : *name);
		is_first = false;
	}
}
