// Turns the breakpoints that experiments want into sites.
#include "hostd/control/plan.h"

#include "hostd/control/family.h"
#include "hostd/control/software.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "protocol/condition.h"

void plan_free_traps(struct interest *interest)
{
	array_each(trap, interest->traps, interest->plan->n_breakpoints) {
		ruleset_clear(&trap->rules);
		array_each(site, trap->returns, trap->return_count)
			message_free(*site);
		free(trap->returns);
		expr_free(trap->condition);
	}
	free(interest->traps);
}

// The shell has checked the condition and the selections.
static struct trap make_trap(const struct interest *interest, const Wire__Breakpoint *breakpoint)
{
	struct trap trap = { .id = breakpoint->id };
	error_free(ruleset_decode(breakpoint->rules, breakpoint->n_rules, &trap.rules));
	if (*breakpoint->condition)
		error_free(condition_parse(breakpoint->condition, &trap.condition));
	array_each(old, interest->traps, interest->plan->n_breakpoints) {
		if (old->id == trap.id) {
			trap.arrivals = old->arrivals;
			trap.missed = old->missed;
			trap.returns = take_ptr(old->returns);
			trap.return_count = old->return_count;
		}
	}
	return trap;
}

void plan_update(struct target *target, struct interest *interest, const Wire__Watch *watch)
{
	array_each(thread, watch->threads, watch->n_threads)
		interest_set_number(interest, (*thread)->tid, (*thread)->number);
	const Wire__Plan *plan = watch->plan;
	if (message_equal(interest->plan, plan))
		return;
	struct trap *traps = xcalloc(plan->n_breakpoints, sizeof(*traps));
	for (size_t i = 0; i < plan->n_breakpoints; i++)
		traps[i] = make_trap(interest, plan->breakpoints[i]);
	target->replan |= plan->n_breakpoints || interest->plan->n_breakpoints || plan->n_loaders ||
			  interest->plan->n_loaders ||
			  plan_needs_watch(plan) != plan_needs_watch(interest->plan);
	plan_free_traps(interest);
	message_free(interest->plan);
	interest->plan = message_copy(plan);
	interest->traps = traps;
	target_unsettle(target);
}

bool plan_needs_watch(const Wire__Plan *plan)
{
	return plan->follow || plan->births || plan->n_breakpoints || plan->n_loaders;
}

bool plan_watches(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (plan_needs_watch(interest->plan))
			return true;
	return false;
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

bool plan_selects(const struct trap *trap, const struct tracee *tracee, int32_t number)
{
	char name[16] = "";
	if (ruleset_has_names(&trap->rules))
		task_name(tracee->target->pid, tracee->tid, name);
	return ruleset_covers(&trap->rules, number, tracee->tid, name);
}

// Any thread may take a matching name later, so a selection by name arms them all.
static bool may_select(const struct trap *trap, const struct tracee *tracee, int32_t number)
{
	return ruleset_has_names(&trap->rules) || plan_selects(trap, tracee, number);
}

static bool thread_needs(const struct tracee *tracee, const struct site *site)
{
	if (tracee->guest || tracee->exiting || tracee->state == TRACEE_UNTRACED)
		return false;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		if (plan_has_site(plan->loaders, plan->n_loaders, site))
			return true;
		for (size_t i = 0; i < plan->n_breakpoints; i++)
			if ((plan_has_site(plan->breakpoints[i]->sites,
					   plan->breakpoints[i]->n_sites, site) ||
			     plan_has_site(interest->traps[i].returns,
					   interest->traps[i].return_count, site)) &&
			    may_select(&interest->traps[i], tracee,
				       interest_number(interest, tracee->tid)))
				return true;
	}
	return false;
}

static bool is_mapped(const struct maps *maps, const Wire__Site *wanted)
{
	array_each(mapping, maps->items, maps->count)
		if (mapping->begin <= wanted->address && wanted->address < mapping->end)
			return mapping->inode == wanted->inode &&
			       mapping->offset + (wanted->address - mapping->begin) ==
				       wanted->offset;
	return false;
}

// The agent chose the addresses while the process ran: those that have gone stale are left out.
static void want_sites(struct target *target, const struct maps *maps, Wire__Site *const *sites,
		       size_t count)
{
	array_each(each, sites, count) {
		const Wire__Site *wanted = *each;
		if (!is_mapped(maps, wanted))
			continue;
		struct site *site = plan_find_site(target, wanted->address);
		if (!site) {
			site = NEW(struct site, .address = wanted->address);
			HASH_ADD(hh, target->sites, address, sizeof(site->address), site);
		}
		site->prepared &= is_same_site(wanted, site);
		site->inode = wanted->inode;
		site->offset = wanted->offset;
		site->unaligned = wanted->unaligned;
		site->wanted = true;
	}
}

static void disarm_where(struct target *target, const struct site *site, bool everywhere)
{
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (everywhere || !thread_needs(tracee, site))
			hardware_disarm(tracee, site->address);
}

static bool forbids_patches(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->nopatch)
			return true;
	return false;
}

static void place(struct target *target, struct site *site)
{
	// The user must hear of the kind now, even if only threads yet to be born will need it.
	int code = hardware_check(site->address);
	for (struct tracee *tracee = target->tracees; tracee && !code; tracee = tracee->next)
		if (thread_needs(tracee, site))
			code = hardware_arm(tracee, site->address);
	site->kind = SITE_HARDWARE;
	if (!code)
		return;
	disarm_where(target, site, true);
	cleanup_free char *why = code == ENOSPC
					 ? xstrdup("a thread's hardware breakpoints are all in use")
					 : access_explain_perf(code);
	cleanup_error struct error *err = forbids_patches(target)
						  ? error_new("-v nopatch forbids it")
						  : software_prepare(target, site);
	site->kind = err ? SITE_REFUSED : SITE_SOFTWARE;
	site->reason = err ? xasprintf("%s, and a software breakpoint cannot be set: %s", why,
				       err->message)
			   : take_ptr(why);
}

// A breakpoint is as risky as the worst of its sites. While it is pending, that is the loader's.
static void judge(const struct target *target, Wire__Site *const *sites, size_t count,
		  enum site_kind *kind, char **reason)
{
	array_each(wanted, sites, count) {
		const struct site *site = plan_find_site(target, (*wanted)->address);
		if (site && is_same_site(*wanted, site) && site->kind > *kind) {
			*kind = site->kind;
			*reason = site->reason;
		}
	}
}

static const Wire__Placement__Kind kinds[] = {
	[SITE_IDLE] = WIRE__PLACEMENT__KIND__PENDING,
	[SITE_HARDWARE] = WIRE__PLACEMENT__KIND__HARDWARE,
	[SITE_SOFTWARE] = WIRE__PLACEMENT__KIND__SOFTWARE,
	[SITE_REFUSED] = WIRE__PLACEMENT__KIND__REFUSED,
};

// Collectors can have the loader watched without having any breakpoint in the plan.
static Wire__Placement *describe_loader(const struct target *target, const Wire__Plan *plan)
{
	enum site_kind kind = SITE_IDLE;
	char *reason = NULL;
	judge(target, plan->loaders, plan->n_loaders, &kind, &reason);
	return NEW_BODY(Placement, placement, .kind = kinds[kind], .reason = xstrdup(reason ?: ""));
}

static Wire__Placement *describe(const struct target *target, const struct interest *interest,
				 size_t index)
{
	const Wire__Plan *plan = interest->plan;
	const Wire__Breakpoint *breakpoint = plan->breakpoints[index];
	enum site_kind kind = *breakpoint->refusal ? SITE_REFUSED : SITE_IDLE, loader = SITE_IDLE;
	char *reason = breakpoint->refusal, *loader_reason = NULL;
	judge(target, breakpoint->sites, breakpoint->n_sites, &kind, &reason);
	judge(target, interest->traps[index].returns, interest->traps[index].return_count, &kind,
	      &reason);
	judge(target, plan->loaders, plan->n_loaders, &loader, &loader_reason);
	if (kind == SITE_IDLE && loader == SITE_REFUSED) {
		kind = loader;
		reason = loader_reason;
	}
	return NEW_BODY(Placement, placement, .breakpoint = breakpoint->id, .kind = kinds[kind],
			.reason = xstrdup(reason ?: ""), .patches_loader = loader == SITE_SOFTWARE,
			.missed = interest->traps[index].missed);
}

static void report(const struct target *target, struct interest *interest)
{
	Wire__Placed *placed = NEW_BODY(Placed, placed, .pid = target->pid);
	placed->loader = describe_loader(target, interest->plan);
	for (size_t i = 0; i < interest->plan->n_breakpoints; i++)
		array_push(placed->placements, placed->n_placements, describe(target, interest, i));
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
		site->kind = SITE_IDLE;
		free(take_ptr(site->reason));
	}
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		array_each(trap, interest->traps, plan->n_breakpoints)
			want_sites(target, &maps, trap->returns, trap->return_count);
		want_sites(target, &maps, plan->loaders, plan->n_loaders);
		array_each(breakpoint, plan->breakpoints, plan->n_breakpoints)
			want_sites(target, &maps, (*breakpoint)->sites, (*breakpoint)->n_sites);
	}
}

static bool lacks_number(const struct tracee *tracee)
{
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next)
		if (interest->plan->n_breakpoints && interest_number(interest, tracee->tid) < 0)
			return !tracee->guest && !tracee->exiting && !tracee->consults &&
			       tracee->state != TRACEE_UNTRACED;
	return false;
}

void plan_apply(struct target *target)
{
	target->replan = false;
	shield_decide(target);
	target->watched = plan_watches(target) || target->shield.is_up;
	choose_sites(target);
	hash_each(site, target->sites)
		disarm_where(target, site, !site->wanted);
	hash_each(site, target->sites)
		if (site->wanted)
			place(target, site);
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (lacks_number(tracee))
			family_consult(tracee, WIRE__CONSULT__WHY__BORN);
	for (struct interest *interest = target->interests; interest; interest = interest->next)
		report(target, interest);
}

void plan_arm_thread(struct tracee *tracee)
{
	struct target *target = tracee->target;
	hash_each(site, target->sites) {
		if (site->kind == SITE_HARDWARE && thread_needs(tracee, site) &&
		    hardware_arm(tracee, site->address)) {
			target->replan = true;
			target_unsettle(target);
		}
	}
}

void plan_note_missed(const struct tracee *tracee, uint64_t address, uint64_t count)
{
	const struct target *target = tracee->target;
	const struct site *site = plan_find_site(target, address);
	for (struct interest *interest = target->interests; site && interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		for (size_t i = 0; i < plan->n_breakpoints; i++)
			if (plan_has_site(plan->breakpoints[i]->sites,
					  plan->breakpoints[i]->n_sites, site) &&
			    plan_selects(&interest->traps[i], tracee,
					 interest_number(interest, tracee->tid)))
				interest->traps[i].missed += count;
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
