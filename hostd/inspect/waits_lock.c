// Who holds the lock that a thread waits for. glibc's locks are recognized by their contents, since
// a stripped C library does not name the functions that wait.
#include <inttypes.h>
#include <linux/futex.h>

#include "hostd/inspect/waits.h"
#include "hostd/stacks/stack.h"
#include "hostd/symbols/variables.h"

enum {
	CONTENDED = 2,
	MUTEX_KINDS = 0x3ff,
	RWLOCK_PHASE_FUTEX = 8,
	RWLOCK_WRITERS_FUTEX = 12,
	RWLOCK_WRITER = 24,
	THREAD_DESCRIPTOR_BYTES = 4096, // at most
};

// The start of a pthread_mutex_t. A stream's lock has its owner's thread pointer in place of
// `owner` and `users`.
struct mutex {
	uint32_t word, count;
	int32_t owner;
	uint32_t users, kind;
};

struct futex_wait {
	uint64_t address;
	int operation;
	uint32_t expected;
	const char *function; // that the program has called
};

// What a futex has turned out to be.
struct lock {
	uint64_t address; // 0 for a thread's end
	const struct lock_holder *holder;
	const char *remark; // without a holder
	bool is_orphaned;
};

static const struct lock_holder *find_by_tid(const struct lock_holders *holders, int64_t tid)
{
	array_each(holder, holders->items, holders->count)
		if (holder->tid == tid)
			return holder;
	return NULL;
}

static bool find_mutex(struct inspector *inspector, const struct lock_holders *holders,
		       const struct futex_wait *futex, struct lock *ret)
{
	struct mutex mutex;
	if (!inspector_read(inspector, futex->address, &mutex, sizeof(mutex)))
		return false;
	// A robust or priority-inheriting mutex has its owner's tid in the futex itself.
	int32_t in_word = (int32_t)(mutex.word & FUTEX_TID_MASK);
	bool has_tid = futex->operation == FUTEX_LOCK_PI ||
		       (futex->expected & FUTEX_WAITERS && in_word == mutex.owner);
	bool is_plain = futex->expected == CONTENDED && mutex.word == CONTENDED &&
			mutex.owner > 0 && mutex.users > 0 && !(mutex.kind & ~MUTEX_KINDS);
	if (!has_tid && !is_plain)
		return false;
	*ret = (struct lock){ .address = futex->address,
			      .holder = find_by_tid(holders, has_tid ? in_word : mutex.owner),
			      .is_orphaned = true };
	return ret->holder || strstr(futex->function, "mutex");
}

static bool find_stream(struct inspector *inspector, const struct lock_holders *holders,
			const struct futex_wait *futex, struct lock *ret)
{
	uint64_t owner = inspector_peek(inspector, futex->address + offsetof(struct mutex, owner));
	array_each(holder, holders->items, holders->count) {
		bool is_owner = owner && holder->thread_pointer - owner <= ARCH_DESCRIPTOR_DEPTH;
		if (is_owner && futex->expected == CONTENDED) {
			*ret = (struct lock){ .address = futex->address, .holder = holder };
			return true;
		}
	}
	return false;
}

// pthread_join waits for the kernel to clear the tid in the other thread's descriptor.
static bool find_join(const struct lock_holders *holders, const struct futex_wait *futex,
		      struct lock *ret)
{
	const struct lock_holder *holder = find_by_tid(holders, futex->expected);
	*ret = (struct lock){ .holder = holder };
	return holder && (strstr(futex->function, "join") ||
			  futex->address - holder->thread_pointer + ARCH_DESCRIPTOR_DEPTH <
				  THREAD_DESCRIPTOR_BYTES);
}

static bool find_rwlock(struct inspector *inspector, const struct lock_holders *holders,
			const struct futex_wait *futex, struct lock *ret)
{
	if (!strstr(futex->function, "pthread_rwlock"))
		return false;
	bool is_of_writers = futex->address % sizeof(uint64_t);
	uint64_t address =
		futex->address - (is_of_writers ? RWLOCK_WRITERS_FUTEX : RWLOCK_PHASE_FUTEX);
	int32_t writer = (int32_t)inspector_peek(inspector, address + RWLOCK_WRITER);
	*ret = (struct lock){ .address = address,
			      .holder = find_by_tid(holders, writer),
			      .remark = "which does not record its readers" };
	return true;
}

// Returns the innermost frame that is the program's, and gives the function that it has called.
static const struct frame *find_caller(struct inspector *inspector, const char **function)
{
	*function = "futex";
	array_each(frame, inspector->frames + 1, inspector->frame_count - 1) {
		uint64_t entry;
		const char *callee = waits_callee(inspector, frame, &entry);
		*function = callee ?: *function;
		// A static program has the C library's functions among its own.
		cleanup_free char *name = stack_name_function(inspector->space, frame->address);
		bool is_of_library =
			frame->module && (frame->module->is_libc || starts_with(name, "__") ||
					  starts_with(name, "pthread_"));
		if (!is_of_library)
			return frame;
	}
	return &inspector->frames[inspector->frame_count - 1];
}

static char *name_lock(const struct inspector *inspector, const struct lock *lock)
{
	if (!lock->address)
		return xstrdup("");
	cleanup_free char *name = variables_name_address(inspector->space, lock->address)
					  ?: xasprintf("0x%" PRIx64, lock->address);
	if (lock->holder || !lock->remark)
		return take_ptr(name);
	return xasprintf("%s, %s", name, lock->remark);
}

void waits_find_lock(struct inspector *inspector, const struct lock_holders *holders,
		     const struct proc_call *call, Wire__Stack *stack)
{
	if (!inspector->frame_count)
		return;
	struct futex_wait futex = { .address = call->arguments[0],
				    .operation = (int)call->arguments[1] & FUTEX_CMD_MASK,
				    .expected = call->arguments[2] };
	const struct frame *caller = find_caller(inspector, &futex.function);
	struct lock lock;
	if (!find_rwlock(inspector, holders, &futex, &lock) &&
	    !find_mutex(inspector, holders, &futex, &lock) &&
	    !find_stream(inspector, holders, &futex, &lock) && !find_join(holders, &futex, &lock))
		return;

	Wire__Wait *wait = waits_add(inspector, caller, futex.function, stack);
	wait->object = name_lock(inspector, &lock);
	wait->is_optional = call->arguments[3] != 0; // a timeout
	if (lock.holder) {
		wait->kind = WIRE__WAIT__KIND__THREAD;
		wait->number = lock.holder->number;
	} else if (lock.is_orphaned) {
		wait->kind = WIRE__WAIT__KIND__NOBODY;
	}
}
