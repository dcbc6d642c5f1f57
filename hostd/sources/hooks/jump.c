// Hooks by jumps in the process.
#include "hostd/sources/hooks/jump.h"

#include "hostd/sources/hooks/breakpoint_stop.h"
#include "hostd/sources/hooks/calls.h"
#include "hostd/sources/hooks/program.h"
#include "hostd/sources/jumps/jumps.h"

// How one of a hook's sites is watched. It is kept from plan to plan, so that a plan changes only
// if the code has.
struct jump_site {
	uint64_t address;
	uint64_t inode, offset;
	uint32_t entry_action, exit_action; // at its entry, and at its returns
	struct sites points;		    // each with its action
	char *failure;			    // why it has none, or only one that counts calls
	bool is_planned;
	UT_hash_handle hh;
};

struct error *jump_open(struct hooks *hooks)
{
	struct shared *shared;
	TRY(jumps_open(hooks->source.process, &shared));
	struct error *err = programs_open(hooks, shared);
	if (err)
		programs_close(hooks);
	hooks->uses_jumps = !err;
	return err;
}

static struct error *store_actions(struct hooks *hooks, const struct hook *hook,
				   const Wire__Site *site, struct jump_site *ret)
{
	struct action action = { .kind = ACTION_ENTRY,
				 .settings = hook->program.settings,
				 .function = site->address };
	if (hook_is_on_markers(hook))
		action.kind = ACTION_RUN;
	uint32_t at_return;
	TRY(programs_for_site(hooks, hook, site, &action.program, &at_return));
	struct action exit = action;
	exit.kind = ACTION_EXIT;
	exit.program = at_return;
	if (hook->wanted->calls)
		calls_adapt_actions(hook, &action, &exit);
	if (hook->wanted->returns)
		TRY(shared_store_action(&hooks->user, exit, &action.closing));
	// A call with a level carries its own closing action, so its returns can have a shared one.
	if (exit.kind == ACTION_CLOSE_CALL)
		TRY(calls_get_close_action(hooks, hook, &ret->exit_action));
	else
		ret->exit_action = action.closing;
	return shared_store_action(&hooks->user, action, &ret->entry_action);
}

static struct error *find_points(struct process *process, const struct hook *hook,
				 const Wire__Site *site, struct code_points *ret)
{
	struct layouts *layouts = &process->facilities->layouts;
	if (hook->wanted->calls)
		return calls_find_points(process, hook, site->address, ret);
	if (!hook_is_on_markers(hook))
		return points_of_function(layouts, &process->space, site->address,
					  hook->wanted->returns ? ALL_EXITS : NO_EXITS, ret);
	struct code_point point = { .role = POINT_AT_ENTRY };
	TRY(points_after_marker(layouts, &process->space, site->address, &point.site));
	array_push(ret->items, ret->count, point);
	return NULL;
}

static struct error *place_points(struct hooks *hooks, const struct hook *hook,
				  const Wire__Site *site, struct jump_site *ret)
{
	cleanup_code_points struct code_points points = { 0 };
	TRY(store_actions(hooks, hook, site, ret));
	TRY(find_points(hooks->source.process, hook, site, &points));
	array_each(point, points.items, points.count) {
		uint32_t action =
			point->role == POINT_AT_EXIT ? ret->exit_action : ret->entry_action;
		if (point->role == POINT_AT_LOOP) {
			struct action loop = { .kind = ACTION_LOOP,
					       .settings = hook->program.settings,
					       .function = site->address,
					       .detail = point->is_branch ? point->condition
									  : LOOP_ALWAYS };
			TRY(shared_store_action(&hooks->user, loop, &action));
		}
		point->site->action = action;
		array_push(ret->points.items, ret->points.count, take_ptr(point->site));
	}
	return NULL;
}

static void fail(struct jump_site *known, const char *why)
{
	string_set(&known->failure, why);
	sites_clear(&known->points);
}

static void jump_site_free(struct jump_site *known)
{
	sites_clear(&known->points);
	free(known->failure);
	free(known);
}

static struct jump_site *get_site(struct hooks *hooks, struct hook *hook, const Wire__Site *site)
{
	struct jump_site *known;
	HASH_FIND(hh, hook->jump_sites, &site->address, sizeof(site->address), known);
	if (known && known->inode == site->inode && known->offset == site->offset)
		return known;
	if (known) {
		HASH_DEL(hook->jump_sites, known);
		jump_site_free(known);
	}
	known = NEW(struct jump_site, .address = site->address, .inode = site->inode,
		    .offset = site->offset);
	HASH_ADD(hh, hook->jump_sites, address, sizeof(known->address), known);
	cleanup_error struct error *err = place_points(hooks, hook, site, known);
	if (!err)
		return known;
	fail(known, err->message);
	Wire__Site *counter =
		hook->wanted->calls ? calls_count_missed(hooks, hook, site->address) : NULL;
	if (counter)
		array_push(known->points.items, known->points.count, counter);
	return known;
}

static void take_failures(const struct process *process, struct jump_site *known)
{
	array_each(point, known->points.items, known->points.count) {
		const char *why = jumps_failure_at(process, (*point)->address);
		if (why) {
			fail(known, why);
			return;
		}
	}
}

static void forget_unplanned(struct hook *hook)
{
	hash_each(known, hook->jump_sites) {
		if (known->is_planned) {
			known->is_planned = false;
			continue;
		}
		HASH_DEL(hook->jump_sites, known);
		jump_site_free(known);
	}
}

void jump_plan(struct hooks *hooks, struct hook *hook, const struct error *refusal,
	       struct source_plan *plan)
{
	cleanup_message Wire__Breakpoint *rest =
		NEW_BODY(Breakpoint, breakpoint, .id = hook->located->id);
	array_each(site, hook->located->sites, hook->located->n_sites) {
		struct jump_site *known = get_site(hooks, hook, *site);
		known->is_planned = true;
		take_failures(hooks->source.process, known);
		array_each(point, known->points.items, known->points.count)
			jumps_add_point(plan, message_copy(*point), (*point)->action);
		if (!known->failure)
			continue;
		if (hook->wanted->calls) {
			if (!known->points.count)
				calls_note_failure(hooks, hook, *site, known->failure);
			continue;
		}
		// A library that has come later may lack the names that the program has.
		if (hook->program.has_names && !known->entry_action) {
			source_note_loss(&hooks->source, known->failure, 0);
			continue;
		}
		Wire__Site *trapped = message_copy(*site);
		trapped->action = known->entry_action;
		trapped->return_action = known->exit_action;
		array_push(rest->sites, rest->n_sites, trapped);
	}
	forget_unplanned(hook);
	plan->has_jumps = true;
	if (rest->n_sites || refusal)
		breakpoint_stop_plan(hooks, hook, rest, refusal, plan->plan);
}

bool jump_is_used_at(const struct hook *hook, uint64_t address)
{
	struct jump_site *known;
	HASH_FIND(hh, hook->jump_sites, &address, sizeof(address), known);
	return !known || !known->failure;
}

// Gives the reason of the first site that has no jumps.
void jump_describe(const struct hooks *hooks, const struct hook *hook, Wire__HookStates *ret)
{
	const struct source *source = &hooks->source;
	size_t with_jumps = 0;
	Wire__HookState *trapped = NULL;
	array_each(site, hook->located->sites, hook->located->n_sites) {
		struct jump_site *known;
		HASH_FIND(hh, hook->jump_sites, &(*site)->address, sizeof(uint64_t), known);
		if (!known || !known->failure) {
			with_jumps++;
			continue;
		}
		if (!trapped) {
			bool has_trap = !hook->wanted->calls;
			const char *mechanism =
				has_trap ? breakpoint_stop_mechanism.name : "no hook";
			trapped = source_describe_hook(source, hook_name(hook), mechanism, ret);
			trapped->cost = has_trap ? breakpoint_stop_mechanism.cost() : 0;
			trapped->reason =
				hook->located->n_sites > 1 && (*site)->function
					? xasprintf("%s: %s", (*site)->function, known->failure)
					: xstrdup(known->failure);
		}
		trapped->places++;
	}
	if (!with_jumps && (trapped || hook->wanted->calls))
		return;
	Wire__HookState *state =
		source_describe_hook(source, hook_name(hook), MECHANISM_JUMPS, ret);
	state->places = with_jumps;
	state->cost = programs_cost(hooks, hook, 0);
	state->is_measured = true;
}

void jump_close(struct hooks *hooks)
{
	if (!hooks->uses_jumps)
		return;
	int64_t open_calls = shared_count_open_calls(&hooks->user);
	programs_close(hooks);
	if (open_calls > 0)
		source_note_loss(&hooks->source, UNMATCHED_REASON, open_calls);
	array_each(hook, hooks->items, hooks->count)
		hash_free(hook->jump_sites, jump_site_free);
	hooks->close_action = 0;
	hooks->uses_jumps = false;
}
