// Rules, decoded.
#include "protocol/rules.h"

struct error *ruleset_decode(Wire__Rule *const *rules, size_t count, struct ruleset *ret)
{
	array_each(rule, rules, count)
		TRY(selection_decode(
			(*rule)->threads,
			&array_push(ret->items, ret->count, { .on = (*rule)->on })->threads));
	return NULL;
}

bool ruleset_covers(const struct ruleset *rules, int64_t number, int64_t tid, const char *name)
{
	for (size_t i = rules->count; i--;)
		if (selection_matches(&rules->items[i].threads, number, tid, name))
			return rules->items[i].on;
	return false;
}

bool ruleset_has_names(const struct ruleset *rules)
{
	array_each(rule, rules->items, rules->count)
		if (rule->threads.names.count)
			return true;
	return false;
}

void ruleset_clear(struct ruleset *rules)
{
	array_each(rule, rules->items, rules->count)
		selection_clear(&rule->threads);
	free(rules->items);
	*rules = (struct ruleset){ 0 };
}
