// Sampling without perf events.
#include "hostd/collect/polling.h"

#include "hostd/collect/cputime.h"
#include "hostd/collect/sampling.h"
#include "hostd/kernel/task.h"

// A thread that waits for a CPU stops only when it gets one.
#define ANSWER_TIMEOUT (5 * SECOND)
// A running thread's CPU time grows in steps of the kernel's tick, which is at most 10 ms.
#define TWO_TICKS (20 * MILLISECOND)

enum {
	TICKS_A_SHARE = 20,
	MOST_PERIODS = 3
};

// The kernel splits a thread's time between user and kernel mode only coarsely.
static void update_user_share(struct polled *polled, const struct task_stat *stat)
{
	uint64_t user = stat->user_ticks - polled->user_ticks;
	uint64_t all = user + stat->system_ticks - polled->system_ticks;
	if (all < TICKS_A_SHARE && (polled->user_ticks || polled->system_ticks))
		return;
	polled->user_share = all < TICKS_A_SHARE / 4 ? 1 : (double)user / (double)all;
	if (all >= TICKS_A_SHARE) {
		polled->user_ticks = stat->user_ticks;
		polled->system_ticks = stat->system_ticks;
	}
}

static void consider(struct cover *cover, const struct thread *thread, int64_t now)
{
	struct polled *polled = &cover->polled;
	const struct process *process = cover->run->process;
	struct task_stat stat;
	if (thread->runtime - polled->runtime < cover->run->period / 2 ||
	    now - thread->active_at > MAX(SLICE, cover->run->period) ||
	    (polled->asked_at && now - polled->asked_at < ANSWER_TIMEOUT) ||
	    !task_stat(process->pid, thread->tid, &stat) || stat.state != 'R')
		return;
	update_user_share(polled, &stat);
	polled->asked_at = now;
	channel_send(process->facilities->tracer,
		     MESSAGE(INTERRUPT, interrupt,
			     BODY(Interrupt, interrupt, .pid = process->pid, .tid = thread->tid,
				  .with_stack = cover->run->wants->stacks)));
}

int64_t polling_tick(struct run *run)
{
	int64_t now = clock_now();
	if (!run->next_poll || now < run->next_poll)
		return run->next_poll ?: NEVER;
	cputime_update_active(run->process);
	hash_each(thread, run->process->threads) {
		struct cover *cover = run_cover(run, thread);
		if (cover->on && cover->source == SOURCE_INTERRUPTS)
			consider(cover, thread, now);
	}
	// Uneven steps cannot keep time with the program.
	int64_t step = run->period * 3 / 4 + random() % (run->period / 2);
	return run->next_poll = MAX(run->next_poll + step, now + step / 2);
}

// A sample stands for the thread's user-mode time since the last sample, up to a limit. After a
// longer gap, as when the agent was held up, one sample says nothing of where the rest was spent.
// That rest becomes unsampled time.
static void take(struct cover *cover, struct thread *thread, const Wire__Sample *sample)
{
	int64_t now = clock_now();
	space_keep_fresh(&cover->run->process->space);
	int64_t used = thread->runtime - cover->polled.runtime;
	cover->polled.runtime = thread->runtime;
	int64_t user_time = (int64_t)((double)used * cover->polled.user_share);
	user_time = MIN(user_time, MOST_PERIODS * cover->run->period + TWO_TICKS);
	sampling_take(cover, thread, now, sample->address, sample->snapshot,
		      user_time / MICROSECOND * MICROSECOND);
}

void polling_on_sample(struct process *process, const Wire__Sample *sample)
{
	struct thread *thread = process_find_thread(process, sample->tid);
	for (struct cover *cover = thread ? thread->covers : NULL; cover; cover = cover->next) {
		if (!cover->on || cover->source != SOURCE_INTERRUPTS || !cover->polled.asked_at)
			continue;
		cover->polled.asked_at = 0;
		if (*sample->refusal)
			sampling_refuse(cover, thread, sample->refusal);
		else if (sample->address && (sample->snapshot || !cover->run->wants->stacks))
			take(cover, thread, sample);
	}
}
