// An experiment's collectors, and the rules that put them on threads.
#include "cli/experiment/collectors.h"

#include <strings.h>

#include "cli/experiment/types.h"
#include "cli/experiment/workspace.h"
#include "collectors/builtin.h"

enum {
	MOST_RULES = 4096,
	MOST_COLLECTORS = 256
};

struct collector *collectors_find(const struct experiment *experiment, const char *name)
{
	array_each(collector, experiment->collectors, experiment->collector_count)
		if (!strcasecmp((*collector)->name, name))
			return *collector;
	cleanup_free char *type = xstrndup(name, strcspn(name, "@"));
	const struct expsh_collector *builtin = builtin_collector(type);
	if (!builtin || !strcasecmp(builtin->name, type))
		return NULL;
	cleanup_free char *without_alias = xasprintf("%s%s", builtin->name, name + strlen(type));
	return collectors_find(experiment, without_alias);
}

struct error *collectors_add(struct experiment *experiment, const struct collector *model,
			     const char *name, struct collector **ret)
{
	if (experiment->collector_count == MOST_COLLECTORS)
		return error_new("the experiment has its limit of %d collectors", MOST_COLLECTORS);
	struct collector *collector = collector_copy(model);
	*ret = collector;
	free(collector->name);
	collector->name = xasprintf("%s%s", collector->type, strchrnul(name, '@'));
	collector->id = experiment->collector_count + 1;
	array_push(experiment->collectors, experiment->collector_count, collector);
	record_collector(experiment->store, collector);
	return NULL;
}

struct error *collectors_get(struct experiment *experiment, const char *name,
			     struct collector **ret)
{
	*ret = collectors_find(experiment, name);
	if (*ret)
		return NULL;
	const struct type *type;
	TRY(types_find(&experiment->workspace->types, name, &type));
	return collectors_add(experiment, type->model, name, ret);
}

struct error *collectors_check_not_probe(const struct experiment *experiment, const char *name)
{
	bool is_new = !experiment || !collectors_find(experiment, name);
	cleanup_free char *type = xstrndup(name, strcspn(name, "@"));
	if (is_new && !strcasecmp(type, builtin_default(USE_PROBES)))
		return error_new("probes are made with setProbe, and removed with clearProbe");
	return NULL;
}

static size_t count_rules(const struct member *member, uint32_t collector)
{
	size_t count = 0;
	array_each(rule, member->process.rules.items, member->process.rules.count)
		if (rule->collector == collector)
			count++;
	return count;
}

bool collectors_is_wanted(const struct experiment *experiment, const struct collector *collector)
{
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->state != MEMBER_ENDED && count_rules(*member, collector->id))
			return true;
	return false;
}

static bool covers_whole(const struct member *member, uint32_t collector)
{
	array_each(rule, member->process.rules.items, member->process.rules.count)
		if (rule->collector == collector && rule->on && !*rule->threads)
			return count_rules(member, collector) == 1;
	return false;
}

void collectors_add_rule(struct rules *rules, uint32_t collector, bool on, const char *threads)
{
	bool any_on = on;
	bool any_off = !on;
	bool all_on = false;
	for (size_t i = rules->count; i--;) {
		struct rule *rule = &rules->items[i];
		if (rule->collector != collector)
			continue;
		if (!*threads || !strcmp(rule->threads, threads)) {
			free(rule->threads);
			array_remove(rules->items, rules->count, i);
			continue;
		}
		any_on |= rule->on;
		any_off |= !rule->on;
		all_on |= !*rule->threads;
	}
	// The new rule changes nothing if no thread is on, or if all are on and none is off.
	if (any_on && (any_off || !all_on))
		array_push(rules->items, rules->count, { collector, on, xstrdup(threads) });
}

static void add_rule(struct member *member, uint32_t collector, bool on, const char *threads)
{
	collectors_add_rule(&member->process.rules, collector, on, threads);
	member->changed = true;
}

static void drop_detached_rules(struct member *member, uint32_t collector)
{
	struct rules *rules = &member->detached_rules;
	for (size_t i = rules->count; i--;) {
		if (rules->items[i].collector != collector)
			continue;
		free(rules->items[i].threads);
		array_remove(rules->items, rules->count, i);
	}
}

void collectors_put_back_detached(struct experiment *experiment)
{
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		if (!member->joining || member->process.rules.count)
			continue;
		array_each(rule, member->detached_rules.items, member->detached_rules.count)
			add_rule(member, rule->collector, rule->on, rule->threads);
	}
}

struct error *collectors_switch(struct experiment *experiment, struct collector *collector,
				const struct picks *picks, bool on)
{
	if (!picks->count)
		collector->covers_all = on && !collector->for_hosts;
	array_each(pick, picks->items, picks->count) {
		if (process_is_host(&pick->member->process) != collector->for_hosts)
			continue;
		if (pick->member->process.rules.count >= MOST_RULES)
			return error_new("pid %d has its limit of %d rules\n  Attach to or detach "
					 "from all its threads to start afresh.",
					 pick->member->process.pid, MOST_RULES);
		drop_detached_rules(pick->member, collector->id);
		if (!on && !count_rules(pick->member, collector->id))
			continue;
		cleanup_free char *threads = selection_encode(&pick->target->threads);
		cleanup_free char *shown = selection_format(&pick->target->threads);
		cleanup_free char *detail = xasprintf("%s, threads %s", collector->name, shown);
		add_rule(pick->member, collector->id, on, collector->for_hosts ? "" : threads);
		experiment_note(experiment, on ? "attach" : "detach", pick->member,
				collector->for_hosts ? collector->name : detail);
	}
	return NULL;
}

void collectors_give_to_newcomer(const struct experiment *experiment, struct member *member)
{
	array_each(collector, experiment->collectors, experiment->collector_count)
		if ((*collector)->covers_all)
			add_rule(member, (*collector)->id, true, "");
}

void collectors_give_to_child(const struct experiment *experiment, const struct member *parent,
			      struct member *child)
{
	array_each(collector, experiment->collectors, experiment->collector_count)
		if (covers_whole(parent, (*collector)->id))
			add_rule(child, (*collector)->id, true, "");
}

void collectors_record(struct experiment *experiment)
{
	cleanup_members struct members attached = members_in_state(experiment, MEMBER_ATTACHED);
	array_each(each, experiment->collectors, experiment->collector_count) {
		struct collector *collector = *each;
		if (attached.count)
			collector->covers_all = true;
		array_each(member, attached.items, attached.count)
			collector->covers_all &= covers_whole(*member, collector->id);
		record_collector(experiment->store, collector);
	}
}
