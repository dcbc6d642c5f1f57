// The memory that one agent shares with one hooked process: a System V segment.
//
// The agent writes programs and reads results. Its tracer says which programs run at which
// addresses. The application can write here too, and may belong to another user. So no pointers are
// kept here, and whoever reads an offset or a size checks it.
//
// A page takes memory only once it is touched.
#pragma once

#include <expsh/collector.h>
#include <stdbool.h>

#include "hostd/arch/runtime.h"
#include "hostd/runtime/program.h"
#include "hostd/runtime/python.h"

#define SEGMENT_MAGIC UINT64_C(0x6765736873707865) // "expshseg"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define ADD(variable, amount) __atomic_add_fetch(&(variable), amount, __ATOMIC_ACQ_REL)
#define EXCHANGE(variable, value) __atomic_exchange_n(&(variable), value, __ATOMIC_ACQ_REL)

enum {
	MOST_SEGMENTS = 4, // in one process: one for each shell that hooks it
	MOST_USERS = 64,   // collectors and breakpoints that share a segment
	MOST_THREADS = 16384,
	POINT_BITS = 17,
	MOST_POINTS = 3 << (POINT_BITS - 2),
	LIST_WORDS = 1 << 20,
	HEAP_BYTES = 16 << 20,
	USUAL_THREADS = 1024,
	// The table by address has tiers. Each has four times the buckets of the one before, and
	// takes what that has no room for. Only a segment of the usual size has all of them.
	ADDRESS_BITS = 15,
	ADDRESS_TIERS = 3,
	ADDRESSES_A_BUCKET = 8,
	DESCRIPTORS = 4096, // higher ones share entries with lower ones
	CALL_BITS = 10,
	SUM_INDEX_BITS = 12,
	SUM_WORDS = 15 << 10,
	RING_BYTES = 160 << 10,
	LONGEST_STACK_COPY = 64 << 10,
	COUNTER_SCALE_BITS = 24,
	OWNER_ID_BITS = 0x3fffffff, // of a robust futex
};

// A private page that is wiped in a forked child, whose hooks thus do nothing.
struct control_page {
	struct segment *segments[MOST_SEGMENTS];
};

enum loss {
	LOSS_NESTED,	     // a signal handler hit a hook while its thread was in one
	LOSS_NO_THREAD,	     // there was no room for the thread
	LOSS_NO_ROOM,	     // the agent did not empty the thread's ring or sums in time
	LOSS_UNMATCHED,	     // an entry will have no return
	LOSS_DIVISION,	     // by zero; or an OP_READ that has failed
	LOSS_ADDRESSES_FULL, // OP_REMEMBER found no room
	LOSS_ROUNDS,	     // a program has repeated too often
	LOSS_FOREIGN_CALL,   // syscall(2) was given the number of a 32-bit call
	LOSSES
};

// Why a thread waits for the tracer.
enum {
	WAIT_AT_BREAKPOINT = 1,
	WAIT_AT_LIBRARIES = 2, // the loader has loaded or unloaded something
	WAIT_AT_EXEC = 4,      // the process is about to call exec
	WAIT_AT_SANDBOX = 8,   // it is about to forbid itself something that hooks need
};

// What the actions of one collector's hook share.
struct hook_settings {
	int64_t cost; // of a hit in nanoseconds, from timing one in every few hundred
	bool has_returns;
	bool counts_hits;
	bool keeps_caller;
	bool is_timed;	 // for a hook with a level
	bool is_trusted; // as EXPSH_TRUSTED
	// What a report carries:
	bool with_stack;
	bool copies;
	int8_t copied_argument; // -1 for the result
	uint16_t copied_length; // 0 for a string
	uint16_t strings;	// as in expsh_hook
};

enum action_kind {
	ACTION_ENTRY,
	ACTION_EXIT, // at a return instruction
	ACTION_LOOP, // at a jump back to the function's first instruction
	ACTION_RUN,  // runs its program, and has nothing to do with calls
	// For hooks with a level:
	ACTION_OPEN_CALL,
	ACTION_CLOSE_CALL,
	ACTION_OPEN_SYSTEM_CALL,
	ACTION_CLOSE_SYSTEM_CALL,
	ACTION_IO_ENTRY,
	ACTION_IO_EXIT,
	ACTION_IO_CLOSE, // before and after a function that closes or replaces descriptors
};

enum {
	LOOP_ALWAYS = 0xff, // in place of a branch's condition
	ALL_DESCRIPTORS = 0xfd,
	CLOSED_RESULT = 0xfe,
	NO_ARGUMENT = 0xff,
};

// How to read the arguments of a wrapper of a system call.
struct io_wrapper {
	uint16_t number;
	uint8_t kind;	   // an enum io_kind
	uint8_t subject;   // the argument with the descriptor or the path
	uint8_t directory; // the descriptor that an empty path stands for, or NO_ARGUMENT
	uint8_t offset;	   // the argument with a position in the file, or NO_ARGUMENT
	bool returns_int;  // and not a long
	bool tells_access; // sequential or random
};

// Something to do at a point. Like programs, it lies in the heap and never changes.
struct action {
	uint8_t kind;
	uint8_t user;
	// A loop's condition, a call's level, or the argument with the descriptor that is closed.
	uint16_t detail;
	bool is_for_all_threads;
	uint32_t serial; // the action is void unless this is still its user's
	// An offset in the heap. For the wrapper of any system call, a table of struct io_wrapper
	// is there.
	uint32_t program;
	uint32_t settings; // likewise
	uint64_t function; // the entry or the marker that the point belongs to
	struct io_wrapper wrapper;
	uint32_t closing; // the action that runs when the call that this one opens has ended
};

// An address at which the runtime is called. An entry is never removed: it only loses its list.
struct point {
	uint64_t address;
	uint32_t list; // an index in `lists`, where actions' offsets follow each other up to a 0
};

// A call whose return has yet to come.
struct pending_call {
	uint64_t sp; // 0 for a free entry
	uint64_t function;
	uint32_t settings;
	uint32_t user, serial;
	uint64_t caller;
	int64_t time;
	// For I/O:
	struct io_wrapper wrapper;
	uint64_t name;
	int64_t offset;
	int64_t args[ARCH_ARGUMENTS];
};

// The call of one level that a thread is in.
struct level_call {
	uint64_t sp;	  // 0 if there is none
	uint64_t caller;  // its return address; 0 for a system call
	uint32_t closing; // an action
	uint32_t serial;  // of the user
	// Up to when its time has been counted. The agent may move this on, to no later than twice
	// LONG_CALL before the present.
	int64_t time;
	int64_t began;
	int64_t args[ARCH_ARGUMENTS];
	struct runtime_frame entry; // only for a timed hook with stacks
};

#define LONG_CALL INT64_C(1000000) // nanoseconds

struct totals {
	int64_t count, sum;
	int64_t hits; // for I/O: the calls that were not also reported singly
	int64_t bytes;
	int64_t min, max;
};

// One thread's totals for one set of keys. The thread only adds to them, and the agent passes on
// what has been added since it last looked.
struct sum {
	uint64_t tag; // from sum_tag
	uint64_t function, caller;
	struct totals totals;
	struct totals taken;
	int64_t keys[];
};

enum {
	STEP_OF_HITS = 0xffff,	  // a sum that has only hits
	STEP_OF_RETURNS = 0xfffe, // the same, at a return
};

static inline uint64_t sum_tag(uint32_t settings, unsigned user, unsigned step, unsigned keys)
{
	return (uint64_t)settings << 32 | (step & 0xffff) << 16 | user << 8 | keys;
}

struct sum_table {
	uint32_t used;			     // words
	uint16_t index[1 << SUM_INDEX_BITS]; // a sum's first word plus 1, or 0
	uint64_t words[SUM_WORDS];
};

enum record_kind_in_ring {
	RING_ENTRY,
	RING_RETURN,
	RING_IO_CALL,
	RING_NAME,
};

enum {
	COPY_MEMORY = EXPSH_STRINGS, // after the strings
	COPY_STACK,
	COPY_PYTHON,
	COPIES
};

// A record in a thread's ring. The bytes of its copies follow it, one after another.
struct ring_record {
	uint32_t size;
	uint8_t kind;
	uint8_t user;
	uint16_t step;
	uint32_t settings;
	uint32_t copied[COPIES];
	int64_t time, duration, result, value;
	uint64_t function, caller;
	int64_t args[ARCH_ARGUMENTS];
	int64_t keys[MOST_KEYS];
	uint64_t registers[ARCH_DWARF_REGISTERS]; // only with a stack
};

// What a thread last found a descriptor to be.
struct descriptor {
	int32_t fd;
	uint32_t stamp; // the name is valid while this is the descriptor's
	uint64_t name;
	int64_t next_offset; // where the last call ended
};

// One thread's own part. Only that thread writes here, unless a comment says otherwise.
struct thread_area {
	int32_t tid;
	uint64_t hits, next_timed_hit;
	uint64_t busy;	     // the address of its frame while the thread is in a hook
	uint64_t exceptions; // by the agent: a bit for each user that does not treat it as most
			     // threads
	uint64_t thread_pointer;
	bool may_read_counter;
	bool is_calling;  // its hook has called a function of the application's
	bool is_dropping; // the agent has let it wait in vain, and has yet to catch up
	uint32_t turned_away;
	uint32_t wakes;	     // a futex, to which the agent adds when it has made room
	uint32_t is_waiting; // for that
	uint32_t stop;	     // a futex with WAIT_AT_ bits, which the tracer clears
	uint32_t stop_count;
	struct runtime_frame stopped_at;
	uint64_t loop_function, loop_sp; // the thread is about to jump back to this entry
	uint64_t random;
	uint64_t clock_ticks; // the processor's counter when the clock was last read
	int64_t clock_time, last_time;
	int64_t values[VALUES];
	int32_t numbers[MOST_USERS]; // by the agent: its number in each user's experiment
	int32_t open_counts[MOST_USERS];
	int64_t arrivals[MOST_USERS]; // its last result of OP_COUNT_ARRIVAL
	int64_t waited[MOST_USERS];   // nanoseconds; the agent takes them
	// By the agent: a system call that the thread was in before its wrapper was hooked. Its
	// `sp` is the thread's within that call.
	struct pending_call earlier_call;

	// The ring is filled from its start whenever it is found empty.
	uint64_t ring_start, ring_head;
	uint64_t ring_tail; // by the agent
	uint32_t table;	    // the one in use; the agent empties the other
	struct python_memo python;
	struct sum_table tables[2];
	struct level_call open_calls[MOST_USERS][EXPSH_LEVELS];
	struct pending_call calls[1 << CALL_BITS];
	struct descriptor descriptors[DESCRIPTORS];
	_Alignas(8) uint8_t ring[RING_BYTES];
} __attribute__((aligned(4096)));

struct segment_identity {
	uint64_t magic;
	uint64_t version;
	uint64_t start; // of the process; a forked child has its parent's segments mapped too
	int32_t pid;
	uint32_t thread_count;
};

struct address_bucket {
	uint64_t keys[ADDRESSES_A_BUCKET];
	int64_t values[ADDRESSES_A_BUCKET];
};

struct segment {
	struct segment_identity identity;
	// A robust futex with the id of one of the agent's threads. The kernel clears the id when
	// that thread dies, and hooks then do nothing.
	uint32_t owner;
	uint32_t doorbell; // a futex, to which threads add when they need the agent
	uint64_t address;  // at which the process has the segment

	// All from here on is wiped for a new owner.
	_Alignas(4096) uint32_t is_silenced; // the process has entered a sandbox
	int32_t tid_offset;		     // in a thread's control block; 0 until it is known
	uint64_t clock;			     // the address of the vDSO's clock_gettime, or 0
	uint64_t counter_scale;	 // nanoseconds for 1 << COUNTER_SCALE_BITS ticks; 0 if it is not to
				 // be used
	uint64_t errno_location; // the address of that function
	uint64_t call_state;	 // from runtime_find_call_state
	uint64_t chosen;	 // a bit for each user that wants most threads
	uint32_t name_epoch;	 // grows every second, so that names are looked up anew
	uint32_t serials[MOST_USERS];
	struct python_layout python;

	_Alignas(64) uint32_t stops_seen; // all WAIT_AT_ bits that threads have asked for
	uint32_t wants_sweep;		  // a thread waits for the area of one that has ended
	uint32_t sweeps;  // a futex, to which the agent adds when it has freed those
	uint32_t is_full; // that has freed none, so waiting is of no use
	int32_t singles_left[MOST_USERS];
	int64_t losses[MOST_USERS][LOSSES];
	uint32_t last_serial, heap_used, lists_used, points_used, threads_used;
	uint32_t closes[DESCRIPTORS];
	int32_t owners[MOST_THREADS];  // the tid that has claimed each area, or 0
	uint16_t likely_area[1 << 16]; // by the low bits of a tid
	struct point points[1 << POINT_BITS];
	uint32_t point_order[MOST_POINTS]; // the indexes of the points that are in use
	uint32_t lists[LIST_WORDS];
	// For each bucket of the first tier: how many addresses belong to it, in any tier, and the
	// last tier that has ever taken one of them.
	uint8_t address_counts[1 << ADDRESS_BITS];
	uint8_t address_depths[1 << ADDRESS_BITS];
	_Alignas(64) uint8_t heap[HEAP_BYTES + 64]; // an item at any offset lies within
	struct thread_area threads[];		    // the table by address follows them
};

static inline unsigned segment_address_tiers(uint32_t thread_count)
{
	return thread_count < USUAL_THREADS ? 1 : ADDRESS_TIERS;
}

// Returns the offset in the segment at which a tier of the table by address begins.
static inline size_t segment_tier_offset(uint32_t thread_count, unsigned tier)
{
	size_t offset = sizeof(struct segment) + thread_count * sizeof(struct thread_area);
	for (unsigned i = 0; i < tier; i++)
		offset += sizeof(struct address_bucket) << (ADDRESS_BITS + 2 * i);
	return offset;
}

static inline size_t segment_size(uint32_t thread_count)
{
	return segment_tier_offset(thread_count, segment_address_tiers(thread_count));
}

static inline bool segment_has_owner(uint32_t owner)
{
	return owner & OWNER_ID_BITS;
}

static inline void *segment_heap(struct segment *segment, uint32_t offset)
{
	return segment->heap + (offset & (HEAP_BYTES - sizeof(uint64_t)));
}

// Returns a number of that many bits, to which all bits of the value contribute.
static inline size_t spread(uint64_t value, int bits)
{
	return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
