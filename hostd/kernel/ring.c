// The buffer that the kernel writes a perf event's records to.
#include "hostd/kernel/ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "hostd/arch/arch.h"
#include "hostd/kernel/task.h"

// How long the agent may be kept from the CPU before a ring overflows, if memory allows.
#define SAMPLES_TIME (2 * SECOND)
#define STACKS_TIME (250 * MILLISECOND)

enum {
	PLAIN_SAMPLE_SIZE = 40,
	// A call adds the ABI, the registers, and one word of the stack with a size before and
	// after it.
	LARGEST_CALL = PLAIN_SAMPLE_SIZE + (1 + ARCH_UNWIND_REGISTER_COUNT + 3) * sizeof(uint64_t),
	SPARE_SAMPLES = 8,
	FEWEST_STACKS = 4,
	SMALLEST_WANTED = 64 << 10, // bursts of births and mappings need room too
	ROOTS_BUDGET = 64 << 20,    // for the rings of one kind of sample
	USERS_BUDGET = 4 << 20,	    // half of the locked memory that a user commonly has
};

// The layouts follow from the sample_type in perf.c. Every record but a sample ends with this.
struct identity {
	uint32_t pid, tid;
	uint64_t time, event;
};

union body {
	struct {
		uint64_t address;
		struct identity identity;
		// Only a call has these.
		uint64_t abi, registers[ARCH_ENTRY_REGISTER_COUNT], stack_size, stack_top;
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

size_t ring_memory_limit(void)
{
	struct rlimit own;
	if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &own) || own.rlim_cur == RLIM_INFINITY)
		return SIZE_MAX;
	size_t per_cpu = (size_t)sysctl_number("kernel/perf_event_mlock_kb", 0) << 10;
	return per_cpu * sysconf(_SC_NPROCESSORS_ONLN) + own.rlim_cur;
}

int ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t size = (pages + 1) * getpagesize();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM ? ENOMEM : errno;
	*ring = (struct ring){ .header = memory, .size = size };
	return 0;
}

static size_t sample_size(bool has_stacks)
{
	return has_stacks ? PERF_STACK_SAMPLE_SIZE : PLAIN_SAMPLE_SIZE;
}

int ring_map_samples(struct ring *ring, int fd, const struct sampling *how, size_t rings)
{
	size_t page = getpagesize();
	size_t least = how->stacks ? FEWEST_STACKS * PERF_STACK_SAMPLE_SIZE / page : 1;
	int64_t time = how->stacks ? STACKS_TIME : SAMPLES_TIME;
	size_t wanted = (size_t)(time / how->period + SPARE_SAMPLES) * sample_size(how->stacks);
	size_t budget = (geteuid() ? USERS_BUDGET : ROOTS_BUDGET) / rings;
	size_t pages = least;
	while (pages * page < MAX(wanted, SMALLEST_WANTED) && 2 * pages * page <= budget)
		pages *= 2;
	int code = ENOMEM;
	for (; code == ENOMEM && pages >= least; pages /= 2)
		code = ring_map(ring, fd, pages);
	ring->has_stacks = how->stacks;
	ring->has_chain = how->kernel || how->chain;
	return code;
}

int64_t ring_lasts(const struct ring *ring, int64_t period)
{
	if (!ring->header)
		return NEVER;
	return (int64_t)(ring->header->data_size / sample_size(ring->has_stacks)) * period;
}

bool ring_is_over_half_full(const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_RELAXED);
	return head - ring->header->data_tail > ring->header->data_size / 2;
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

// Reads a word, and moves *position past it.
static uint64_t take_word(const struct ring *ring, uint64_t *position)
{
	uint64_t word;
	copy_out(ring, *position, &word, sizeof(word));
	*position += sizeof(word);
	return word;
}

static void take_chain(const struct ring *ring, uint64_t *position, Wire__Snapshot *snapshot)
{
	uint64_t count = take_word(ring, position);
	uint64_t section = PERF_CONTEXT_KERNEL;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t address = take_word(ring, position);
		if (address >= PERF_CONTEXT_MAX)
			section = address;
		else if (section == PERF_CONTEXT_USER)
			array_push(snapshot->chain, snapshot->n_chain, address);
		else
			array_push(snapshot->kernel, snapshot->n_kernel, address);
	}
}

// Decodes the rest of a sample: the kernel's call chain, the registers and the stack.
static Wire__Snapshot *decode_snapshot(const struct ring *ring, uint64_t position, pid_t tid)
{
	Wire__Snapshot *snapshot = NEW_BODY(Snapshot, snapshot, .tid = tid);
	if (ring->has_chain)
		take_chain(ring, &position, snapshot);
	if (take_word(ring, &position) != PERF_SAMPLE_REGS_ABI_64)
		return snapshot;

	uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT];
	copy_out(ring, position, sampled, sizeof(sampled));
	position += sizeof(sampled);
	snapshot->flags = arch_sampled_flags(sampled);
	snapshot->n_registers = ARCH_DWARF_REGISTERS;
	snapshot->registers = xcalloc(ARCH_DWARF_REGISTERS, sizeof(*sampled));
	arch_sampled_registers(sampled, snapshot->registers);

	if (!ring->has_stacks)
		return snapshot;

	// The room for the stack is followed by the number of its bytes that are filled.
	uint64_t room = take_word(ring, &position);
	uint64_t end = position + room;
	if (room)
		snapshot->stack.len = take_word(ring, &end);
	snapshot->stack.data = xrealloc(NULL, snapshot->stack.len + 1);
	copy_out(ring, position, snapshot->stack.data, snapshot->stack.len);
	return snapshot;
}

// Returns false for a type of record that is of no use.
static bool decode(const struct perf_event_header *header, const union body *body,
		   struct record *record)
{
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		record->address = body->sample.address;
		if (record->kind == RECORD_CALL &&
		    header->size >= sizeof(*header) + sizeof(body->sample)) {
			arch_sampled_arguments(body->sample.registers, record->args);
			record->caller = arch_sampled_return_address(body->sample.registers,
								     body->sample.stack_top);
		}
		return true;
	case PERF_RECORD_SWITCH:
		record->kind = RECORD_SWITCH;
		record->flags = header->misc;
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
	case PERF_RECORD_THROTTLE:
		record->kind = RECORD_THROTTLED;
		return true;
	default:
		return false;
	}
}

void ring_drain(struct ring *ring, void *owner, int index, struct records *ret)
{
	if (!ring->header)
		return;
	uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
	// The kernel tells of a loss only with the next record that fits, which may never come.
	if (ring->has_calls &&
	    head - ring->header->data_tail > ring->header->data_size - LARGEST_CALL)
		array_push(ret->items, ret->count, { .kind = RECORD_LOST, .owner = owner });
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
		struct record record = { .kind = ring->has_calls ? RECORD_CALL : RECORD_SAMPLE,
					 .time = (int64_t)identity.time,
					 .pid = (pid_t)identity.pid,
					 .tid = (pid_t)identity.tid,
					 .event = identity.event,
					 .ring = index,
					 .owner = owner };
		uint64_t rest = tail + PLAIN_SAMPLE_SIZE;
		if (header.type == PERF_RECORD_SAMPLE && ring->has_period)
			record.period = take_word(ring, &rest);
		if (header.type == PERF_RECORD_SAMPLE && (ring->has_stacks || ring->has_registers))
			record.snapshot = decode_snapshot(ring, rest, record.tid);
		if (decode(&header, &body, &record))
			array_push(ret->items, ret->count, record);
	}
	__atomic_store_n(&ring->header->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_records(const void *a, const void *b)
{
	return COMPARE(((const struct record *)a)->time, ((const struct record *)b)->time);
}

// Checks the order first, since records that come from a single ring need no sorting.
void records_sort(struct records *records)
{
	size_t sorted = 1;
	while (sorted < records->count &&
	       records->items[sorted - 1].time <= records->items[sorted].time)
		sorted++;
	if (sorted < records->count)
		array_sort(records->items, records->count, sizeof(*records->items),
			   compare_records);
}

void record_clear(struct record *record)
{
	if (record->kind == RECORD_MAPPING)
		free(record->mapping.path);
	message_free(record->snapshot);
}

void records_clear(struct records *records)
{
	array_each(record, records->items, records->count)
		record_clear(record);
	free(records->items);
	*records = (struct records){ 0 };
}
