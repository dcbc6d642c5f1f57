// Handles a thread's arrival at a breakpoint.
#include "hostd/control/hits.h"

#include "hostd/control/calls.h"
#include "hostd/control/family.h"
#include "hostd/control/requests.h"
#include "hostd/control/software.h"
#include "hostd/kernel/task.h"
#include "protocol/condition.h"

// What a breakpoint's condition can refer to.
struct arrival {
	const struct tracee *tracee;
	const struct registers *registers;
	int32_t number; // the thread's, in the experiment
	int64_t hits;
	bool is_by_jump;
};

static int64_t value_of(const struct arrival *arrival, size_t variable)
{
	const struct tracee *tracee = arrival->tracee;
	struct task_stat stat;
	switch (variable) {
	case CONDITION_HITS:
		return arrival->hits;
	case CONDITION_THREAD:
		return arrival->number;
	case CONDITION_TID:
		return tracee->tid;
	case CONDITION_PID:
		return tracee->target->pid;
	case CONDITION_RANK:
		return tracee->target->rank;
	case CONDITION_PCPU:
		return task_stat(tracee->target->pid, tracee->tid, &stat) ? stat.cpu : -1;
	default:
		return (int64_t)arch_argument(arrival->registers, variable - CONDITION_ARG0);
	}
}

static union expr_value look_up(void *arrival, size_t variable, int64_t argument)
{
	(void)argument;
	return (union expr_value){ value_of(arrival, variable) };
}

// Counts the arrival. If the condition holds, pauses the experiment, tells the agent and returns
// true.
static bool stops_at(const struct interest *interest, size_t index, struct arrival *arrival)
{
	const struct tracee *tracee = arrival->tracee;
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	struct breakpoint_state *state = &interest->states[index];
	if (breakpoint->counter && tracee->target->jumps.segment)
		state->arrivals = jumps_count_arrival(tracee, breakpoint, arrival->is_by_jump);
	else
		state->arrivals++;
	arrival->hits = state->arrivals;
	bool holds = true;
	bool valid = !state->condition || expr_test(state->condition, look_up, arrival, &holds);
	if (valid && !holds)
		return false;
	struct tracer *tracer = tracee->target->tracer;
	requests_pause(tracer, interest->experiment);
	Wire__Hit *hit = BODY(Hit, hit, .breakpoint = state->id, .pid = tracee->target->pid,
			      .tid = tracee->tid, .thread = arrival->number, .time = clock_now(),
			      .address = arch_pc(arrival->registers),
			      .remark = valid ? NULL : "the condition divides by zero");
	channel_send(&tracer->agent, MESSAGE(HIT, hit, hit, .experiment = interest->experiment));
	return true;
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
					   .is_by_jump = site->kind == SITE_JUMP,
					   .number = interest_number(interest, tracee->tid) };
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			struct breakpoint_state *state = &interest->states[i];
			if (plan_has_site(state->returns, state->return_count, site))
				calls_on_return(tracee, interest, i, registers);
			if (!plan_has_site(breakpoint->sites, breakpoint->n_sites, site) ||
			    !plan_selects(state, tracee, arrival.number))
				continue;
			if (breakpoint->hook)
				stays |= calls_on_entry(tracee, interest, i, registers);
			else
				stays |= stops_at(interest, i, &arrival);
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
