// The buffer that the kernel writes a perf event's records to, and those records, decoded.
#pragma once

#include "hostd/kernel/maps.h"
#include "hostd/kernel/perf.h"
#include "protocol/frame.h"

struct ring {
	struct perf_event_mmap_page *header; // NULL if there is no ring
	size_t size;
	bool has_stacks, has_chain;
	bool has_registers; // even without stacks
	bool has_period;
	bool has_calls; // the samples are hits of a hook
};

enum record_kind {
	RECORD_SAMPLE,
	RECORD_CALL,
	RECORD_MAPPING,
	RECORD_NAME,
	RECORD_BIRTH,
	RECORD_SWITCH,
	RECORD_LOST,
	RECORD_THROTTLED,
};

struct record {
	enum record_kind kind;
	int64_t time;
	pid_t pid, tid;
	uint64_t event; // the id of the event that was opened, even in an inherited copy's records
	int ring;	// the index given to ring_drain
	void *owner;	// as given to ring_drain
	Wire__Snapshot *snapshot;
	uint64_t period; // of a sample, if its ring has those
	union {
		uint64_t address;
		uint64_t lost;
		struct {
			int64_t args[6];
			uint64_t caller;
		};
		uint16_t flags; // of a switch
		char name[16];
		struct mapping mapping;
	};
};

struct records {
	struct record *items;
	size_t count;
};

// Returns how many bytes of rings this process may map: the user's allowance for each CPU, which
// all of the user's processes share, and its own limit of locked memory. SIZE_MAX means no limit.
size_t ring_memory_limit(void);
// Pages must be a power of two. The ring keeps the event alive, so its descriptor may be closed.
// Returns 0, or an errno: ENOMEM when over the limit of locked memory.
int ring_map(struct ring *ring, int fd, size_t pages);
// Maps a ring for samples, as large as the budget for that many rings and the kernel allow.
int ring_map_samples(struct ring *ring, int fd, const struct sampling *how, size_t rings);
// Returns the shortest time in which samples can fill the ring.
int64_t ring_lasts(const struct ring *ring, int64_t period);
bool ring_is_over_half_full(const struct ring *ring);
void ring_drain(struct ring *ring, void *owner, int index, struct records *ret);
void ring_unmap(struct ring *ring);

void record_clear(struct record *record);
// Sorts by time.
void records_sort(struct records *records);
void records_clear(struct records *records);
