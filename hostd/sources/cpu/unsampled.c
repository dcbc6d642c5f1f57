// The CPU time that samples miss: the difference between what the kernel has charged a thread and
// what the thread's samples stood for.
//
// Each thread's difference is emitted twice a second. For a crowd of threads that are mostly
// asleep, that would be far more records than there are samples. Such threads are pooled: the
// pool's difference is emitted as often, but is charged to the few threads that are owed the most,
// partly in advance. The process's time is then as exact as ever, and a thread's is off by less
// than PERIODS_CARRIED_IN_POOL, until an exact update puts it right.
#include "hostd/sources/cpu/cpu.h"

#define LONGEST_CARRY (500 * MILLISECOND)
#define QUIET_RUNTIME (LONGEST_CARRY / 10) // a quiet thread runs for less between two reviews
#define POOLED_REASON                                                                              \
	"so many threads ran briefly that their unsampled time was pooled: within a span, a "      \
	"single thread's time can be off by tens of samples' worth"

enum {
	CROWD = 64, // quiet threads are pooled if more than this many have run
	PERIODS_CARRIED = 2,
	PERIODS_CARRIED_IN_POOL = 32
};

struct pool {
	struct pool_member {
		struct thread *thread;
		int64_t owed;
	} * members; // only those that have run since the last review
	size_t count;
	int64_t owed; // to all pooled threads together
};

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

// Returns the thread's CPU time that has not been emitted. It is negative if too much has been.
static int64_t owed_to(const struct account *account, const struct thread *thread)
{
	return account->carried + thread->runtime - account->settled - account->sampled;
}

// Emits an amount of unsampled time, and carries on whatever is still owed.
static void charge(struct cpu *cpu, struct thread *thread, int64_t amount, int64_t time)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	emit(cpu, thread, time, amount);
	account->carried = owed_to(account, thread) - amount;
	account->settled = thread->runtime;
	account->sampled = 0;
}

// A regular update comes just after a time slice has ended, and its time belongs in that slice.
static int64_t in_last_slice(int64_t now)
{
	return now - SLICE / 2;
}

static int64_t most_carried_in_pool(const struct cpu *cpu)
{
	return MIN(PERIODS_CARRIED_IN_POOL * cpu->source.wants->period, LONGEST_CARRY);
}

// Samples run up to a period ahead of the clock or behind it. Carrying that on saves rows.
static bool may_carry(const struct cpu *cpu, const struct account *account, int64_t owed,
		      int64_t now)
{
	if (account->is_pooled)
		return llabs(owed) < most_carried_in_pool(cpu);
	return llabs(owed) < PERIODS_CARRIED * cpu->source.wants->period &&
	       now - account->settled_at < LONGEST_CARRY;
}

static void settle(struct cpu *cpu, struct thread *thread, bool exact, int64_t now)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	int64_t owed = whole_microseconds(owed_to(account, thread));
	if (!exact && may_carry(cpu, account, owed, now))
		return;
	charge(cpu, thread, owed, exact ? now : in_last_slice(now));
	account->settled_at = now;
}

// Decides which threads are pooled until the next review, and lists them.
static void form_pool(struct cpu *cpu, struct pool *ret)
{
	size_t quiet_count = 0;
	hash_each(thread, cpu->source.process->threads) {
		if (!source_covers(&cpu->source, thread))
			continue;
		int64_t ran = thread->runtime - cpu_thread(cpu, thread)->account.reviewed;
		if (ran > 0 && ran < QUIET_RUNTIME)
			quiet_count++;
	}
	hash_each(thread, cpu->source.process->threads) {
		if (!source_covers(&cpu->source, thread))
			continue;
		struct account *account = &cpu_thread(cpu, thread)->account;
		int64_t ran = thread->runtime - account->reviewed;
		account->reviewed = thread->runtime;
		account->is_pooled = quiet_count > CROWD && ran < QUIET_RUNTIME;
		if (!account->is_pooled)
			continue;
		// All of the thread's difference becomes `carried`, and is not taken for time that
		// the thread took along if it ends.
		charge(cpu, thread, 0, 0);
		ret->owed += account->carried;
		if (ran > 0)
			array_push(ret->members, ret->count, { thread, account->carried });
	}
}

static int compare_members(const void *first, const void *second)
{
	const struct pool_member *a = first, *b = second;
	return COMPARE(a->owed, b->owed);
}

// Emits what the pool is owed, in as few records as leave each thread well within its limit. If
// too much has been emitted, it is taken back from the threads that are furthest ahead.
static void settle_pool(struct cpu *cpu, struct pool *pool, int64_t now)
{
	array_sort(pool->members, pool->count, sizeof(*pool->members), compare_members);
	int64_t margin = most_carried_in_pool(cpu) / 2;
	int64_t tolerance = MIN(PERIODS_CARRIED * cpu->source.wants->period, margin);
	int64_t left = whole_microseconds(pool->owed);
	for (size_t i = 0; i < pool->count && llabs(left) >= tolerance; i++) {
		const struct pool_member *member;
		int64_t amount;
		if (left > 0) {
			member = &pool->members[pool->count - 1 - i];
			amount = MIN(member->owed + margin, left);
		} else {
			member = &pool->members[i];
			amount = MAX(member->owed - margin, left);
		}
		amount = whole_microseconds(amount);
		charge(cpu, member->thread, amount, in_last_slice(now));
		left -= amount;
	}
}

static void review_pool(struct cpu *cpu, int64_t now)
{
	struct pool pool = { 0 };
	form_pool(cpu, &pool);
	settle_pool(cpu, &pool, now);
	if (pool.count && !cpu->pooling.has_noted) {
		source_note_loss(&cpu->source, POOLED_REASON, 0)->singly = true;
		cpu->pooling.has_noted = true;
	}
	free(pool.members);
	cpu->pooling.reviewed_at = now;
}

void unsampled_open_thread(struct cpu *cpu, struct thread *thread)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	account->settled = thread->runtime;
	account->reviewed = thread->runtime;
	account->settled_at = subscription_coverage(cpu->source.subscription, thread)->since;
}

void unsampled_note_sample(struct cpu *cpu, struct thread *thread, int64_t time)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	if (account->runtime_then != thread->runtime)
		account->unread = 0;
	account->runtime_then = thread->runtime;
	if (time > cpu->source.process->cputime.read_at)
		account->unread += cpu->source.wants->period;
}

void unsampled_close_thread(struct cpu *cpu, struct thread *thread)
{
	struct account *account = &cpu_thread(cpu, thread)->account;
	// The samples since an ended thread's last reading are part of the time that it took along.
	int64_t ahead = account->settled + account->sampled - thread->runtime;
	if (account->runtime_then == thread->runtime)
		ahead = MAX(ahead, account->unread);
	if (thread->ended && !thread->final && ahead > 0) {
		cpu->departed_sampled += ahead;
		account->sampled -= ahead;
	}
	settle(cpu, thread, true, clock_now());
}

void unsampled_emit(struct cpu *cpu, bool exact)
{
	int64_t now = clock_now();
	// Updates come once a slice, and a review must not be put off by one for a moment's jitter.
	if (!exact && now - cpu->pooling.reviewed_at > LONGEST_CARRY - SLICE / 2)
		review_pool(cpu, now);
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
