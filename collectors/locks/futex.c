// Tells which lock a futex belongs to, and who holds it.
#include <linux/futex.h>
#include <sys/uio.h>

#include "collectors/locks/locks.h"

// glibc's layouts, and the values that it waits for.
enum {
	MUTEX_OWNER = 8,
	MUTEX_CONTENDED = 2,
	RWLOCK_PHASE_FUTEX = 8,
	RWLOCK_WRITERS_FUTEX = 12,
	RWLOCK_WRITER = 24,
	RWLOCK_HIGHEST_PHASE = 3,
};

// By a part of the name of the function that the application has called.
static const struct use {
	const char *in_name, *kind, *sampled_kind;
} uses[] = {
	{ "rwlock", "rwlock", "rwlock, sampled" },
	{ "shared_mutex", "rwlock", "rwlock, sampled" },
	{ "shared_lock", "rwlock", "rwlock, sampled" },
	{ "cond", "condition", "condition, sampled" },
	{ "mutex", "mutex", "mutex, sampled" },
	{ "omp", "OpenMP", "OpenMP, sampled" },
	{ "OMP", "OpenMP", "OpenMP, sampled" },
	{ "kmp", "OpenMP", "OpenMP, sampled" },
	{ "sem_", "semaphore", "semaphore, sampled" },
	{ "barrier", "barrier", "barrier, sampled" },
	{ "join", "join", "join, sampled" },
	{ "alloc", "malloc's lock", "malloc's lock, sampled" },
	{ "free", "malloc's lock", "malloc's lock, sampled" },
	{ "", "futex", "futex, sampled" },
};

static const struct use *find_use(const char *function)
{
	const struct use *use = uses;
	while (!strstr(function, use->in_name))
		use++;
	return use;
}

// A timed, robust or priority-inheriting mutex is waited for in a function that a stripped libc
// does not name. Such a futex has its owner's tid in it, or else the value for contention.
static bool looks_like_mutex(const int64_t *keys, const char *function)
{
	uint32_t expected = (uint32_t)keys[KEY_FUTEX];
	int operation = (int)(keys[KEY_FUTEX] >> 32) & FUTEX_CMD_MASK;
	bool is_in_unnamed_function =
		starts_with(function, "libc") || starts_with(function, "libpth");
	return is_in_unnamed_function && keys[KEY_OWNER] > 0 &&
	       (operation == FUTEX_LOCK_PI || expected == MUTEX_CONTENDED ||
		(expected & FUTEX_TID_MASK) == keys[KEY_OWNER]);
}

static void find_rwlock(const int64_t *keys, struct wait *wait)
{
	if (wait->lock % sizeof(uint64_t))
		wait->lock -= RWLOCK_WRITERS_FUTEX;
	else if ((uint32_t)keys[KEY_FUTEX] <= RWLOCK_HIGHEST_PHASE)
		wait->lock -= RWLOCK_PHASE_FUTEX;
	else
		return; // the futex is the lock's first word
	wait->holder = keys[KEY_WRITER];
}

static struct wait describe(const int64_t *keys, const char *function, bool is_sampled)
{
	const struct use *use = find_use(looks_like_mutex(keys, function) ? "mutex" : function);
	struct wait wait = { .lock = keys[KEY_LOCK],
			     .kind = is_sampled ? use->sampled_kind : use->kind,
			     .region = keys[KEY_REGION],
			     .is_openmp = !strcmp(use->kind, "OpenMP") };
	if (!strcmp(use->kind, "mutex"))
		wait.holder = keys[KEY_OWNER];
	if (!strcmp(use->kind, "rwlock"))
		find_rwlock(keys, &wait);
	return wait;
}

struct wait futex_describe(const int64_t *keys, const char *function)
{
	return describe(keys, function, false);
}

static int32_t read_int(int32_t tid, uint64_t address)
{
	int32_t value = 0;
	struct iovec local = { &value, sizeof(value) };
	struct iovec remote = { (void *)address, sizeof(value) };
	process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return value;
}

struct wait futex_describe_sample(int32_t tid, const int64_t *args, const char *function)
{
	uint64_t futex = args[0];
	uint64_t rwlock =
		futex - (futex % sizeof(uint64_t) ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX);
	const int64_t keys[] = {
		[KEY_LOCK] = args[0],
		[KEY_OWNER] = read_int(tid, futex + MUTEX_OWNER),
		[KEY_WRITER] = read_int(tid, rwlock + RWLOCK_WRITER),
		[KEY_FUTEX] = (int64_t)((uint64_t)args[1] << 32 | (uint32_t)args[2]),
	};
	return describe(keys, function, true);
}
