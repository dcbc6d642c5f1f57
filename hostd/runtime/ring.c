// A thread's ring, which takes single events with their strings and stacks to the agent.
#include <expsh/collector.h>

#include "hostd/runtime/runtime.h"

enum {
	STRING_BYTES = EXPSH_MAX_STRING + 1
};

static bool is_ring_empty(const struct thread_area *thread)
{
	return LOAD(thread->ring_tail) == thread->ring_head;
}

static size_t bytes_in_use(const struct thread_area *thread)
{
	return thread->ring_head - thread->ring_start;
}

struct ring_record *runtime_reserve(struct hit *hit, enum record_kind_in_ring kind, size_t extra)
{
	struct thread_area *thread = hit->thread;
	size_t used = bytes_in_use(thread);
	bool fits = used <= RING_BYTES - sizeof(struct ring_record) - extra - sizeof(uint64_t);
	if (!fits && !runtime_await_agent(hit, is_ring_empty))
		return NULL;
	// The agent reads ring_start only while the ring is not empty.
	if (!fits || is_ring_empty(thread)) {
		STORE(thread->ring_start, thread->ring_head);
		used = 0;
	}
	struct ring_record *record = (struct ring_record *)(thread->ring + (used & ~(size_t)7));
	record->size = sizeof(*record);
	record->kind = kind;
	record->user = runtime_user(hit);
	record->settings = hit->action->settings;
	for (size_t i = 0; i < COPIES; i++)
		STORE(record->copied[i], 0);
	return record;
}

void runtime_commit(struct hit *hit, struct ring_record *record)
{
	struct thread_area *thread = hit->thread;
	record->size = (record->size + 7) & ~7U;
	bool was_under_half = bytes_in_use(thread) < RING_BYTES / 2;
	STORE(thread->ring_head, thread->ring_head + record->size);
	if (was_under_half && bytes_in_use(thread) >= RING_BYTES / 2)
		runtime_ring_doorbell(hit->segment);
}

// Returns where the next copy goes. The size is checked, as the application could have changed it.
static uint8_t *end_of(const struct hit *hit, struct ring_record *record, size_t room)
{
	size_t offset = (uint8_t *)record - hit->thread->ring + record->size;
	return hit->thread->ring + (offset <= RING_BYTES - room ? offset : 0);
}

static void copy_bytes(struct hit *hit, struct ring_record *record, size_t index, uint64_t address,
		       size_t size)
{
	record->copied[index] =
		hit->read_memory(hit->tid, address, end_of(hit, record, size), size);
	record->size += record->copied[index];
}

// Copies a string with its NUL, if that is within the limit.
static void copy_string(struct hit *hit, struct ring_record *record, size_t index, uint64_t address,
			size_t limit)
{
	volatile uint8_t *text = end_of(hit, record, limit);
	size_t got = hit->read_memory(hit->tid, address, (uint8_t *)text, limit);
	size_t length = 0;
	while (length < got && text[length++])
		;
	record->copied[index] = length;
	record->size += length;
}

size_t runtime_room_for_stack(const struct hit *hit)
{
	return LONGEST_STACK_COPY + (hit->segment->python.interpreters ? PYTHON_COPY_BYTES : 0);
}

// The layout may have come since the record's room was reserved.
static void copy_python_frames(struct hit *hit, struct ring_record *record)
{
	size_t offset = (uint8_t *)record - hit->thread->ring + record->size;
	if (!LOAD(hit->segment->python.interpreters) || offset > RING_BYTES - PYTHON_COPY_BYTES)
		return;
	struct python_reader reader = { &hit->segment->python, hit->read_memory, hit->tid,
					&hit->thread->python };
	record->copied[COPY_PYTHON] = python_copy_frames(&reader, hit->thread->thread_pointer,
							 hit->thread->ring + offset);
	record->size += record->copied[COPY_PYTHON];
}

// A thread's control block lies just above its stack.
void runtime_copy_stack(struct hit *hit, struct ring_record *record)
{
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		STORE(record->registers[i], hit->frame->registers[i]);
	uint64_t sp = hit->frame->registers[ARCH_DWARF_SP];
	uint64_t size = hit->thread->thread_pointer - sp;
	copy_bytes(hit, record, COPY_STACK, sp,
		   size < LONGEST_STACK_COPY ? size : LONGEST_STACK_COPY);
	copy_python_frames(hit, record);
}

static void copy_memory(struct hit *hit, struct ring_record *record)
{
	const struct hook_settings *settings = runtime_settings(hit);
	bool wants_result = settings->copied_argument == EXPSH_RESULT;
	if (wants_result != hit->is_return)
		return;
	uint8_t index = wants_result ? VALUE_RESULT : (uint8_t)settings->copied_argument;
	uint64_t address = hit->thread->values[index];
	size_t length = settings->copied_length;
	if (!length)
		copy_string(hit, record, COPY_MEMORY, address, EXPSH_MAX_MEMORY);
	else if (length <= EXPSH_MAX_MEMORY)
		copy_bytes(hit, record, COPY_MEMORY, address, length);
}

static void add_copies(struct hit *hit, struct ring_record *record)
{
	const struct hook_settings *settings = runtime_settings(hit);
	for (size_t i = 0; i < EXPSH_STRINGS; i++) {
		int64_t address = i < EXPSH_KEY_STRING ? hit->thread->values[VALUE_ARG0 + i]
						       : record->keys[i - EXPSH_KEY_STRING];
		if (settings->strings & 1U << i)
			copy_string(hit, record, i, address, STRING_BYTES);
	}
	if (settings->copies)
		copy_memory(hit, record);
	if (settings->with_stack)
		runtime_copy_stack(hit, record);
}

static size_t room_for_copies(const struct hit *hit)
{
	const struct hook_settings *settings = runtime_settings(hit);
	size_t room = 0;
	if (settings->strings)
		room += (size_t)EXPSH_STRINGS * STRING_BYTES;
	if (settings->copies)
		room += EXPSH_MAX_MEMORY;
	if (settings->with_stack)
		room += runtime_room_for_stack(hit);
	return room;
}

void runtime_report(struct hit *hit, unsigned step, const int64_t *keys, unsigned count,
		    int64_t value)
{
	const int64_t *values = hit->thread->values;
	int64_t time = runtime_time(hit);
	struct ring_record *record = runtime_reserve(hit, hit->is_return ? RING_RETURN : RING_ENTRY,
						     room_for_copies(hit));
	if (!record)
		return;
	record->step = step;
	record->time = time;
	record->duration = values[VALUE_DURATION];
	record->result = values[VALUE_RESULT];
	record->value = value;
	record->function = hit->function;
	record->caller = values[VALUE_CALLER];
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		STORE(record->args[i], values[VALUE_ARG0 + i]);
	for (size_t i = 0; i < MOST_KEYS; i++)
		STORE(record->keys[i], i < count ? keys[i] : 0);
	if (hit->read_memory)
		add_copies(hit, record);
	runtime_commit(hit, record);
}
