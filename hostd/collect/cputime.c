// Threads' CPU time.
#include "hostd/collect/cputime.h"

#include "hostd/kernel/task.h"

#define LATELY (50 * MILLISECOND + SLICE)
enum {
	SETTLING_TICKS = 3,
	TICKS_A_LOOK = 20
};

void cputime_read_thread(struct process *process, struct thread *thread)
{
	struct cputime *cputime = &process->cputime;
	int64_t reading = task_runtime(process->pid, thread->tid);
	int64_t gain = reading - thread->reading, now = clock_now();
	if (reading < 0 || !gain)
		return;
	thread->reading = reading;
	// A thread that execs takes over the first one's tid, and brings its own past along.
	if (gain < 0 || (thread->tid == process->pid && cputime->clock &&
			 gain > MAX(cputime->unexplained, 0) + (now - cputime->read_at) + SECOND))
		return;
	thread->runtime += gain;
	thread->active_at = now;
	cputime->unexplained -= gain;
}

// The clock is read after the threads here, and before them later on. Time is then never
// unexplained merely because a thread ran between two readings.
void cputime_start(struct process *process)
{
	struct cputime *cputime = &process->cputime;
	// A launched program's child counts from its birth. Its fork or exec has come before this.
	bool is_newborn = process->wanted->is_newborn;
	hash_each(thread, process->threads) {
		thread->reading = is_newborn ? 0 : task_runtime(process->pid, thread->tid);
		thread->active_at = 0;
	}
	*cputime = (struct cputime){ .read_at = clock_now() };
	if (!clock_getcpuclockid(process->pid, &cputime->clock) && !is_newborn)
		cputime->total = clock_read(cputime->clock);
}

static void take_total(struct cputime *cputime, int64_t total)
{
	if (total <= cputime->total)
		return;
	cputime->unexplained += total - cputime->total;
	cputime->total = total;
}

void cputime_add_guest(struct process *process, int64_t used)
{
	process->cputime.unexplained += used;
}

void cputime_finish(struct process *process, int64_t total)
{
	struct cputime *cputime = &process->cputime;
	take_total(cputime, total);
	// If there has only ever been one thread, the time since its last reading is its own.
	struct thread *thread = process->threads;
	if (process->next_number != 1 || !thread || cputime->unexplained <= 0)
		return;
	thread->reading += cputime->unexplained;
	thread->runtime += cputime->unexplained;
	cputime->unexplained = 0;
}

// Whether it came to read every thread.
static bool update(struct process *process, bool sweep, bool exact)
{
	struct cputime *cputime = &process->cputime;
	int64_t now = cputime->read_at = clock_now();
	if (cputime->clock)
		take_total(cputime, clock_read(cputime->clock));
	for (int lately = 1; lately >= !sweep; lately--) {
		hash_each(thread, process->threads) {
			if (!exact && cputime->unexplained <= 0)
				return false;
			if ((thread->active_at > now - LATELY) == lately)
				cputime_read_thread(process, thread);
		}
	}
	return sweep;
}

void cputime_update_active(struct process *process)
{
	update(process, false, false);
}

int64_t cputime_update(struct process *process, bool exact)
{
	struct cputime *cputime = &process->cputime;
	if (!update(process, true, exact) || cputime->unexplained < 0)
		return 0;
	int64_t departed = cputime->unexplained;
	cputime->unexplained = 0;
	return departed;
}

bool cputime_is_idle(struct process *process)
{
	struct stillness *still = &process->stillness;
	if (!still->clock &&
	    (process_is_host(process) || clock_getcpuclockid(process->pid, &still->clock)))
		return false;
	int64_t total = clock_read(still->clock);
	still->count = total >= 0 && total == still->total ? still->count + 1 : 0;
	still->total = total;
	return still->count > SETTLING_TICKS && still->count % TICKS_A_LOOK;
}
