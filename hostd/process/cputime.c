// Threads' CPU time.
#include "hostd/process/cputime.h"

#include "hostd/kernel/task.h"
#include "hostd/kernel/tickless.h"

#define LATELY (50 * MILLISECOND + SLICE)
#define LONGEST_STANDSTILL (1200 * MILLISECOND) // of a running thread's CPU time, without a tick
enum {
	TICKS_UNTIL_IDLE = 3,
	TICKS_BETWEEN_IDLE_UPDATES = 20
};

// A thread that calls exec takes over the main thread's id, and brings its own CPU time along. The
// reading for that id then falls, or grows by more than the thread can have used.
static bool is_another_thread(const struct process *process, const struct thread *thread,
			      int64_t gain, int64_t now)
{
	const struct cputime *cputime = &process->cputime;
	if (gain < 0)
		return true;
	int64_t most = MAX(cputime->unexplained, 0) + (now - cputime->read_at) + SECOND;
	return thread->tid == process->pid && cputime->clock && gain > most;
}

// Reads the schedule, as fresh as the kernel will give it, and notes whether the thread is on a
// CPU.
static bool read_schedule(pid_t pid, struct thread *thread, struct schedule *ret)
{
	struct tickless_thread *own = &thread->tickless;
	if (!tickless_read_schedule(pid, thread->tid, ret))
		return false;
	if (own->was_on_cpu || ret->runs != own->runs) {
		tickless_refresh(pid, thread->tid);
		tickless_read_schedule(pid, thread->tid, ret);
		own->was_on_cpu = tickless_is_on_cpu(pid, thread->tid, ret->runs);
	}
	own->runs = ret->runs;
	own->read_at = clock_now();
	return true;
}

static int64_t first_tickless_reading(const struct process *process, struct thread *thread)
{
	struct schedule schedule;
	thread->tickless = (struct tickless_thread){ 0 };
	if (!read_schedule(process->pid, thread, &schedule))
		return -1;
	if (thread->tickless.was_on_cpu)
		thread->tickless.stale_start = schedule.runtime;
	return schedule.runtime;
}

// Returns the thread's CPU time, or -1.
static int64_t tickless_reading(struct process *process, struct thread *thread)
{
	struct tickless_thread *own = &thread->tickless;
	const struct tickless_thread before = *own;
	struct schedule schedule;
	if (!read_schedule(process->pid, thread, &schedule))
		return -1;
	int64_t most = thread->reading + own->read_at - before.read_at;
	if (own->stale_start && schedule.runtime != own->stale_start) {
		// Leave out the time that the thread had used before the start.
		int64_t earlier = MAX(schedule.runtime - most, 0);
		thread->reading += earlier;
		process->cputime.unexplained -= earlier;
		most += earlier;
		own->stale_start = 0;
	}
	bool has_kept_cpu = before.was_on_cpu && own->was_on_cpu && before.runs == own->runs;
	if (has_kept_cpu)
		return MAX(MIN(most, schedule.runtime + LONGEST_STANDSTILL), schedule.runtime);
	// The kernel's figure must catch up with an estimate, unless an exec has replaced the
	// thread.
	bool is_behind = schedule.runtime < thread->reading && own->runs >= before.runs &&
			 thread->reading - schedule.runtime <= LONGEST_STANDSTILL;
	return is_behind ? thread->reading : schedule.runtime;
}

static int64_t first_reading(const struct process *process, struct thread *thread)
{
	// A launched program's child counts from its birth, although it has forked or execed
	// already.
	if (process->wanted->is_newborn)
		return 0;
	if (process->cputime.is_tickless)
		return first_tickless_reading(process, thread);
	return task_runtime(process->pid, thread->tid);
}

void cputime_read_thread(struct process *process, struct thread *thread)
{
	int64_t reading = process->cputime.is_tickless ? tickless_reading(process, thread)
						       : task_runtime(process->pid, thread->tid);
	int64_t gain = reading - thread->reading;
	if (reading < 0 || !gain)
		return;
	thread->reading = reading;
	int64_t now = clock_now();
	if (is_another_thread(process, thread, gain, now))
		return;
	thread->runtime += gain;
	thread->active_at = now;
	process->cputime.unexplained -= gain;
}

// The process's clock is read after the threads here, and before them later on. Time is then never
// unexplained merely because a thread ran between two readings.
void cputime_start(struct process *process)
{
	struct cputime *cputime = &process->cputime;
	*cputime = (struct cputime){ .is_tickless = tickless_cpus_exist() };
	hash_each(thread, process->threads) {
		thread->reading = first_reading(process, thread);
		thread->active_at = 0;
	}
	cputime->read_at = clock_now();
	bool has_clock = clock_getcpuclockid(process->pid, &cputime->clock) == 0;
	if (has_clock && !process->wanted->is_newborn)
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

static void read_process_clock(struct cputime *cputime)
{
	cputime->read_at = clock_now();
	if (cputime->clock)
		take_total(cputime, clock_read(cputime->clock));
}

enum activity {
	RAN_LATELY,
	QUIET
};

// Unless `exact`, stops as soon as the process's CPU time is explained. Returns whether it went
// through all the threads.
static bool read_threads(struct process *process, enum activity wanted, bool exact)
{
	const struct cputime *cputime = &process->cputime;
	hash_each(thread, process->threads) {
		if (!exact && !cputime->is_tickless && cputime->unexplained <= 0)
			return false;
		bool ran_lately = thread->active_at > cputime->read_at - LATELY;
		enum activity activity = ran_lately ? RAN_LATELY : QUIET;
		if (activity == wanted)
			cputime_read_thread(process, thread);
	}
	return true;
}

void cputime_update_active(struct process *process)
{
	read_process_clock(&process->cputime);
	read_threads(process, RAN_LATELY, false);
}

int64_t cputime_update(struct process *process, bool exact)
{
	struct cputime *cputime = &process->cputime;
	read_process_clock(cputime);
	if (!read_threads(process, RAN_LATELY, exact))
		return 0;
	if (!read_threads(process, QUIET, exact))
		return 0;
	if (cputime->unexplained < 0)
		return 0;
	int64_t departed = cputime->unexplained;
	cputime->unexplained = 0;
	return departed;
}

bool cputime_is_idle(struct process *process)
{
	struct idleness *idleness = &process->idleness;
	if (process_is_host(process) || process->cputime.is_tickless)
		return false;
	if (!idleness->clock && clock_getcpuclockid(process->pid, &idleness->clock) != 0)
		return false;
	int64_t total = clock_read(idleness->clock);
	if (total >= 0 && total == idleness->total)
		idleness->ticks++;
	else
		idleness->ticks = 0;
	idleness->total = total;
	return idleness->ticks > TICKS_UNTIL_IDLE &&
	       idleness->ticks % TICKS_BETWEEN_IDLE_UPDATES != 0;
}
