// A thread has arrived at a site.
#include "hostd/control/hits.h"

#include "hostd/control/calls.h"
#include "hostd/control/family.h"
#include "hostd/control/requests.h"
#include "hostd/control/software.h"
#include "hostd/kernel/task.h"
#include "protocol/condition.h"

struct arrival {
	const struct tracee *tracee;
	const struct registers *registers;
	int32_t number;
	int64_t hits;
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

static bool stops_at(const struct interest *interest, struct trap *trap, struct arrival *arrival)
{
	const struct tracee *tracee = arrival->tracee;

	arrival->hits = ++trap->arrivals;
	bool holds = true;
	bool valid = !trap->condition || expr_test(trap->condition, look_up, arrival, &holds);
	if (valid && !holds)
		return false;
	struct tracer *tracer = tracee->target->tracer;
	requests_pause(tracer, interest->experiment);
	Wire__Hit *hit = BODY(Hit, hit, .breakpoint = trap->id, .pid = tracee->target->pid,
			      .tid = tracee->tid, .thread = arrival->number, .time = clock_now(),
			      .address = arch_pc(arrival->registers),
			      .remark = valid ? NULL : "the condition divides by zero");
	channel_send(&tracer->agent, MESSAGE(HIT, hit, hit, .experiment = interest->experiment));
	return true;
}

// Whether the thread is to stay where it is.
static bool arrive(struct tracee *tracee, const struct site *site,
		   const struct registers *registers)
{
	bool stays = false, is_loader = false;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		struct arrival arrival = { tracee, registers,
					   interest_number(interest, tracee->tid), 0 };
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			struct trap *trap = &interest->traps[i];
			if (plan_has_site(trap->returns, trap->return_count, site))
				calls_on_return(tracee, interest, i, registers);
			if (!plan_has_site(breakpoint->sites, breakpoint->n_sites, site) ||
			    !plan_selects(trap, tracee, arrival.number))
				continue;
			stays |= breakpoint->hook ? calls_on_entry(tracee, interest, i, registers)
						  : stops_at(interest, trap, &arrival);
		}
		is_loader |= plan_has_site(plan->loaders, plan->n_loaders, site);
	}
	if (is_loader)
		family_consult(tracee, WIRE__CONSULT__WHY__LIBRARIES);
	return stays || tracee->consults;
}

bool hits_on_trap(struct tracee *tracee, bool is_software)
{
	struct registers registers;
	if (!tracee_get_registers(tracee, &registers))
		return false;
	struct passage here = { arch_pc(&registers), arch_sp(&registers),
				is_software ? PASS_SOFTWARE : PASS_HARDWARE };
	const struct site *site = plan_find_site(tracee->target, here.address);
	tracee->trapped_at = here.address;
	if (site && (is_software || hardware_count_stop(tracee, here.address))) {
		struct passage *passage = &tracee->passage;
		bool is_repeat = passage->stage != PASS_NONE && passage->address == here.address &&
				 passage->sp == here.sp;
		bool stays = !is_repeat && !tracee->guest && arrive(tracee, site, &registers);
		*passage = here;
		if (!stays && is_software)
			software_go_past(tracee, site, &registers);
		else if (!stays)
			passage->stage = PASS_NONE;
	} else {
		waits_mend(tracee, &registers); // a signal that had been blocked may end a wait
	}
	return true;
}
