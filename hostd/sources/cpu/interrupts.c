// CPU samples without perf events: the tracer interrupts threads that are running.
//
// Only a thread that is runnable and has used CPU time is interrupted. Its sample stands for its
// user-mode time since its last sample, so the shares hold however often it is caught.
#include "hostd/kernel/task.h"
#include "hostd/process/cputime.h"
#include "hostd/sources/cpu/cpu.h"

// A thread that waits for a CPU stops only when it gets one.
#define ANSWER_TIMEOUT (5 * SECOND)
// A running thread's CPU time grows in steps of the kernel's tick, which is at most 10 ms.
#define TWO_TICKS (20 * MILLISECOND)

enum {
	TICKS_FOR_A_SHARE = 20,
	TICKS_FOR_A_FIRST_SHARE = 5,
	MOST_PERIODS_A_SAMPLE = 3
};

void interrupts_add_thread(struct cpu *cpu, struct thread *thread, const char *why)
{
	struct interrupts *interrupts = &cpu->interrupts;
	cpu_thread(cpu, thread)->interrupts =
		(struct interrupted_thread){ .runtime = thread->runtime };
	if (!interrupts->next_round)
		interrupts->next_round = clock_now();
	if (!interrupts->has_warned)
		source_warn(&cpu->source,
			    "%s, so %s interrupts running threads with ptrace\n"
			    "  As after any signal, a read or write may then come back short. "
			    "-v nostop refuses this.",
			    why, source_collector_name(&cpu->source));
	interrupts->has_warned = true;
}

// The kernel splits a thread's time between user and kernel mode only by whole ticks, so the share
// is taken over many of them.
static void update_user_share(struct interrupted_thread *own, const struct task_stat *stat)
{
	uint64_t user = stat->user_ticks - own->user_ticks;
	uint64_t all = user + stat->system_ticks - own->system_ticks;
	if (all >= TICKS_FOR_A_SHARE) {
		own->user_share = (double)user / (double)all;
		own->user_ticks = stat->user_ticks;
		own->system_ticks = stat->system_ticks;
		return;
	}
	bool has_share = own->user_ticks || own->system_ticks;
	if (!has_share)
		own->user_share = all < TICKS_FOR_A_FIRST_SHARE ? 1 : (double)user / (double)all;
}

static void interrupt_if_due(struct cpu *cpu, struct thread *thread, int64_t now)
{
	struct interrupted_thread *own = &cpu_thread(cpu, thread)->interrupts;
	const struct process *process = cpu->source.process;
	int64_t period = cpu->source.wants->period;
	// At a high rate, waiting for its time to grow would tie the samples to the kernel's ticks.
	bool may_be_running = period < TWO_TICKS / 2 && now - thread->active_at < TWO_TICKS;
	if (thread->runtime - own->runtime < period / 2 && !may_be_running)
		return;
	if (now - thread->active_at > MAX(SLICE, period))
		return;
	if (own->asked_at && now - own->asked_at < ANSWER_TIMEOUT)
		return;
	struct task_stat stat;
	if (!task_stat(process->pid, thread->tid, &stat) || stat.state != 'R')
		return;
	update_user_share(own, &stat);
	own->asked_at = now;
	source_request_sample(&cpu->source, thread, cpu->source.wants->stacks);
}

static bool is_interrupted(struct cpu *cpu, struct thread *thread)
{
	return source_covers(&cpu->source, thread) &&
	       cpu_thread(cpu, thread)->mechanism == CPU_INTERRUPTS;
}

int64_t interrupts_poll(struct cpu *cpu)
{
	struct interrupts *interrupts = &cpu->interrupts;
	if (!interrupts->next_round)
		return NEVER;
	int64_t now = clock_now();
	if (now < interrupts->next_round)
		return interrupts->next_round;
	cputime_update_active(cpu->source.process);
	hash_each(thread, cpu->source.process->threads)
		if (is_interrupted(cpu, thread))
			interrupt_if_due(cpu, thread, now);

	// The step is random, so that samples cannot keep time with a cycle of the program.
	int64_t period = cpu->source.wants->period;
	int64_t step = period * 3 / 4 + random() % (period / 2);
	interrupts->next_round = MAX(interrupts->next_round + step, now + step / 2);
	return interrupts->next_round;
}

// A sample stands for the thread's user-mode time since the last sample, up to a limit. After a
// longer gap, as when the agent was held up, one sample says nothing of where the rest was spent.
// That rest becomes unsampled time.
static void emit(struct cpu *cpu, struct thread *thread, const Wire__Sample *sample)
{
	struct interrupted_thread *own = &cpu_thread(cpu, thread)->interrupts;
	int64_t now = clock_now();
	space_keep_fresh(&cpu->source.process->space);
	int64_t used = thread->runtime - own->runtime;
	if (used < cpu->source.wants->period / 2) // the thread has only waited for a CPU
		return;
	own->runtime = thread->runtime;
	int64_t user_time = (int64_t)((double)used * own->user_share);
	user_time = MIN(user_time, MOST_PERIODS_A_SAMPLE * cpu->source.wants->period + TWO_TICKS);
	cpu_emit_sample(cpu, thread,
			BODY(Event, event, .stamp = BODY(Stamp, stamp, .time = now),
			     .address = sample->address, .snapshot = sample->snapshot,
			     .cpu_time = user_time / MICROSECOND * MICROSECOND));
}

void interrupts_on_sample(struct cpu *cpu, const Wire__Sample *sample)
{
	struct thread *thread = process_find_thread(cpu->source.process, sample->tid);
	if (!thread || !is_interrupted(cpu, thread))
		return;
	struct interrupted_thread *own = &cpu_thread(cpu, thread)->interrupts;
	if (!own->asked_at)
		return;
	own->asked_at = 0;
	bool lacks_stack = cpu->source.wants->stacks && !sample->snapshot;
	if (*sample->refusal)
		cpu_refuse(cpu, thread, sample->refusal);
	else if (sample->address && !lacks_stack)
		emit(cpu, thread, sample);
}
