// What the files of the collector locks share.
#pragma once

#include <expsh/collector.h>

#include "base/hash.h"
#include "base/strings.h"

// The hooks, in the order in which they are asked for.
enum lock_hook {
	HOOK_MUTEX,
	HOOK_CONDITION,
	HOOK_FUTEX,
	// The rest are OpenMP's.
	HOOK_BARRIER,
	HOOK_TASK_WAIT,
	HOOK_ORDERED,
	HOOK_CRITICAL,
	HOOK_NAMED_CRITICAL,
	HOOK_LLVM_CRITICAL,
	HOOK_OPENMP_LOCK,
	WAIT_HOOKS,
	HOOK_BODY = WAIT_HOOKS, // a function that the compiler has made of a parallel region
	HOOK_FORK,		// runs such a function in a team of threads
	HOOK_LLVM_FORK,
	HOOK_TASK,
};

// The keys of a wait. Sums have only the first two, and an open call all but the last.
enum {
	KEY_LOCK,   // its address
	KEY_REGION, // the address of the body that the thread is in, or 0
	// What may be the tid of the holder, as the wait began: if it is a mutex, and if it is a
	// read-write lock.
	KEY_OWNER,
	KEY_WRITER,
	KEY_FUTEX,     // the operation in its upper half, and the expected value in the lower
	KEY_IS_SAMPLE, // the wait is also in the sums
};

// The keys of a body's and a fork's sums. A slot is a number that the process gives each thread.
enum {
	KEY_SLOT,
	KEY_BODY,
};

enum {
	MOST_SLOTS = 4096,
	COUNT_SCALE = 1024, // a fork's sums count closing barriers in such fractions
	RECENT_WAITS = 32,
};

// What a thread has waited for.
struct wait {
	uint64_t lock; // 0 if it has no address
	const char *kind;
	int64_t holder; // a tid, or 0
	uint64_t region;
	bool is_openmp;
};

struct recent_wait {
	int32_t hook;
	int64_t key; // its KEY_LOCK
	uint32_t frame;
	bool is_left_out;
	struct wait wait;
};

struct region_time {
	uint64_t region;
	int64_t time, count;
};

struct region_times {
	struct region_time *items;
	size_t count;
};

struct lock_thread {
	int32_t tid;
	struct recent_wait *recent; // RECENT_WAITS of them, or NULL
	size_t recent_count;	    // of all that have been put there

	// For regions.c:
	struct openmp_thread {
		bool is_known; // as one of OpenMP's
		bool has_settled;
		bool is_master;
		bool is_in_unseen_region;
		bool is_in_fork, is_in_body; // at the last look at its open calls
		int64_t slot;
		struct region_times work; // yet to be recorded
		int64_t rest;		  // time that is neither work in a region nor a wait
	} openmp;
	UT_hash_handle hh;
};

struct locks {
	struct expsh_run *run;
	struct lock_thread *threads;
	struct region_times *closing_waits; // for each slot; or NULL before the first
	int64_t fork_open_at;		    // when a long region was last seen to be running
};

// One record. A text that is NULL stands for none.
struct lock_record {
	const char *lock, *kind, *region;
	int64_t holder;
	int64_t waits, time, work, idle;
};

// locks.c
void locks_emit(struct locks *locks, const struct expsh_origin *origin,
		const struct lock_record *record);

// hooks.c
int locks_hook(struct expsh_run *run);
// Returns what a hook's waits are called.
const char *locks_kind_of(enum lock_hook hook);

// futex.c
// Says what a hooked futex call was for, from its keys and from the function that made it.
struct wait futex_describe(const int64_t *keys, const char *function);
// The same for a thread that has been found waiting, by the call's arguments.
struct wait futex_describe_sample(int32_t tid, const int64_t *args, const char *function);

// regions.c
// Takes a wait out of the thread's work. Returns the name of its region, which the caller frees; or
// NULL if the thread is none of OpenMP's.
char *regions_take_wait(struct lock_thread *thread, const struct wait *wait, int64_t time);
// Takes the sums or the open call of a hook from HOOK_BODY on.
void regions_take_sums(struct locks *locks, struct lock_thread *thread,
		       const struct expsh_event *event);
void regions_take_open_call(struct locks *locks, struct lock_thread *thread,
			    const struct expsh_event *event);
// Records the thread's work, its closing waits and its idle time, up to the timer's event.
void regions_settle(struct locks *locks, struct lock_thread *thread,
		    const struct expsh_event *event);
