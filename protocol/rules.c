// The rules that say which threads a collector or a breakpoint covers.
#include "protocol/rules.h"

struct error *ruleset_decode(Wire__Rule *const *rules, size_t count, struct ruleset *ret)
{
	array_each(rule, rules, count) {
		struct decoded_rule *decoded =
			array_push(ret->items, ret->count, { .on = (*rule)->on });
		TRY(selection_decode((*rule)->threads, &decoded->threads));
	}
	return NULL;
}

bool ruleset_covers(const struct ruleset *rules, int64_t number, int64_t tid, const char *name)
{
	for (size_t left = rules->count; left > 0; left--) {
		const struct decoded_rule *rule = &rules->items[left - 1];
		if (selection_matches(&rule->threads, number, tid, name))
			return rule->on;
	}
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
