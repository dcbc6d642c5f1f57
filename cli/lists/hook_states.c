// How each of a collector's hooks is set, for expStatus.
#include "cli/lists/hook_states.h"

#include "base/hash.h"
#include "cli/common/text.h"
#include "cli/fleet/folded.h"
#include "cli/views/tables/units.h"

// One hook with one mechanism, in all the processes of one host.
struct use {
	char *key;
	const struct experiment_node *node;
	const Wire__HookState *state; // of the first process
	size_t processes;
	int64_t total_cost;
	size_t timed; // processes that have a cost
	UT_hash_handle hh;
};

static void use_free(struct use *use)
{
	free(use->key);
	free(use);
}

static void add_state(struct use **uses, const struct member *member, const Wire__HookState *state)
{
	cleanup_free char *key = xasprintf("%u\n%s\n%s\n%u\n%s", member->node->id, state->name,
					   state->mechanism, state->places, state->reason);
	struct use *use;
	HASH_FIND_STR(*uses, key, use);
	if (!use) {
		use = NEW(struct use, .key = take_ptr(key), .node = member->node, .state = state);
		HASH_ADD_KEYPTR(hh, *uses, use->key, strlen(use->key), use);
	}
	use->processes++;
	if (state->cost > 0 && state->cost <= SECOND) {
		use->total_cost += state->cost;
		use->timed++;
	}
}

static double seconds_a_hit(const struct use *use)
{
	return (double)use->total_cost / (double)use->timed / SECOND;
}

static json_t *use_to_json(const struct use *use)
{
	const Wire__HookState *state = use->state;
	return json_pack("{so so so sI sI so sb so}", "host", text_to_json(use->node->name), "hook",
			 text_to_json(state->name), "mechanism", text_to_json(state->mechanism),
			 "processes", (json_int_t)use->processes, "places",
			 (json_int_t)state->places, "cost",
			 use->timed ? json_real(seconds_a_hit(use)) : json_null(), "measured",
			 state->is_measured, "reason", text_to_json(state->reason));
}

// Hosts differ a little in every measurement, so a line has the mean of all hosts.
static void add_mean_cost(struct use *uses, const Wire__HookState *state, struct buffer *text)
{
	struct use all = { 0 };
	hash_each(use, uses) {
		if (strcmp(use->state->name, state->name) != 0 ||
		    strcmp(use->state->mechanism, state->mechanism) != 0)
			continue;
		all.total_cost += use->total_cost;
		all.timed += use->timed;
	}
	if (!all.timed)
		return;
	cleanup_free char *cost = units_format(COLUMN_SECONDS, seconds_a_hit(&all));
	buffer_printf(text, ", %s%s a hit", state->is_measured ? "" : "about ", cost);
}

json_t *hook_states_describe(const struct experiment *experiment, const struct collector *collector,
			     struct strings *lines)
{
	struct use *uses = NULL;
	array_each(member, experiment->members.items, experiment->members.count) {
		const Wire__HookStates *states = (*member)->hook_states;
		if (!states || (*member)->state != MEMBER_ATTACHED)
			continue;
		array_each(state, states->states, states->n_states)
			if ((*state)->collector == collector->id)
				add_state(&uses, *member, *state);
	}

	json_t *rows = json_array();
	struct folded folded = { 0 };
	hash_each(use, uses) {
		const Wire__HookState *state = use->state;
		json_array_append_new(rows, use_to_json(use));
		cleanup_buffer struct buffer text = { 0 };
		buffer_printf(&text, "%s: %s", state->name, state->mechanism);
		if (state->places > 1)
			buffer_printf(&text, " at %u places", state->places);
		add_mean_cost(uses, state, &text);
		if (*state->reason)
			buffer_printf(&text, "; no jumps, as %s", state->reason);
		folded_add(&folded, use->node->name, buffer_text(&text));
	}
	folded_take(&folded, lines);
	hash_free(uses, use_free);
	return rows;
}
