// Turns the breakpoints that experiments want into sites.
#include "hostd/control/plan.h"

#include "hostd/control/family.h"
#include "hostd/control/software.h"
#include "hostd/control/watchpoints.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "protocol/condition.h"

void plan_free_states(struct interest *interest)
{
	array_each(state, interest->states, interest->plan->n_breakpoints) {
		ruleset_clear(&state->rules);
		array_each(site, state->returns, state->return_count)
			message_free(*site);
		free(state->returns);
		array_each(condition, state->conditions, state->condition_count)
			expr_free(*condition);
		free(state->conditions);
		free(state->watches);
		free(state->refusal);
	}
	free(interest->states);
}

static void add_condition(struct breakpoint_state *state, const char *text)
{
	struct expr *condition = NULL;
	if (*text)
		error_free(condition_parse(text, &condition));
	array_push(state->conditions, state->condition_count, condition);
}

// The shell and the agent have checked the conditions and the selections.
static struct breakpoint_state make_state(const struct interest *interest,
					  const Wire__Breakpoint *breakpoint)
{
	struct breakpoint_state state = { .id = breakpoint->id };
	error_free(ruleset_decode(breakpoint->rules, breakpoint->n_rules, &state.rules));
	array_each(site, breakpoint->sites, breakpoint->n_sites)
		add_condition(&state, (*site)->formula);
	array_each(watched, breakpoint->watched, breakpoint->n_watched)
		add_condition(&state, (*watched)->formula);
	if (!state.condition_count)
		add_condition(&state, breakpoint->condition);
	state.watches = xcalloc(breakpoint->n_watched + 1, sizeof(*state.watches));

	for (size_t i = 0; i < interest->plan->n_breakpoints; i++) {
		struct breakpoint_state *old = &interest->states[i];
		if (old->id == state.id) {
			size_t kept = MIN(breakpoint->n_watched,
					  interest->plan->breakpoints[i]->n_watched);
			memcpy(state.watches, old->watches, kept * sizeof(*state.watches));
			state.refusal = take_ptr(old->refusal);
			state.arrivals = old->arrivals;
			state.missed = old->missed;
			state.returns = take_ptr(old->returns);
			state.return_count = old->return_count;
		}
	}
	return state;
}

static bool has_sites(const Wire__Plan *plan)
{
	return plan->n_breakpoints || plan->n_loaders;
}

void plan_update(struct target *target, struct interest *interest, const Wire__Watch *watch)
{
	array_each(thread, watch->threads, watch->n_threads)
		interest_set_number(interest, (*thread)->tid, (*thread)->number);
	const Wire__Plan *plan = watch->plan;
	if (plan->python.len)
		target_set_python(target, plan->python);
	if (message_equal(interest->plan, plan))
		return;
	struct breakpoint_state *states = xcalloc(plan->n_breakpoints, sizeof(*states));
	for (size_t i = 0; i < plan->n_breakpoints; i++)
		states[i] = make_state(interest, plan->breakpoints[i]);
	if (has_sites(plan) || has_sites(interest->plan) || plan->jumps || interest->plan->jumps ||
	    plan_needs_watch(plan) != plan_needs_watch(interest->plan))
		target->replan = true;
	plan_free_states(interest);
	message_free(interest->plan);
	interest->plan = message_copy(plan);
	interest->states = states;
	target_unsettle(target);
}

bool plan_needs_watch(const Wire__Plan *plan)
{
	return plan->follow || plan->births || plan->crashes || has_sites(plan);
}

bool plan_watches(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (plan_needs_watch(interest->plan))
			return true;
	return false;
}

bool plan_involves_jumps(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->jumps)
			return true;
	return target->jumps.has_planted;
}

bool plan_follows(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->follow)
			return true;
	return false;
}

struct site *plan_find_site(const struct target *target, uint64_t address)
{
	struct site *site;
	HASH_FIND(hh, target->sites, &address, sizeof(address), site);
	return site;
}

static bool is_same_site(const Wire__Site *wanted, const struct site *site)
{
	return wanted->address == site->address && wanted->inode == site->inode &&
	       wanted->offset == site->offset;
}

bool plan_has_site(Wire__Site *const *sites, size_t count, const struct site *site)
{
	array_each(wanted, sites, count)
		if (is_same_site(*wanted, site))
			return true;
	return false;
}

bool plan_selects(const struct breakpoint_state *state, const struct tracee *tracee, int32_t number)
{
	char name[16] = "";
	if (ruleset_has_names(&state->rules))
		task_name(tracee->target->pid, tracee->tid, name);
	return ruleset_covers(&state->rules, number, tracee->tid, name);
}

bool plan_may_select(const struct breakpoint_state *state, const struct tracee *tracee,
		     int32_t number)
{
	return ruleset_has_names(&state->rules) || plan_selects(state, tracee, number);
}

static bool thread_needs(const struct tracee *tracee, const struct site *site)
{
	if (tracee->shares_memory || tracee->exiting || tracee->state == TRACEE_UNTRACED)
		return false;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		if (plan_has_site(plan->loaders, plan->n_loaders, site))
			return true;
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			const struct breakpoint_state *state = &interest->states[i];
			bool is_here =
				plan_has_site(breakpoint->sites, breakpoint->n_sites, site) ||
				plan_has_site(state->returns, state->return_count, site);
			if (is_here &&
			    plan_may_select(state, tracee, interest_number(interest, tracee->tid)))
				return true;
		}
	}
	return false;
}

// The agent chose the addresses while the process ran: those that have gone stale are left out.
static void want_sites(struct target *target, const struct maps *maps, Wire__Site *const *sites,
		       size_t count, bool prefers_jump)
{
	array_each(each, sites, count) {
		const Wire__Site *wanted = *each;
		if (!maps_has_code(maps, wanted->address, wanted->inode, wanted->offset))
			continue;
		struct site *site = plan_find_site(target, wanted->address);
		if (!site) {
			site = NEW(struct site, .address = wanted->address);
			HASH_ADD(hh, target->sites, address, sizeof(site->address), site);
		}
		if (!is_same_site(wanted, site))
			site->prepared = false;
		site->inode = wanted->inode;
		site->offset = wanted->offset;
		site->unaligned = wanted->unaligned;
		site->wanted = true;
		site->wants_jump |= prefers_jump && wanted->detour;
		if (wanted->jump_failure && *wanted->jump_failure)
			site->jump_failure = wanted->jump_failure;
	}
}

// Removes the site's hardware breakpoint from all threads, or from those that do not need it.
static void disarm_where(struct target *target, const struct site *site, bool everywhere)
{
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (everywhere || !thread_needs(tracee, site))
			hardware_disarm(tracee, site->address);
}

bool plan_forbids_patches(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->nopatch)
			return true;
	return false;
}

bool plan_forbids_hardware(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->only_software)
			return true;
	return false;
}

// Makes the site a hardware breakpoint, or notes why it cannot be one.
static void try_hardware(struct target *target, struct site *site)
{
	if (plan_forbids_hardware(target)) {
		disarm_where(target, site, true);
		site->reason = xstrdup("hooks=software asks for that");
		return;
	}
	// Decide the kind now, for the user to see, even if only future threads will need the site.
	int code = hardware_check(site->address);
	for (struct tracee *tracee = target->tracees; tracee && !code; tracee = tracee->next)
		if (thread_needs(tracee, site))
			code = hardware_arm(tracee, site->address);
	if (!code) {
		site->kind = SITE_HARDWARE;
		return;
	}
	disarm_where(target, site, true);
	site->reason = code == ENOSPC ? xstrdup("a thread's hardware breakpoints are all in use")
				      : access_explain_perf(code);
}

// Returns the reason that an experiment has given for not asking for jumps, or NULL.
static const char *find_jump_refusal(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->jump_refusal && *interest->plan->jump_refusal)
			return interest->plan->jump_refusal;
	return NULL;
}

static void try_software(struct target *target, struct site *site)
{
	cleanup_free char *no_hardware = take_ptr(site->reason);
	const char *no_jump = site->jump_failure ? site->jump_failure : find_jump_refusal(target);
	cleanup_free char *why =
		no_jump ? xasprintf("%s, and no jump can be used (%s)", no_hardware, no_jump)
			: xstrdup(no_hardware);
	cleanup_error struct error *err = NULL;
	if (plan_forbids_patches(target))
		err = error_new("-v nopatch forbids it");
	else if (site->is_under_jump)
		err = error_new("another shell has put a jump there");
	else
		err = software_prepare(target, site);
	if (err) {
		site->kind = SITE_REFUSED;
		site->reason = xasprintf("%s, and a software breakpoint cannot be set: %s", why,
					 err->message);
	} else {
		site->kind = SITE_SOFTWARE;
		site->reason = take_ptr(why);
	}
}

static bool is_worse(enum site_kind kind, enum site_kind than)
{
	static const int risk[] = { [SITE_IDLE] = 0,
				    [SITE_HARDWARE] = 1,
				    [SITE_JUMP] = 2,
				    [SITE_SOFTWARE] = 3,
				    [SITE_REFUSED] = 4 };
	return risk[kind] > risk[than];
}

// The worst kind among some sites, and the reason for it.
struct worst_site {
	enum site_kind kind;
	const char *reason;
};

static void find_worst(const struct target *target, Wire__Site *const *sites, size_t count,
		       struct worst_site *worst)
{
	array_each(wanted, sites, count) {
		const struct site *site = plan_find_site(target, (*wanted)->address);
		if (site && is_same_site(*wanted, site) && is_worse(site->kind, worst->kind))
			*worst = (struct worst_site){ site->kind, site->reason };
	}
}

static const Wire__Placement__Kind kinds[] = {
	[SITE_IDLE] = WIRE__PLACEMENT__KIND__PENDING,
	[SITE_HARDWARE] = WIRE__PLACEMENT__KIND__HARDWARE,
	[SITE_JUMP] = WIRE__PLACEMENT__KIND__JUMP,
	[SITE_SOFTWARE] = WIRE__PLACEMENT__KIND__SOFTWARE,
	[SITE_REFUSED] = WIRE__PLACEMENT__KIND__REFUSED,
};

// Collectors can have the loader watched without having any breakpoint in the plan.
static Wire__Placement *describe_loader(const struct target *target, const Wire__Plan *plan)
{
	struct worst_site worst = { SITE_IDLE, NULL };
	find_worst(target, plan->loaders, plan->n_loaders, &worst);
	return NEW_BODY(Placement, placement, .kind = kinds[worst.kind],
			.reason = xstrdup(worst.reason ?: ""));
}

// A breakpoint has the kind of its worst site. One without sites waits for a library, and is
// refused if the breakpoint in the dynamic loader is.
static Wire__Placement *describe(const struct target *target, const struct interest *interest,
				 size_t index)
{
	const Wire__Plan *plan = interest->plan;
	const Wire__Breakpoint *breakpoint = plan->breakpoints[index];
	const struct breakpoint_state *state = &interest->states[index];
	struct worst_site worst = { SITE_IDLE, breakpoint->refusal };
	if (*breakpoint->refusal)
		worst.kind = SITE_REFUSED;
	find_worst(target, breakpoint->sites, breakpoint->n_sites, &worst);
	find_worst(target, state->returns, state->return_count, &worst);

	struct worst_site loader = { SITE_IDLE, NULL };
	find_worst(target, plan->loaders, plan->n_loaders, &loader);
	if (worst.kind == SITE_IDLE && loader.kind == SITE_REFUSED)
		worst = loader;
	return NEW_BODY(Placement, placement, .breakpoint = breakpoint->id,
			.kind = kinds[worst.kind], .reason = xstrdup(worst.reason ?: ""),
			.patches_loader = loader.kind == SITE_SOFTWARE, .missed = state->missed);
}

static Wire__Placement *describe_any(const struct target *target, const struct interest *interest,
				     size_t index)
{
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	const struct breakpoint_state *state = &interest->states[index];
	bool is_on_signals = breakpoint->signals || breakpoint->fatal_signals;
	if (!is_on_signals && !breakpoint->is_watchpoint)
		return describe(target, interest, index);
	Wire__Placement *placement = NEW_BODY(
		Placement, placement, .breakpoint = breakpoint->id,
		.kind = WIRE__PLACEMENT__KIND__HARDWARE, .missed = state->missed,
		.outlives_tracer = breakpoint->is_watchpoint && target->uses_debug_registers);
	placement->reason = xstrdup(placement->outlives_tracer ? target->perf_refusal : "");
	if (breakpoint->is_watchpoint)
		watchpoints_describe(breakpoint, state, placement);
	return placement;
}

// Tells the agent how the experiment's breakpoints are placed, if that has changed.
static void report(const struct target *target, struct interest *interest)
{
	Wire__Placed *placed = NEW_BODY(Placed, placed, .pid = target->pid);
	placed->loader = describe_loader(target, interest->plan);
	if (interest->plan->jumps && plan_forbids_patches(target))
		placed->jump_refusal = xstrdup("another experiment has -v nopatch");
	else if (interest->plan->jumps && target->jumps.refusal)
		placed->jump_refusal = xstrdup(target->jumps.refusal);
	array_each(failure, target->jumps.failures, target->jumps.failure_count)
		array_push(placed->failures, placed->n_failures, message_copy(*failure));
	for (size_t i = 0; i < interest->plan->n_breakpoints; i++)
		array_push(placed->placements, placed->n_placements,
			   describe_any(target, interest, i));
	if (!message_equal(placed, interest->reported))
		channel_send(&target->tracer->agent,
			     MESSAGE(PLACED, placed, placed, .experiment = interest->experiment));
	message_free(interest->reported);
	interest->reported = placed;
}

static void choose_sites(struct target *target)
{
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(target->pid, &maps));
	software_lift_all(target);
	hash_each(site, target->sites) {
		site->wanted = false;
		site->wants_jump = false;
		site->is_under_jump = false;
		site->jump_failure = NULL;
		site->kind = SITE_IDLE;
		free(take_ptr(site->reason));
	}
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		array_each(state, interest->states, plan->n_breakpoints)
			want_sites(target, &maps, state->returns, state->return_count, false);
		want_sites(target, &maps, plan->loaders, plan->n_loaders, false);
		array_each(breakpoint, plan->breakpoints, plan->n_breakpoints)
			want_sites(target, &maps, (*breakpoint)->sites, (*breakpoint)->n_sites,
				   (*breakpoint)->prefers_jump);
	}
}

// Whether the agent must be asked for the thread's number, by which breakpoints select threads.
static bool lacks_number(const struct tracee *tracee)
{
	if (tracee->shares_memory || tracee->exiting || tracee->awaited_answers ||
	    tracee->state == TRACEE_UNTRACED)
		return false;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next)
		if (interest->plan->n_breakpoints && interest_number(interest, tracee->tid) < 0)
			return true;
	return false;
}

// A hardware breakpoint comes first, unless the site has a condition. Then a jump, and last a trap.
static bool place_sites(struct target *target)
{
	hash_each(site, target->sites)
		disarm_where(target, site, !site->wanted || site->wants_jump);
	watchpoints_apply(target);
	hash_each(site, target->sites) {
		if (!site->wanted || site->wants_jump)
			continue;
		try_hardware(target, site);
		site->wants_jump = site->kind != SITE_HARDWARE;
	}
	if (!jumps_apply(target))
		return false;
	hash_each(site, target->sites) {
		if (site->kind == SITE_JUMP) {
			disarm_where(target, site, true);
			continue;
		}
		if (site->wanted && site->kind == SITE_IDLE && !site->reason)
			try_hardware(target, site);
		if (site->wanted && site->kind == SITE_IDLE)
			try_software(target, site);
	}
	return true;
}

bool plan_apply(struct target *target)
{
	shield_decide(target);
	target->watched = plan_watches(target) || target->shield.is_up;
	choose_sites(target);
	if (!place_sites(target))
		return false;
	target->replan = false;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		jumps_introduce_thread(tracee);
		if (lacks_number(tracee))
			family_consult(tracee, WIRE__CONSULT__WHY__BORN);
	}
	for (struct interest *interest = target->interests; interest; interest = interest->next)
		report(target, interest);
	return true;
}

void plan_arm_thread(struct tracee *tracee)
{
	struct target *target = tracee->target;
	jumps_introduce_thread(tracee);
	if (!watchpoints_arm_thread(tracee)) {
		cleanup_free char *text = xasprintf(
			"pid %d: the new thread with tid %d could not be given its watchpoints",
			target->pid, tracee->tid);
		for (struct interest *interest = target->interests; interest;
		     interest = interest->next)
			channel_send(&target->tracer->agent,
				     MESSAGE(NOTICE, notice, BODY(Notice, notice, .text = text),
					     .experiment = interest->experiment));
	}
	hash_each(site, target->sites) {
		if (site->kind != SITE_HARDWARE || !thread_needs(tracee, site))
			continue;
		int code = hardware_arm(tracee, site->address);
		if (code) { // the site must become a software breakpoint
			target->replan = true;
			target_unsettle(target);
		}
	}
}

void plan_note_missed(const struct tracee *tracee, uint64_t address, uint64_t count)
{
	const struct target *target = tracee->target;
	const struct site *site = plan_find_site(target, address);
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			bool is_here =
				site ? plan_has_site(breakpoint->sites, breakpoint->n_sites, site)
				     : watchpoints_cover(breakpoint, address);
			if (is_here && plan_selects(&interest->states[i], tracee,
						    interest_number(interest, tracee->tid)))
				interest->states[i].missed += count;
		}
		report(target, interest);
	}
}

static void site_free(struct site *site)
{
	free(site->reason);
	free(site);
}

void plan_drop_sites(struct target *target)
{
	software_close(target);
	hash_free(target->sites, site_free);
}
