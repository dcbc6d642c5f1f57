// The hooks of the collector locks, and their programs.
//
// Nothing is hooked on the way to a free mutex or read-write lock. A thread comes to a hook only
// when it is about to sleep, or when it enters the OpenMP runtime, which spins.
#include <linux/futex.h>

#include "base/clock.h"
#include "collectors/common/step_list.h"
#include "collectors/locks/locks.h"

// Waits lie within a region's body, and the master's body lies within the fork.
enum {
	LEVEL_FORK = 1,
	LEVEL_BODY,
	LEVEL_WAIT
};

// A thread may report this many waits with their stacks at once, and then one in each interval.
// Further waits are summed, and have a stack taken once in so much of their time.
#define BURST_OF_STACKS 1000
#define STACK_INTERVAL (5 * MILLISECOND)
#define SAMPLED_WAIT (10 * MILLISECOND)
// An OpenMP lock that takes less than this to get was free.
#define SHORTEST_SPIN MICROSECOND
// Of regions that are shorter than this, only some have their closing barrier measured.
#define SAMPLED_REGION (200 * MICROSECOND)

#define OPENMP_LIBRARIES "libgomp* libomp* libiomp*"
#define WAIT_KEYS "self->lock", "self->region", "self->owner", "self->writer", "self->futex"

static const struct wait_hook {
	const char *kind;
	const char *functions;
	const char *lock;
	bool may_be_free; // a call is a wait only if it takes long
} wait_hooks[WAIT_HOOKS] = {
	[HOOK_MUTEX] = { "mutex", "pthread_mutex_lock", "arg0", false },
	[HOOK_CONDITION] = { "condition",
			     "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait",
			     "arg0", false },
	[HOOK_FUTEX] = { "futex", NULL, "arg0", false },
	[HOOK_BARRIER] = { "barrier",
			   "GOMP_barrier GOMP_barrier_cancel GOMP_loop_end GOMP_loop_end_cancel "
			   "GOMP_sections_end GOMP_sections_end_cancel GOMP_single_copy_start "
			   "GOMP_single_copy_end __kmpc_barrier __kmpc_cancel_barrier "
			   "__kmpc_copyprivate __kmpc_reduce __kmpc_reduce_nowait "
			   "__kmpc_end_reduce",
			   "0", false },
	[HOOK_TASK_WAIT] = { "taskwait",
			     "GOMP_taskwait GOMP_taskgroup_end __kmpc_omp_taskwait "
			     "__kmpc_end_taskgroup",
			     "0", true },
	[HOOK_ORDERED] = { "ordered",
			   "GOMP_ordered_start GOMP_doacross_wait __kmpc_ordered "
			   "__kmpc_doacross_wait",
			   "0", true },
	[HOOK_CRITICAL] = { "critical", "GOMP_critical_start GOMP_atomic_start", "0", true },
	[HOOK_NAMED_CRITICAL] = { "critical", "GOMP_critical_name_start", "arg0", true },
	[HOOK_LLVM_CRITICAL] = { "critical", "__kmpc_critical __kmpc_critical_with_hint", "arg2",
				 true },
	[HOOK_OPENMP_LOCK] = { "OpenMP lock",
			       "omp_set_lock omp_set_nest_lock omp_set_lock_ omp_set_nest_lock_",
			       "arg0", true },
};

const char *locks_kind_of(enum lock_hook hook)
{
	return wait_hooks[hook].kind;
}

// glibc keeps a mutex's owner 8 bytes after its futex. A read-write lock has its writer at byte 24,
// and futexes at bytes 8 and 12.
static void add_holder(struct step_list *steps, enum lock_hook hook)
{
	if (hook == HOOK_MUTEX || hook == HOOK_FUTEX)
		STEP(steps, EXPSH_SET, .variable = "self->owner", .value = "int_at(arg0 + 8)");
	if (hook == HOOK_FUTEX) {
		STEP(steps, EXPSH_SET, .variable = "self->futex",
		     .value = "arg1 << 32 | (unsigned)arg2");
		STEP(steps, EXPSH_IF,
		     .value = step_list_text(steps, "(arg1 & 15) == %d", FUTEX_WAIT_BITSET));
		STEP(steps, EXPSH_SET, .variable = "self->writer",
		     .value = "int_at(arg0 + (arg0 & 4 ? 12 : 16))");
	}
	if (hook >= HOOK_CRITICAL)
		STEP(steps, EXPSH_LOOK_UP, .variable = "self->owner",
		     .keys = { "self->lock ? self->lock : function" });
}

static void add_entry(struct step_list *steps, enum lock_hook hook)
{
	const unsigned sleeping = 1U << FUTEX_WAIT | 1U << FUTEX_WAIT_BITSET | 1U << FUTEX_LOCK_PI |
				  1U << FUTEX_WAIT_REQUEUE_PI | 1U << 13; // FUTEX_LOCK_PI2
	STEP(steps, EXPSH_AT_ENTRY);
	// Within a fork but outside the body, the master is at the closing barrier.
	STEP(steps, EXPSH_SET, .variable = "self->counts", .value = "self->region || !nested");
	if (hook == HOOK_FUTEX) {
		STEP(steps, EXPSH_SET, .variable = "self->counts",
		     .value = step_list_text(steps, "self->counts & %u >> (arg1 & 15)", sleeping));
		STEP(steps, EXPSH_IF, .value = "self->counts");
	}
	STEP(steps, EXPSH_SET, .variable = "self->lock", .value = wait_hooks[hook].lock);
	STEP(steps, EXPSH_SET, .variable = "self->owner", .value = "0");
	add_holder(steps, hook);
}

static void add_return(struct step_list *steps, enum lock_hook hook)
{
	if (hook >= HOOK_CRITICAL) {
		STEP(steps, EXPSH_AT_RETURN);
		STEP(steps, EXPSH_REMEMBER, .value = "tid",
		     .keys = { "self->lock ? self->lock : function" });
	}
	int64_t shortest = wait_hooks[hook].may_be_free ? SHORTEST_SPIN : 0;
	STEP(steps, EXPSH_AT_RETURN,
	     .value = step_list_text(steps, "!self->counts || duration < %jd", (intmax_t)shortest));
	STEP(steps, EXPSH_DONE);

	const char *earliest = step_list_text(steps, "(timestamp - %jd)",
					      (intmax_t)(BURST_OF_STACKS * STACK_INTERVAL));
	STEP(steps, EXPSH_AT_RETURN, .value = "timestamp > self->due");
	STEP(steps, EXPSH_SET, .variable = "self->due",
	     .value = step_list_text(steps, "(self->due > %s ? self->due : %s) + %jd", earliest,
				     earliest, (intmax_t)STACK_INTERVAL));
	STEP(steps, EXPSH_REPORT, .value = "duration", .keys = { WAIT_KEYS, "0" });
	STEP(steps, EXPSH_DONE);

	STEP(steps, EXPSH_AT_RETURN);
	STEP(steps, EXPSH_ADD_UP, .value = "duration", .keys = { "self->lock", "self->region" });
	STEP(steps, EXPSH_SAMPLE, .value = "duration", .settings = { SAMPLED_WAIT });
	STEP(steps, EXPSH_REPORT, .value = "duration", .keys = { WAIT_KEYS, "1" });
}

static int hook_wait(struct expsh_run *run, enum lock_hook hook)
{
	struct step_list steps = { 0 };
	add_entry(&steps, hook);
	add_return(&steps, hook);
	STEP(&steps, EXPSH_WHILE_OPEN, .keys = { WAIT_KEYS });
	struct expsh_calls calls = { .functions = wait_hooks[hook].functions,
				     .level = LEVEL_WAIT,
				     .flags = EXPSH_WITH_STACK };
	// A mutex's hook is on the function in which pthread_mutex_lock sleeps, which a stripped
	// libc does not name. Where these two hooks have no jump, samples stand in.
	if (hook == HOOK_MUTEX || hook == HOOK_FUTEX) {
		calls.system_call = "futex";
		calls.not_in = OPENMP_LIBRARIES;
		calls.flags |= EXPSH_OPTIONAL;
	}
	return step_list_hook(&steps, run, calls);
}

// Returns the address under which a thread leaves the time at which it last finished a body.
static const char *end_of_body(struct step_list *steps, const char *body, const char *slot)
{
	return step_list_text(steps, "1 << 55 | (%s & 0xffffffffff) << 13 | %s", body, slot);
}

static int hook_bodies(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_SET, .variable = "self->region", .value = "function");
	STEP(&steps, EXPSH_SET, .variable = "self->has_body", .value = "1");
	STEP(&steps, EXPSH_IF, .value = "!self->slot");
	STEP(&steps, EXPSH_SET, .variable = "self->slot",
	     .value = step_list_text(&steps, "(counter(1) - 1) %% %d + 1", MOST_SLOTS));
	STEP(&steps, EXPSH_AT_RETURN);
	STEP(&steps, EXPSH_SET, .variable = "self->region", .value = "0");
	STEP(&steps, EXPSH_ADD_UP, .value = "duration", .keys = { [KEY_SLOT] = "self->slot" });
	STEP(&steps, EXPSH_REMEMBER, .value = "timestamp",
	     .keys = { end_of_body(&steps, "function", "self->slot") });
	STEP(&steps, EXPSH_WHILE_OPEN, .keys = { [KEY_SLOT] = "self->slot" });
	struct expsh_calls calls = { .functions = "*._omp_fn.* *.omp_outlined*",
				     .except = "*_debug__* *.part.*",
				     .level = LEVEL_BODY };
	return step_list_hook(&steps, run, calls);
}

// A region ends when its fork returns. The master then adds up how long ago each thread finished
// the body, so that what the workers do until the next region is no wait.
static int hook_fork(struct expsh_run *run, const char *functions, const char *body)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_SET, .variable = "self->forked", .value = "timestamp");
	STEP(&steps, EXPSH_SET, .variable = "self->has_body", .value = "0");
	STEP(&steps, EXPSH_AT_RETURN, .value = "chosen");
	STEP(&steps, EXPSH_ADD_UP, .value = "!self->has_body", .keys = { [KEY_SLOT] = "0" });

	STEP(&steps, EXPSH_AT_RETURN);
	STEP(&steps, EXPSH_SET, .variable = "self->length",
	     .value = "timestamp - self->forked + 1");
	STEP(&steps, EXPSH_SAMPLE, .value = "self->length", .variable = "self->scale",
	     .settings = { SAMPLED_REGION });
	STEP(&steps, EXPSH_SET, .variable = "self->scale",
	     .value = step_list_text(&steps, "self->scale * %d / self->length", COUNT_SCALE));
	STEP(&steps, EXPSH_SET, .variable = "self->slots", .value = "counter(0)");
	STEP(&steps, EXPSH_REPEAT, .variable = "self->index",
	     .value = step_list_text(&steps, "self->slots < %d ? self->slots : %d", MOST_SLOTS,
				     MOST_SLOTS));
	STEP(&steps, EXPSH_LOOK_UP, .variable = "self->ended",
	     .keys = { end_of_body(&steps, body, "self->index + 1") });
	STEP(&steps, EXPSH_IF, .value = "self->ended >= self->forked && self->ended <= timestamp");
	STEP(&steps, EXPSH_ADD_UP, .variable = "self->scale",
	     .value = step_list_text(&steps, "(timestamp - self->ended) * self->scale / %d",
				     COUNT_SCALE),
	     .keys = { [KEY_SLOT] = "self->index + 1", [KEY_BODY] = body });
	STEP(&steps, EXPSH_WHILE_OPEN);
	struct expsh_calls calls = { .functions = functions,
				     .except = "*_start *_start@*",
				     .level = LEVEL_FORK,
				     .flags = EXPSH_ALL_THREADS };
	return step_list_hook(&steps, run, calls);
}

static int hook_tasks(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_ADD_UP);
	struct expsh_calls calls = {
		.functions = "GOMP_task GOMP_taskloop __kmpc_omp_task __kmpc_omp_task_with_deps "
			     "__kmpc_taskloop",
	};
	return step_list_hook(&steps, run, calls);
}

int locks_hook(struct expsh_run *run)
{
	for (enum lock_hook hook = 0; hook < WAIT_HOOKS; hook++)
		if (hook_wait(run, hook))
			return -1;
	const char *gcc_forks = "GOMP_parallel GOMP_parallel_loop_* GOMP_parallel_sections "
				"GOMP_parallel_reductions";
	if (hook_bodies(run) || hook_fork(run, gcc_forks, "arg0") ||
	    hook_fork(run, "__kmpc_fork_call", "arg2") || hook_tasks(run))
		return -1;
	// The functions are those of static programs, and C++'s wrappers where they are not
	// inlined.
	return run->agent->skip_frames(
		run, "@(libc[.-]*|libpthread*|libstdc++*|libgomp*|libomp*|libiomp*)",
		"@(*(_)@(pthread|futex|lll|gthread|new_sem|sem|kmp|kmpc|GOMP|gomp)_*|"
		"std::*@(mutex|lock|condition_variable)*|std::thread::join|syscall)");
}
