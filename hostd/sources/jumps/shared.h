// The agent's side of a segment: owning it, and dividing it among its users.
#pragma once

#include <pthread.h>

#include "hostd/runtime/runtime.h"
#include "hostd/sources/source.h"

// A ring's record, checked and copied out.
struct taken_record {
	pid_t tid;
	const struct ring_record *record;
	ProtobufCBinaryData copies[COPIES];
	int64_t time; // on the agent's clock
};

// What has been added to a sum since the agent last looked.
struct taken_sum {
	pid_t tid;
	uint32_t settings;
	unsigned step;
	uint64_t function, caller;
	int64_t keys[MOST_KEYS];
	unsigned key_count;
	struct totals totals;
	int64_t time;	// within the span that it covers
	int64_t waited; // how long the thread has waited for room meanwhile
};

// A collector or a breakpoint that has actions in a segment.
struct segment_user {
	struct shared *shared;
	unsigned index;
	uint32_t serial;
	uint32_t first_offset; // in the heap; results with lower ones are those of an earlier user
	bool wants_most_threads;
	bool uses_addresses;
	// These are NULL for a user without results.
	struct source *source;
	void (*on_record)(struct source *source, const struct taken_record *taken);
	void (*on_sum)(struct source *source, const struct taken_sum *taken);
};

// What the agent remembers of one thread's area.
struct area_watch {
	uint32_t stop_count;
	int64_t stopped_since;
	uint64_t busy;
	uint64_t hits;
	uint32_t turned_away;
	int64_t busy_since;
	bool has_ended; // before its results were last taken
};

struct shared {
	struct segment *segment;
	uint32_t thread_count;
	int id;		// -1 if only the agent has the segment
	uint32_t lease; // tells this use of the segment from earlier ones
	pid_t pid;
	int64_t clock_offset; // added to the process's times, it gives the agent's
	struct segment_user *users[MOST_USERS];
	const struct segment_user *variables[VALUES]; // who has each of the threads' variables
	size_t references;

	pthread_t keeper; // holds the segment's lock, and waits for its doorbell
	int bell;	  // an eventfd of the agent's loop
	_Atomic bool is_rung, is_closing;

	struct area_watch *watches;
	int64_t drained_at, epoch_began;
	int64_t next_reminder; // of the tracer, for threads that wait for it
	bool is_draining;
	struct shared *next;
};

// shared.c
// Takes a segment that the process has from an agent that is gone, or else makes one.
struct error *shared_open(const struct process *process, struct shared **ret);
// Tells the hooks how to find Python's frames, or that there are none.
void shared_describe_python(struct shared *shared, struct space *space);
// Makes one that no process shares, for programs that the agent runs itself.
struct error *shared_open_private(const struct process *process, struct shared **ret);
void shared_close(struct shared *shared);

// users.c
// Fills in the user, of which only the last three fields are taken. It begins with no thread.
struct error *shared_add_user(struct shared *shared, struct segment_user *user);
// Voids its actions, and takes its last results. Does nothing for a user that was not added.
void shared_remove_user(struct segment_user *user);
// Empties its part of the table by address, and its variables and open calls in all threads.
void shared_reset_user(struct segment_user *user);
// Says whether the user wants threads that it has said nothing of.
void shared_choose_most(struct segment_user *user, bool on);
// `number` is the thread's in the user's experiment, or -1 if no program needs it.
void shared_choose_thread(struct segment_user *user, pid_t tid, bool on, int32_t number);
// Copies something into the heap, for good.
struct error *shared_store(struct shared *shared, const void *bytes, size_t size, uint32_t *ret);
// The same for an action, to which it adds the user.
struct error *shared_store_action(const struct segment_user *user, struct action action,
				  uint32_t *ret);
// Gives the user one of each thread's variables, which is 0.
struct error *shared_add_variable(const struct segment_user *user, uint8_t *ret);
size_t shared_areas_in_use(const struct shared *shared);

// drain.c
// Hands the results of all threads to their users. With `sweeps`, it also frees the areas of
// threads that have ended.
void shared_drain(struct shared *shared, bool sweeps);
void shared_drain_ring(struct shared *shared, struct thread_area *area, pid_t tid);
// Returns how many calls of the user have had an entry and no return yet.
int64_t shared_count_open_calls(const struct segment_user *user);
