// The CPU time that samples miss: the difference between what the kernel has charged a thread and
// what the thread's samples stood for.
#include "hostd/sources/cpu/cpu.h"

#define LONGEST_CARRY (500 * MILLISECOND)

static int64_t whole_microseconds(int64_t time)
{
	return time / MICROSECOND * MICROSECOND;
}

static void emit(struct cpu *cpu, struct thread *thread, int64_t time, int64_t cpu_time)
{
	if (cpu_time)
		source_emit(&cpu->source, thread,
			    BODY(Event, event, .kind = WIRE__EVENT__KIND__UNSAMPLED,
				 .stamp = BODY(Stamp, stamp, .time = time), .cpu_time = cpu_time));
}

static void settle(struct cpu *cpu, struct thread *thread, bool exact, int64_t now)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	int64_t rest = whole_microseconds(thread->runtime - account->settled - account->sampled);
	// Samples run up to a period ahead of the clock or behind it. Carrying that on saves rows.
	bool may_carry = llabs(rest) < 2 * cpu->source.wants->period &&
			 now - account->settled_at < LONGEST_CARRY;
	if (may_carry && !exact)
		return;
	// A regular update comes just after a time slice has ended, and its time belongs in that
	// one.
	emit(cpu, thread, exact ? now : now - SLICE / 2, rest);
	account->settled += account->sampled + rest;
	account->sampled = 0;
	account->settled_at = now;
}

void unsampled_open_thread(struct cpu *cpu, struct thread *thread)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	account->settled = thread->runtime;
	account->settled_at = subscription_coverage(cpu->source.subscription, thread)->since;
}

void unsampled_close_thread(struct cpu *cpu, struct thread *thread)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	// The samples since an ended thread's last reading are part of the time that it took along.
	int64_t ahead = account->settled + account->sampled - thread->runtime;
	if (thread->ended && !thread->final && ahead > 0) {
		cpu->departed_sampled += ahead;
		account->sampled -= ahead;
	}
	settle(cpu, thread, true, clock_now());
}

void unsampled_emit(struct cpu *cpu, bool exact)
{
	int64_t now = clock_now();
	hash_each(thread, cpu->source.process->threads)
		if (source_covers(&cpu->source, thread))
			settle(cpu, thread, exact, now);
}

void unsampled_emit_departed(struct cpu *cpu, int64_t departed)
{
	// Unless all threads are covered, the time may be that of a thread which was not.
	if (!subscription_covers_all(cpu->source.subscription)) {
		cpu->departed_sampled = 0;
		return;
	}
	int64_t rest = whole_microseconds(MAX(departed - cpu->departed_sampled, 0));
	cpu->departed_sampled -= departed - rest;
	emit(cpu, &cpu->source.process->departed, clock_now(), rest);
}
