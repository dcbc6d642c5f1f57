// Threads that wait for the tracer at a jump, and hooks that reach the runtime by a trap.
//
// A thread is held where it waits, within the runtime. Its registers are never changed.
#include "hostd/code/arena.h"
#include "hostd/control/family.h"
#include "hostd/control/hits.h"
#include "hostd/control/plan.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"

static struct thread_area *find_area(const struct target *target, pid_t tid)
{
	const struct jump_state *state = &target->jumps;
	return state->segment ? runtime_find_thread(state->segment, state->thread_count, tid)
			      : NULL;
}

static void release(struct thread_area *area)
{
	STORE(area->stop, 0);
	runtime_wake(&area->stop);
}

void jumps_on_waiting(struct target *target, const Wire__Waiting *waiting)
{
	struct thread_area *area = find_area(target, waiting->tid);
	if (!area || !LOAD(area->stop))
		return;
	struct tracee *tracee = NULL;
	shield_before_tracing(target, waiting->tid);
	cleanup_error struct error *err = tracee_seize(target, waiting->tid, &tracee);
	if (tracee) {
		tracee_interrupt(tracee);
	} else if (waiting->is_last_try) {
		release(area);
		Wire__Waiting *missed =
			BODY(Waiting, waiting, .pid = target->pid, .tid = waiting->tid);
		channel_send(&target->tracer->agent, MESSAGE(WAITING, waiting, missed));
	}
}

bool jumps_is_waiting(const struct tracee *tracee, const struct registers *registers)
{
	const struct thread_area *area = find_area(tracee->target, tracee->tid);
	return area && area->busy && arch_call_number(registers) >= 0 &&
	       arch_call_argument(registers, 0) - tracee->target->jumps.segment->address <
		       segment_size(tracee->target->jumps.thread_count);
}

bool jumps_has_asked_for_stop(const struct tracee *tracee)
{
	const struct thread_area *area = find_area(tracee->target, tracee->tid);
	return area && !tracee->shares_memory && !tracee->exiting && LOAD(area->stop);
}

void jumps_on_interrupt(struct tracee *tracee, const struct registers *registers)
{
	if (!jumps_has_asked_for_stop(tracee))
		return;
	struct thread_area *area = find_area(tracee->target, tracee->tid);
	uint32_t reasons = LOAD(area->stop);
	struct registers at_point = *registers;
	runtime_frame_to(&area->stopped_at, &at_point);
	release(area);
	if (reasons & WAIT_AT_BREAKPOINT)
		hits_on_jump(tracee, &at_point);
	if (reasons & ~WAIT_AT_BREAKPOINT)
		family_consult(tracee, WIRE__CONSULT__WHY__LIBRARIES);
}

void jumps_introduce_thread(struct tracee *tracee)
{
	const struct target *target = tracee->target;
	const struct jump_state *state = &target->jumps;
	if (!state->segment || !state->has_planted || tracee->shares_memory || tracee->exiting)
		return;
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next) {
		int32_t number = interest_number(interest, tracee->tid);
		for (size_t i = 0; i < interest->plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[i];
			if (!breakpoint->has_actions)
				continue;
			struct thread_area *area = runtime_claim_thread(
				state->segment, state->thread_count, tracee->tid);
			if (!area)
				continue;
			unsigned user = breakpoint->user % MOST_USERS;
			uint64_t bit = UINT64_C(1) << user;
			area->numbers[user] = number;
			if (plan_may_select(&interest->states[i], tracee, number))
				__atomic_and_fetch(&area->exceptions, ~bit, __ATOMIC_ACQ_REL);
			else
				__atomic_or_fetch(&area->exceptions, bit, __ATOMIC_ACQ_REL);
		}
	}
}

// Only the tracer runs the runtime for a thread that it has stopped, but a handler's trap may have
// interrupted a hook.
void jumps_act(const struct tracee *tracee, uint32_t action, const struct registers *registers)
{
	const struct jump_state *state = &tracee->target->jumps;
	if (!state->segment)
		return;
	struct runtime_frame frame;
	runtime_frame_from(registers, &frame);
	int64_t vectors[ARCH_VECTORS * ARCH_VECTOR_BYTES / sizeof(int64_t)] = { 0 };
	tracee_get_vectors(tracee, vectors);
	struct hit hit = {
		.vectors = vectors,
		.segment = state->segment,
		.frame = &frame,
		.tid = tracee->tid,
		.thread_count = state->thread_count,
		.may_wait = true,
		.read_memory = memory_read,
		.thread = runtime_claim_thread(state->segment, state->thread_count, tracee->tid),
		// The process's clock is that of its time namespace.
		.time = clock_now() - task_clock_offset(0) + task_clock_offset(tracee->tid),
	};
	if (hit.thread)
		hit.thread->thread_pointer = arch_thread_pointer(registers);
	runtime_act(&hit, action);
}

int64_t jumps_count_arrival(const struct tracee *tracee, const Wire__Breakpoint *breakpoint,
			    bool is_counted)
{
	const struct jump_state *state = &tracee->target->jumps;
	const struct thread_area *area = find_area(tracee->target, tracee->tid);
	if (is_counted && area)
		return area->arrivals[breakpoint->user % MOST_USERS];
	return ADD(*(int64_t *)segment_heap(state->segment, breakpoint->counter), 1);
}
