// Handles a thread's arrival at a breakpoint.
#include "hostd/control/hits.h"

#include "hostd/control/calls.h"
#include "hostd/control/condition.h"
#include "hostd/control/family.h"
#include "hostd/control/requests.h"
#include "hostd/control/software.h"
#include "hostd/symbols/go_sites.h"

// If the condition holds, pauses the experiment, sends the agent the hit, and returns true.
static bool stop_if(const struct interest *interest, const struct breakpoint_state *state,
		    size_t condition, const struct arrival *arrival, Wire__Hit *hit)
{
	const char *remark;
	if (!condition_holds(state->conditions[condition], arrival, &remark))
		return false;
	const struct tracee *tracee = arrival->tracee;
	struct tracer *tracer = tracee->target->tracer;
	requests_pause(tracer, interest->experiment);
	hit->breakpoint = state->id;
	hit->pid = tracee->target->pid;
	hit->tid = tracee->tid;
	hit->thread = arrival->number;
	hit->time = clock_now();
	hit->address = arch_pc(arrival->registers);
	hit->remark = (char *)remark;
	channel_send(&tracer->agent, MESSAGE(HIT, hit, hit, .experiment = interest->experiment));
	return true;
}

bool hits_on_event(const struct tracee *tracee, const struct interest *interest, size_t index,
		   size_t condition, const struct registers *registers, Wire__Hit *hit)
{
	struct breakpoint_state *state = &interest->states[index];
	struct arrival arrival = { .tracee = tracee,
				   .registers = registers,
				   .number = interest_number(interest, tracee->tid) };
	if (!plan_selects(state, tracee, arrival.number))
		return false;
	arrival.hits = ++state->arrivals;
	return stop_if(interest, state, condition, &arrival, hit);
}

// The breakpoint must have the site.
static size_t index_of_site(const Wire__Breakpoint *breakpoint, const struct site *site)
{
	size_t index = 0;
	while (breakpoint->sites[index]->address != site->address)
		index++;
	return index;
}

// Counts the arrival at a place in the code, and returns whether the thread stops there.
static bool stops_at(const struct interest *interest, size_t index, const struct site *site,
		     struct arrival *arrival)
{
	const struct tracee *tracee = arrival->tracee;
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	struct breakpoint_state *state = &interest->states[index];
	if (breakpoint->counter && tracee->target->jumps.segment)
		state->arrivals = jumps_count_arrival(tracee, breakpoint, site->kind == SITE_JUMP);
	else
		state->arrivals++;
	arrival->hits = state->arrivals;
	size_t which = index_of_site(breakpoint, site);
	arrival->site = breakpoint->sites[which];
	return stop_if(interest, state, which, arrival, BODY(Hit, hit));
}

// Acts for every experiment that has something at the site. Returns whether the thread must stay
// there.
static bool arrive(struct tracee *tracee, const struct site *site,
		   const struct registers *registers)
{
	bool stays = false;
	bool is_loader = false;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		struct arrival arrival = { .tracee = tracee,
					   .registers = registers,
					   .number = interest_number(interest, tracee->tid) };
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			struct breakpoint_state *state = &interest->states[i];
			if (plan_has_site(state->returns, state->return_count, site))
				calls_on_return(tracee, interest, i, registers);
			if (!plan_has_site(breakpoint->sites, breakpoint->n_sites, site) ||
			    !plan_selects(state, tracee, arrival.number))
				continue;
			if (go_sites_will_restart(
				    breakpoint->sites[index_of_site(breakpoint, site)],
				    arch_flags(registers)))
				continue;
			if (breakpoint->hook)
				stays |= calls_on_entry(tracee, interest, i, registers);
			else
				stays |= stops_at(interest, i, site, &arrival);
		}
		is_loader |= plan_has_site(plan->loaders, plan->n_loaders, site);
	}
	if (is_loader)
		family_consult(tracee, WIRE__CONSULT__WHY__LIBRARIES);
	return stays || tracee->awaited_answers;
}

void hits_on_jump(struct tracee *tracee, const struct registers *registers)
{
	const struct site *site = plan_find_site(tracee->target, arch_pc(registers));
	if (site)
		arrive(tracee, site, registers);
}

bool hits_on_trap(struct tracee *tracee, bool is_software)
{
	struct registers registers;
	if (!tracee_get_registers(tracee, &registers))
		return false;
	struct step_over here = { .address = arch_pc(&registers),
				  .sp = arch_sp(&registers),
				  .stage = is_software ? STEP_OVER_SOFTWARE : STEP_OVER_HARDWARE };
	const struct site *site = plan_find_site(tracee->target, here.address);
	tracee->trapped_at = here.address;
	if (!site || (!is_software && !hardware_count_stop(tracee, here.address))) {
		// The signal came late, having been blocked, and may have ended a wait.
		waits_restart(tracee, &registers);
		return true;
	}

	// A thread that was held at a breakpoint traps there again, which is no new arrival.
	struct step_over *step_over = &tracee->step_over;
	bool is_repeat = step_over->stage != STEP_OVER_NONE && step_over->address == here.address &&
			 step_over->sp == here.sp;
	bool stays = false;
	if (!is_repeat && !tracee->shares_memory)
		stays = arrive(tracee, site, &registers);
	*step_over = here;
	if (stays)
		return true;
	if (is_software)
		software_step_over(tracee, site, &registers);
	else
		step_over->stage = STEP_OVER_NONE;
	return true;
}
