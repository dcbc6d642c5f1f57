// The runtime: what a hook does when it is hit.
//
// It is built twice. One image is copied into the application, where it may use no library, lock or
// vector register, and little stack. The other is linked into the agent and the tracer, which run
// it for hits that reach them by a trap or a perf event.
#pragma once

#include <time.h>

#include "hostd/runtime/segment.h"

typedef size_t memory_reader(pid_t tid, uint64_t address, void *bytes, size_t size);

// One hit of one point, for one segment.
struct hit {
	struct segment *segment;
	const struct runtime_frame *frame;
	pid_t tid;
	uint32_t thread_count;
	bool is_inside;		    // this is the application's own thread
	bool may_wait;		    // for the agent
	memory_reader *read_memory; // NULL if reports are to carry no copies
	const int64_t *vectors;	    // the vector registers of a thread that is stopped at a trap
	struct thread_area *thread;
	int64_t time;  // 0 until it is needed
	unsigned stop; // the WAIT_AT_ bits that programs have asked for

	// Of the action under way:
	const struct action *action;
	struct io_wrapper wrapper;
	uint64_t function;
	bool is_return;
	bool is_counted; // a sum has counted the hit
};

// hit.c
// The image's entry code calls this.
void runtime_enter(const struct runtime_frame *frame, const struct control_page *control);
// Takes one action for a thread that is stopped at a trap.
void runtime_act(struct hit *hit, uint32_t action);
// Runs an action's program on the thread's values as they are, and counts the hit.
void runtime_run(struct hit *hit);
// Returns the index in the table at which the address is, or would be added.
size_t runtime_find_point(const struct point *points, uint64_t address);

// threads.c
// Returns the thread's area, claiming one if need be; or NULL if all are taken.
struct thread_area *runtime_claim_thread(struct segment *segment, uint32_t thread_count, pid_t tid);
// Returns NULL if the thread has none.
struct thread_area *runtime_find_thread(struct segment *segment, uint32_t thread_count, pid_t tid);
void runtime_wake(uint32_t *futex);

// addresses.c
// Empties a user's part of the table by address.
void runtime_forget_addresses(struct segment *segment, uint32_t thread_count, unsigned user);

// The rest is for the runtime's own files.
#define MILLISECONDS(count) ((count)*INT64_C(1000000))

// The image is compiled as one unit, and all that runtime_enter calls is inlined there. These two
// marks keep a function out: one that is large, or one that few hits need.
#define OUT_OF_LINE __attribute__((noinline))
#define RARE __attribute__((noinline, cold))

static inline long runtime_gettid(void)
{
	return runtime_system_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
}

// Such a child runs in its parent's memory, and with the control block of its parent's thread.
static inline bool runtime_is_child_of_vfork(const struct segment *segment)
{
	return runtime_system_call(SYS_getpid, 0, 0, 0, 0, 0, 0) != segment->identity.pid;
}

static inline struct hook_settings *runtime_settings(const struct hit *hit)
{
	return segment_heap(hit->segment, hit->action->settings);
}

static inline unsigned runtime_user(const struct hit *hit)
{
	return hit->action->user % MOST_USERS;
}

static inline void runtime_note_loss(const struct hit *hit, enum loss loss)
{
	ADD(hit->segment->losses[runtime_user(hit)][loss], 1);
}

static inline bool runtime_is_chosen(const struct hit *hit)
{
	uint64_t exceptions = hit->thread ? hit->thread->exceptions : 0;
	return (hit->segment->chosen ^ exceptions) >> runtime_user(hit) & 1;
}

// hit.c
// Gives up to 8 bytes of the application's memory. Gives 0 and returns false if they cannot be
// read.
bool runtime_read(const struct hit *hit, uint64_t address, size_t size, int64_t *ret);

// threads.c
// Sets hit->tid and hit->thread for the calling thread. The area stays NULL if there is no room.
// Returns false if the caller has turned out to be another process.
bool runtime_identify(struct hit *hit);
int64_t runtime_now(const struct hit *hit);
int64_t runtime_time(struct hit *hit);
void runtime_ring_doorbell(struct segment *segment);
// Waits for the agent until `is_done` holds. Returns false, and counts a loss, if it takes too
// long.
bool runtime_await_agent(struct hit *hit, bool (*is_done)(const struct thread_area *thread));
// Waits until the tracer has stopped the thread for hit->stop.
void runtime_await_tracer(struct hit *hit);

// calls.c
// Returns the entry in which to remember the call that begins.
struct pending_call *runtime_open_call(struct hit *hit, uint64_t caller);
// Returns the call that ends here, or NULL. Its entry is free again, but keeps the rest.
struct pending_call *runtime_close_call(struct hit *hit, uint64_t caller);

// sums.c
// Returns the totals for the keys, or NULL if there is no room.
struct totals *runtime_totals(struct hit *hit, unsigned step, const int64_t *keys, unsigned count);

// addresses.c
// Gives the value that the address had, or 0. Returns false if there is no room.
bool runtime_remember(struct hit *hit, uint64_t address, int64_t value, int64_t *earlier);
// A quick test, which returns false only for addresses that are not in the table.
bool runtime_may_know(const struct hit *hit, uint64_t address);
// These return false, and leave *ret alone, if the address is not in the table.
bool runtime_look_up(const struct hit *hit, uint64_t address, int64_t *ret);
bool runtime_recall(struct hit *hit, uint64_t address, int64_t *ret);

// levels.c: `caller` is 0 for a system call.
void runtime_open_level(struct hit *hit, uint64_t caller);
void runtime_close_levels(struct hit *hit, uint64_t caller);

// ring.c
// Returns a record without copies that has room for `extra` more bytes, or NULL if there is none.
struct ring_record *runtime_reserve(struct hit *hit, enum record_kind_in_ring kind, size_t extra);
void runtime_commit(struct hit *hit, struct ring_record *record);
size_t runtime_room_for_stack(const struct hit *hit);
void runtime_copy_stack(struct hit *hit, struct ring_record *record);
void runtime_report(struct hit *hit, unsigned step, const int64_t *keys, unsigned count,
		    int64_t value);

// interpreter.c
void runtime_interpret(struct hit *hit);
// Returns the first operation of the action's program if that is a filter, or else NULL.
const struct bytecode *runtime_find_filter(const struct hit *hit);
// Returns true if the filter ends the program for this value of its argument, and has then done all
// that the program would. Otherwise it has done nothing.
bool runtime_filter_out(const struct hit *hit, const struct bytecode *filter, int64_t argument);

// io.c
void runtime_io_entry(struct hit *hit, uint64_t caller);
void runtime_io_exit(struct hit *hit, uint64_t caller);
void runtime_io_close(struct hit *hit);
