// The buffer that the kernel writes a perf event's records to.
#include "hostd/events/ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "hostd/arch/arch.h"

// The layouts follow from the sample_type in perf.c. Every record but a sample ends with this.
struct identity {
	uint32_t pid, tid;
	uint64_t time, event;
};

union body {
	struct {
		uint64_t address;
		struct identity identity;
		uint64_t abi, registers[6]; // of a call
	} sample;
	struct {
		uint64_t event, count;
	} lost;
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
	} birth;
	struct {
		uint32_t pid, tid;
		char text[16];
	} name;
	struct {
		uint32_t pid, tid;
		uint64_t begin, length, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX + sizeof(struct identity)];
	} mapping;
};

int ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t size = (pages + 1) * getpagesize();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM ? ENOMEM : errno;
	*ring = (struct ring){ memory, size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->header)
		munmap(take_ptr(ring->header), ring->size);
}

static void copy_out(const struct ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)ring->header + ring->header->data_offset;
	size_t start = position % ring->header->data_size;
	size_t first = MIN(size, ring->header->data_size - start);
	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static bool decode(const struct perf_event_header *header, const union body *body,
		   struct record *record)
{
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		record->kind = header->size < sizeof(*header) + sizeof(body->sample) ? RECORD_SAMPLE
										     : RECORD_CALL;
		record->address = body->sample.address;
		if (record->kind == RECORD_CALL)
			arch_sampled_arguments(body->sample.registers, record->args);
		return true;
	case PERF_RECORD_MMAP2:
		record->kind = RECORD_MAPPING;
		record->mapping = (struct mapping){
			.begin = body->mapping.begin,
			.end = body->mapping.begin + body->mapping.length,
			.offset = body->mapping.offset,
			.inode = body->mapping.inode,
			.path = xstrndup(body->mapping.path, PATH_MAX),
		};
		return true;
	case PERF_RECORD_COMM:
		record->kind = RECORD_NAME;
		record->tid = (pid_t)body->name.tid;
		snprintf(record->name, sizeof(record->name), "%.15s", body->name.text);
		return true;
	case PERF_RECORD_FORK:
		record->kind = RECORD_BIRTH;
		record->pid = (pid_t)body->birth.pid;
		record->tid = (pid_t)body->birth.tid;
		return true;
	case PERF_RECORD_LOST:
		record->kind = RECORD_LOST;
		record->lost = body->lost.count;
		return true;
	default:
		record->kind = RECORD_THROTTLED;
		return header->type == PERF_RECORD_THROTTLE;
	}
}

void ring_drain(struct ring *ring, void *owner, int index, struct records *ret)
{
	if (!ring->header)
		return;
	uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;
	for (uint64_t tail = ring->header->data_tail; tail < head; tail += header.size) {
		struct identity identity;
		union body body;
		copy_out(ring, tail, &header, sizeof(header));
		if (header.size < sizeof(header) + sizeof(identity))
			break;
		copy_out(ring, tail + sizeof(header), &body,
			 MIN(header.size - sizeof(header), sizeof(body)));
		copy_out(ring, tail + header.size - sizeof(identity), &identity, sizeof(identity));
		if (header.type == PERF_RECORD_SAMPLE)
			identity = body.sample.identity;
		struct record record = { .time = (int64_t)identity.time,
					 .pid = (pid_t)identity.pid,
					 .tid = (pid_t)identity.tid,
					 .event = identity.event,
					 .ring = index,
					 .owner = owner };
		if (decode(&header, &body, &record))
			array_push(ret->items, ret->count, record);
	}
	__atomic_store_n(&ring->header->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_records(const void *a, const void *b)
{
	return COMPARE(((const struct record *)a)->time, ((const struct record *)b)->time);
}

void records_sort(struct records *records)
{
	array_sort(records->items, records->count, sizeof(*records->items), compare_records);
}

void records_clear(struct records *records)
{
	array_each(record, records->items, records->count)
		if (record->kind == RECORD_MAPPING)
			free(record->mapping.path);
	free(records->items);
	*records = (struct records){ 0 };
}
