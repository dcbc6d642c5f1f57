// A ring on each CPU, shared by all processes on the host that are sampled in the same way.
#include "hostd/kernel/cpu_rings.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
	MOST_OVERLAP = 8
};

struct cpu_ring {
	int cpu;
	int owner; // the event that owns the ring
	struct ring ring;
};

struct connected_event {
	uint64_t id;
	struct ring_reader *reader;
	UT_hash_handle hh;
};

struct cpu_rings {
	struct sampling how;
	struct cpu_ring *items;
	size_t count;
	struct ring_reader *readers;
	struct connected_event *events;
	// How many times faster the rings fill than one event a CPU would fill them. Two
	// experiments may sample one process, and before Linux 5.13 a child process also inherits
	// the events of each ancestor.
	int overlap;
	int64_t drained_at;
	struct cpu_rings **all, *next;
};

struct ring_reader {
	struct cpu_rings *rings;
	int64_t period;
	struct records kept;
	struct ring_reader *prev, *next;
};

static void free_rings(struct cpu_rings *rings)
{
	array_each(item, rings->items, rings->count) {
		ring_unmap(&item->ring);
		close(item->owner);
	}
	free(rings->items);
	free(rings);
}

// Returns 0 or an errno.
static int map_rings(struct cpu_rings *rings)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	for (int cpu = 0; cpu < cpus; cpu++) {
		int owner = perf_open_ring_owner(cpu);
		if (owner < 0 && errno == ENODEV) // offline
			continue;
		if (owner < 0)
			return errno;
		struct cpu_ring *item =
			array_push(rings->items, rings->count, { .cpu = cpu, .owner = owner });
		int code = ring_map_samples(&item->ring, owner, &rings->how, cpus);
		if (code)
			return code;
	}
	return 0;
}

static struct cpu_rings *open_rings(struct cpu_rings **all, const struct sampling *how)
{
	struct cpu_rings *rings = NEW(struct cpu_rings, .how = *how, .overlap = 1, .all = all);
	int code = map_rings(rings);
	if (code) {
		free_rings(rings);
		errno = code;
		return NULL;
	}
	LL_APPEND(*all, rings);
	return rings;
}

static bool have_same_records(const struct sampling *a, const struct sampling *b)
{
	return a->stacks == b->stacks && a->kernel == b->kernel && a->chain == b->chain &&
	       a->switches == b->switches;
}

// Rings that were sized for another period serve only if there is no memory for new ones.
static struct cpu_rings *find_or_open(struct cpu_rings **all, const struct sampling *how)
{
	struct cpu_rings *of_other_period = NULL;
	for (struct cpu_rings *rings = *all; rings; rings = rings->next) {
		if (!have_same_records(&rings->how, how))
			continue;
		if (rings->how.period == how->period)
			return rings;
		of_other_period = rings;
	}
	struct cpu_rings *opened = open_rings(all, how);
	return opened ? opened : of_other_period;
}

struct ring_reader *cpu_rings_join(struct cpu_rings **all, const struct sampling *how)
{
	struct cpu_rings *rings = find_or_open(all, how);
	if (!rings)
		return NULL;
	struct ring_reader *reader = NEW(struct ring_reader, .rings = rings, .period = how->period);
	DL_APPEND(rings->readers, reader);
	return reader;
}

void cpu_rings_leave(struct ring_reader *reader)
{
	struct cpu_rings *rings = reader->rings;
	hash_each(event, rings->events) {
		if (event->reader == reader) {
			HASH_DEL(rings->events, event);
			free(event);
		}
	}
	DL_DELETE(rings->readers, reader);
	records_clear(&reader->kept);
	free(reader);
	if (rings->readers)
		return;
	LL_DELETE(*rings->all, rings);
	free_rings(rings);
}

size_t cpu_rings_count(const struct ring_reader *reader)
{
	return reader->rings->count;
}

int cpu_rings_cpu(const struct ring_reader *reader, size_t index)
{
	return reader->rings->items[index].cpu;
}

int cpu_rings_connect(struct ring_reader *reader, size_t index, int event)
{
	struct cpu_rings *rings = reader->rings;
	uint64_t id;
	if (ioctl(event, PERF_EVENT_IOC_ID, &id) ||
	    ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, rings->items[index].owner))
		return errno;
	struct connected_event *connected = NEW(struct connected_event, .id = id, .reader = reader);
	HASH_ADD(hh, rings->events, id, sizeof(id), connected);
	return 0;
}

int64_t cpu_rings_fill_time(const struct ring_reader *reader)
{
	const struct cpu_rings *rings = reader->rings;
	int64_t least = NEVER;
	array_each(item, rings->items, rings->count)
		least = MIN(least, ring_lasts(&item->ring, reader->period));
	return least / rings->overlap;
}

static void keep(struct ring_reader *reader, const struct record *record)
{
	array_push(reader->kept.items, reader->kept.count, *record);
}

// The kernel does not say whose records it lost. One reader gets the count, so that the total is
// right, and the others learn that there was a loss.
static void share_loss(struct cpu_rings *rings, const struct ring_reader *counter,
		       const struct record *loss)
{
	for (struct ring_reader *reader = rings->readers; reader; reader = reader->next) {
		struct record share = *loss;
		if (reader != counter)
			share.lost = 0;
		keep(reader, &share);
	}
}

static void hand_out(struct cpu_rings *rings, struct record *record)
{
	struct connected_event *event;
	HASH_FIND(hh, rings->events, &record->event, sizeof(record->event), event);
	if (record->kind == RECORD_LOST)
		share_loss(rings, event ? event->reader : rings->readers, record);
	else if (event)
		keep(event->reader, record);
	else
		record_clear(record); // its reader has left
}

static void measure_overlap(const struct ring_reader *reader)
{
	struct cpu_rings *rings = reader->rings;
	int64_t now = clock_now();
	int64_t elapsed = now - rings->drained_at;
	rings->drained_at = now;
	bool is_any_filling = false;
	array_each(item, rings->items, rings->count)
		is_any_filling |= ring_is_over_half_full(&item->ring);
	if (is_any_filling && elapsed < cpu_rings_fill_time(reader) / 2)
		rings->overlap = MIN(2 * rings->overlap, MOST_OVERLAP);
}

void cpu_rings_drain(struct ring_reader *reader, void *owner, struct records *ret)
{
	struct cpu_rings *rings = reader->rings;
	measure_overlap(reader);
	struct records fresh = { 0 };
	for (size_t i = 0; i < rings->count; i++)
		ring_drain(&rings->items[i].ring, NULL, (int)i, &fresh);
	array_each(record, fresh.items, fresh.count)
		hand_out(rings, record);
	free(fresh.items);

	array_each(record, reader->kept.items, reader->kept.count) {
		record->owner = owner;
		array_push(ret->items, ret->count, *record);
	}
	free(reader->kept.items);
	reader->kept = (struct records){ 0 };
}
