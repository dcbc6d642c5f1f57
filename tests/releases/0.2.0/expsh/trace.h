/* SPDX-License-Identifier: MIT
 *
 * Trace points for C and C++, with nothing to link:
 *
 *     EXPSH_TRACE(LOCKS, 1, address);
 *
 * The class is any identifier, the id a 32-bit number, and the data a 64-bit one. While no expsh
 * has the class on, a point is a load and a branch, and its arguments are not evaluated. While one
 * has, the event goes into shared memory with its time, CPU and thread. It never waits, keeps
 * errno, and is safe in a signal handler. -DEXPSH_TRACE_DISABLED compiles all points away.
 *
 * A program or library with points keeps one descriptor, numbered 100 or more, and 256 MiB of
 * address space, which takes no memory until expsh uses it.
 */
#ifndef EXPSH_TRACE_H
#define EXPSH_TRACE_H

#include <stdint.h>

/* The shared memory: this header, and then a ring of events for each lane. The layout is kept in
 * all later versions that have the same magic. */
#define EXPSH_TRACE_MAGIC 0x3163617274707865 /* "exptrac1" */
#define EXPSH_TRACE_NAME "expsh-trace"
#define EXPSH_TRACE_SIZE (256L << 20)
#define EXPSH_TRACE_CLASSES 64
#define EXPSH_TRACE_LANES 64

struct expsh_trace_event {
	uint32_t sequence; /* its position in the lane plus 1, written last */
	int32_t tid;
	int64_t time, data;
	uint32_t id;
	uint16_t kind, cpu;
};

struct expsh_trace_class {
	uint64_t hash; /* 0 while the slot is free */
	uint64_t on;
	char name[32];
};

/* The header is mapped by itself, and so fills whole pages of any size that the processor has. */
#ifdef __aarch64__
#define EXPSH_TRACE_PAGE 65536
#else
#define EXPSH_TRACE_PAGE 4096
#endif

struct __attribute__((aligned(EXPSH_TRACE_PAGE))) expsh_trace_header {
	uint64_t filter; /* a bit for each class that may be on */
	uint64_t magic;
	uint64_t all_on;
	int64_t deadline; /* when expsh is taken for gone */
	uint64_t lane_mask, slot_mask;
	uint64_t unclassed; /* events of classes that found no slot */
	uint64_t spare;
	struct expsh_trace_class classes[EXPSH_TRACE_CLASSES];
	struct {
		uint64_t head;
		uint64_t limit; /* of the head, past which events are only counted */
		uint64_t spare[6];
	} lanes[EXPSH_TRACE_LANES];
};

/* Classes may share a bit: that only sends a point of one that is off the longer way. */
#define EXPSH_TRACE_BIT(name, length)                                                              \
	((uint64_t)1                                                                               \
	 << (((name)[0] + 7 * (name)[(length) / 2] + 13 * (name)[(length)-1] + (length)) % 31))

/* The slot of a class, which is taken if need be; or -1. */
static __inline__ int expsh_trace_find(struct expsh_trace_header *header, const char *name)
{
	uint64_t hash = 0xcbf29ce484222325;
	unsigned i, tried;
	for (i = 0; name[i]; i++)
		hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3;
	hash |= (uint64_t)1 << 63;
	for (tried = 0; tried < EXPSH_TRACE_CLASSES; tried++) {
		struct expsh_trace_class *slot =
			&header->classes[(hash + tried) % EXPSH_TRACE_CLASSES];
		uint64_t found = 0;
		if (!__atomic_compare_exchange_n(&slot->hash, &found, hash, 0, __ATOMIC_RELAXED,
						 __ATOMIC_RELAXED) &&
		    found != hash)
			continue;
		for (i = 0; name[i] && i < sizeof(slot->name) - 1; i++)
			__atomic_store_n(&slot->name[i], name[i], __ATOMIC_RELAXED);
		return (int)(slot - header->classes);
	}
	return -1;
}

#ifdef EXPSH_TRACE_DISABLED
#define EXPSH_TRACE(class_, id, data) ((void)sizeof(id), (void)sizeof(data))
#else

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Under names of our own, so that this needs no feature macros. */
struct expsh_trace_time {
	long seconds, nanoseconds;
};
extern long expsh_trace_call(long, ...) __asm__("syscall");
extern int expsh_trace_cpu(void) __asm__("sched_getcpu");
extern int expsh_trace_clock(int, struct expsh_trace_time *) __asm__("clock_gettime");

struct expsh_trace_own {
	struct expsh_trace_header *whole;
	uint64_t inode;
	int fd, begun;
};

/* One of each in a program or library, however many of its files include this. */
#define EXPSH_TRACE_ONE __attribute__((weak, visibility("hidden")))
extern struct expsh_trace_header expsh_trace_shared;
extern struct expsh_trace_own expsh_trace_own;
extern __thread int32_t expsh_trace_tid;
EXPSH_TRACE_ONE struct expsh_trace_header expsh_trace_shared;
EXPSH_TRACE_ONE struct expsh_trace_own expsh_trace_own;
EXPSH_TRACE_ONE __attribute__((tls_model("initial-exec"))) __thread int32_t expsh_trace_tid;

/* Where expsh catches a program that it has launched, so as to miss none of its events. */
void expsh_trace_ready(void);
EXPSH_TRACE_ONE __attribute__((noinline)) void expsh_trace_ready(void)
{
	__asm__ volatile("" ::: "memory");
}

/* Lays the header of a new file over the static one, so that a point needs no pointer. A forked
 * child leaves its parent's file, and keeps only its classes' slots. If anything fails, the points
 * stay off. */
static void expsh_trace_share(void)
{
	enum {
		ANONYMOUS = 0x20,
		DUPLICATE = 1030,
		ADD_SEALS = 1033,
		NO_SHRINKING = 2,
		SEALABLE = 3,
		NO_DUMP = 16
	};
	struct expsh_trace_own *own = &expsh_trace_own;
	struct expsh_trace_header *before = own->whole;
	const long size = sizeof(expsh_trace_shared);
	int saved = errno, i, first = -1;
	struct rlimit limit;
	struct stat status;
	void *whole = MAP_FAILED;

	if (before && !fstat(own->fd, &status) && status.st_ino == own->inode)
		close(own->fd);
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= (rlim_t)size)
		first = (int)expsh_trace_call(SYS_memfd_create, EXPSH_TRACE_NAME, (long)SEALABLE);
	own->fd = first < 0 ? -1 : fcntl(first, DUPLICATE, 100);
	if (first >= 0)
		close(first);
	if (own->fd >= 0 && !expsh_trace_call(SYS_ftruncate, (long)own->fd, size) &&
	    !fcntl(own->fd, ADD_SEALS, NO_SHRINKING) && !fstat(own->fd, &status))
		whole = mmap(0, EXPSH_TRACE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, own->fd, 0);

	own->whole = whole == MAP_FAILED ? 0 : (struct expsh_trace_header *)whole;
	if (own->whole) {
		own->inode = status.st_ino;
		expsh_trace_call(SYS_madvise, whole, EXPSH_TRACE_SIZE, (long)NO_DUMP);
		for (i = 0; before && i < EXPSH_TRACE_CLASSES; i++) {
			own->whole->classes[i] = before->classes[i];
			own->whole->classes[i].on = 0;
		}
		own->whole->magic = EXPSH_TRACE_MAGIC;
	} else if (own->fd >= 0) {
		close(own->fd);
	}
	if (own->whole || before)
		mmap(&expsh_trace_shared, (size_t)size, PROT_READ | PROT_WRITE,
		     MAP_FIXED | (own->whole ? MAP_SHARED : MAP_PRIVATE | ANONYMOUS),
		     own->whole ? own->fd : -1, 0);
	if (before)
		munmap(before, EXPSH_TRACE_SIZE);
	expsh_trace_tid = 0;
	expsh_trace_ready();
	errno = saved;
}

__attribute__((constructor(101))) static void expsh_trace_begin(void)
{
	if (expsh_trace_own.begun++)
		return;
	expsh_trace_share();
	pthread_atfork(0, 0, expsh_trace_share);
}

/* A point remembers its class's slot, plus 1. */
__attribute__((noinline, unused)) static int expsh_trace_is_on(int *point, const char *name)
{
	struct expsh_trace_header *header = &expsh_trace_shared;
	int slot = __atomic_load_n(point, __ATOMIC_RELAXED) - 1;
	if (slot < 0)
		__atomic_store_n(point, (slot = expsh_trace_find(header, name)) + 1,
				 __ATOMIC_RELAXED);
	if (slot < 0 && __atomic_load_n(&header->all_on, __ATOMIC_RELAXED))
		__atomic_fetch_add(&header->unclassed, 1, __ATOMIC_RELAXED);
	return slot >= 0 && (__atomic_load_n(&header->all_on, __ATOMIC_ACQUIRE) ||
			     __atomic_load_n(&header->classes[slot].on, __ATOMIC_ACQUIRE));
}

__attribute__((noinline, unused)) static void expsh_trace_put(const int *point, uint32_t id,
							      int64_t data)
{
	struct expsh_trace_header *header = &expsh_trace_shared;
	struct expsh_trace_event *event;
	struct expsh_trace_time now;
	int cpu = expsh_trace_cpu();
	uint64_t lane = (uint64_t)cpu &
			__atomic_load_n(&header->lane_mask, __ATOMIC_RELAXED) % EXPSH_TRACE_LANES;
	uint64_t slot_mask = __atomic_load_n(&header->slot_mask, __ATOMIC_RELAXED), position, slot;
	int64_t time;

	expsh_trace_clock(1, &now); /* CLOCK_MONOTONIC */
	time = now.seconds * 1000000000 + now.nanoseconds;
	if (time > __atomic_load_n(&header->deadline, __ATOMIC_RELAXED))
		__atomic_store_n(&header->filter, 0, __ATOMIC_RELAXED);
	if (!expsh_trace_tid)
		expsh_trace_tid = (int32_t)expsh_trace_call(SYS_gettid);
	position = __atomic_fetch_add(&header->lanes[lane].head, 1, __ATOMIC_RELAXED);
	slot = lane * (slot_mask + 1) + (position & slot_mask);
	if (position >= __atomic_load_n(&header->lanes[lane].limit, __ATOMIC_RELAXED) ||
	    slot >= (EXPSH_TRACE_SIZE - sizeof(*header)) / sizeof(*event))
		return;
	event = (struct expsh_trace_event *)(expsh_trace_own.whole + 1) + slot;
	__atomic_store_n(&event->sequence, (uint32_t)position, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	__atomic_store_n(&event->tid, expsh_trace_tid, __ATOMIC_RELAXED);
	__atomic_store_n(&event->time, time, __ATOMIC_RELAXED);
	__atomic_store_n(&event->data, data, __ATOMIC_RELAXED);
	__atomic_store_n(&event->id, id, __ATOMIC_RELAXED);
	__atomic_store_n(&event->kind, (uint16_t)(__atomic_load_n(point, __ATOMIC_RELAXED) - 1),
			 __ATOMIC_RELAXED);
	__atomic_store_n(&event->cpu, (uint16_t)cpu, __ATOMIC_RELAXED);
	__atomic_store_n(&event->sequence, (uint32_t)position + 1, __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

#define EXPSH_TRACE(class_, id, data)                                                              \
	do {                                                                                       \
		static int expsh_point;                                                            \
		if (__builtin_expect(                                                              \
			    !!(__atomic_load_n(&expsh_trace_shared.filter, __ATOMIC_RELAXED) &     \
			       EXPSH_TRACE_BIT(#class_, sizeof(#class_) - 1)),                     \
			    0) &&                                                                  \
		    expsh_trace_is_on(&expsh_point, #class_))                                      \
			expsh_trace_put(&expsh_point, (uint32_t)(id), (int64_t)(data));            \
	} while (0)

#endif
#endif
