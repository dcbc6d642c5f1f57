// Maps arenas, the control page and the segment into a process.
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "hostd/control/jumps/checks.h"
#include "hostd/control/jumps/code.h"
#include "hostd/kernel/task.h"

// How much is left free above the start of the heap, which grows upwards.
#define HEAP_ROOM (UINT64_C(1) << 40)
#define LEAST_STACK_ROOM (UINT64_C(128) << 20)

enum {
	LOWEST_ADDRESS = ARENA_BYTES
};

void mappings_read_arenas(struct hooked_code *code)
{
	array_each(mapping, code->maps.items, code->maps.count) {
		if (mapping->inode || !mapping->is_executable || mapping->is_writable)
			continue;
		for (uint64_t address = arena_of(mapping->begin + ARENA_BYTES - 1);
		     address + ARENA_CODE_BYTES <= mapping->end; address += ARENA_BYTES) {
			struct arena arena;
			if (arena_read(code->tid, address, &arena))
				array_push(code->arenas, code->arena_count, arena);
		}
	}
	if (code->arena_count)
		pread(code->memory, &code->control, sizeof(code->control),
		      (off_t)code->arenas->control);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

// Returns the address in a gap that is nearest to `near`, or 0 if the gap has no room.
static uint64_t place_in_gap(uint64_t begin, uint64_t end, uint64_t near)
{
	uint64_t lowest = arena_of(MAX(begin, LOWEST_ADDRESS) + ARENA_BYTES - 1);
	uint64_t beyond = arena_of(end);
	if (lowest >= beyond)
		return 0;
	return near < begin ? lowest : beyond - ARENA_BYTES;
}

// The main thread's stack may grow to its limit, which may itself be raised by as much as the
// kernel leaves free.
static uint64_t stack_room(pid_t pid)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	prlimit(pid, RLIMIT_STACK, NULL, &limit);
	return MIN(limit.rlim_cur, HEAP_ROOM) + LEAST_STACK_ROOM;
}

// Leaves the heap and the main thread's stack room to grow. Returns 0 if nothing is within reach.
static uint64_t choose_address(const struct hooked_code *code, uint64_t near)
{
	struct task_stat stat;
	uint64_t heap = task_stat(code->target->pid, code->tid, &stat) ? stat.heap_start : 0;
	uint64_t best = 0;
	uint64_t gap_begin = 0;
	array_each(mapping, code->maps.items, code->maps.count) {
		uint64_t gap_end = mapping->begin;
		if (!strcmp(mapping->path, "[stack]"))
			gap_end = MIN(gap_end, mapping->end - stack_room(code->target->pid));
		uint64_t address = place_in_gap(gap_begin, gap_end, near);
		gap_begin = mapping->end;
		bool is_above_heap = address + ARENA_BYTES > heap && address < heap + HEAP_ROOM;
		if (!address || is_above_heap)
			continue;
		if (!best || distance(address, near) < distance(best, near))
			best = address;
	}
	return distance(best, near) < ARCH_JUMP_REACH ? best : 0;
}

// The first calls need a stub in the application's own code, after the end of a segment.
static struct error *begin_injection(struct hooked_code *code)
{
	if (code->injection.tracee)
		return NULL;
	uint64_t address = code->arena_count ? code->arenas->address + ARENA_STUB_AT : 0;
	array_each(each, code->request->slack, code->request->n_slack)
		if (!address &&
		    maps_has_code(&code->maps, (*each)->address, (*each)->inode, (*each)->offset))
			address = (*each)->address;
	if (!address)
		return error_new("none of its files has room after its code");
	return injection_begin(code->target, code->memory, address, &code->injection);
}

// Before Linux 4.17 the address is only a hint, but nothing is replaced there either.
static struct error *map_at(struct hooked_code *code, uint64_t address, size_t size, int protection)
{
	const uint64_t arguments[ARCH_ARGUMENTS] = { address, size, protection, MAPPING_FLAGS,
						     UINT64_MAX };
	long result = injection_call(&code->injection, SYS_mmap, arguments);
	if ((uint64_t)result == address)
		return NULL;
	return error_os(result < 0 ? (int)-result : EEXIST,
			"no memory can be mapped near its code");
}

static struct error *advise(struct hooked_code *code, uint64_t address, size_t size, int advice)
{
	const uint64_t arguments[ARCH_ARGUMENTS] = { address, size, advice };
	long result = injection_call(&code->injection, SYS_madvise, arguments);
	return result ? error_os((int)-result, "madvise is refused") : NULL;
}

static struct error *write_memory(const struct hooked_code *code, uint64_t address,
				  const void *bytes, size_t size)
{
	if (pwrite(code->memory, bytes, size, (off_t)address) != (ssize_t)size)
		return error_os(errno, "its memory cannot be written to");
	return NULL;
}

// The header comes last: until then, nobody takes the memory for an arena.
static struct error *add_arena(struct hooked_code *code, uint64_t near)
{
	// An arena or the segment may have been added since the mappings were read.
	maps_clear(&code->maps);
	code->maps = (struct maps){ 0 };
	TRY(maps_read_all(code->target->pid, &code->maps));
	uint64_t address = choose_address(code, near);
	if (!address)
		return error_new("no addresses are free near its code");
	TRY(begin_injection(code));
	TRY(map_at(code, address, ARENA_CODE_BYTES, PROT_READ | PROT_EXEC));
	uint64_t control = code->arena_count ? code->arenas->control : address + ARENA_CODE_BYTES;
	if (!code->arena_count) {
		TRY(map_at(code, control, ARENA_BYTES - ARENA_CODE_BYTES, PROT_READ | PROT_WRITE));
		TRY(advise(code, control, ARENA_BYTES - ARENA_CODE_BYTES, MADV_WIPEONFORK));
	}
	TRY(write_memory(code, address, runtime_image, runtime_image_size()));
	struct runtime_header header = *runtime_image_header();
	header.magic = ARENA_MAGIC;
	header.version = runtime_image_version();
	header.control = control;
	header.call_state = runtime_find_call_state();
	TRY(write_memory(code, address, &header, sizeof(header)));
	array_push(code->arenas, code->arena_count,
		   { .address = address, .control = control, .used = ARENA_TRAMPOLINES_AT });
	return NULL;
}

struct error *mappings_find_room(struct hooked_code *code, uint64_t near, struct arena **ret)
{
	size_t most_used = ARENA_CODE_BYTES - TRAMPOLINE_BYTES - 2 * sizeof(struct trampoline_head);
	array_each(arena, code->arenas, code->arena_count) {
		*ret = arena;
		if (distance(arena->address, near) < ARCH_JUMP_REACH && arena->used <= most_used)
			return NULL;
	}
	TRY(add_arena(code, near));
	*ret = &code->arenas[code->arena_count - 1];
	return NULL;
}

// The kernel shows a segment's id in place of an inode.
static uint64_t find_segment(const struct hooked_code *code)
{
	array_each(mapping, code->maps.items, code->maps.count)
		if (maps_is_segment(mapping) && mapping->inode == (uint64_t)code->request->segment)
			return mapping->begin;
	return 0;
}

// A new program has its thread's id elsewhere, and has left the hooks of the old one unfinished.
static void forget_old_program(struct segment *segment, uint32_t thread_count)
{
	segment->tid_offset = 0;
	ADD(segment->name_epoch, 1);
	for (uint32_t i = 0; i < MIN(segment->threads_used, thread_count); i++) {
		segment->threads[i].tid = 0;
		segment->threads[i].busy = 0;
		segment->threads[i].stop = 0;
	}
}

static struct error *attach_segment(struct hooked_code *code, struct segment *segment,
				    uint64_t *ret)
{
	TRY(begin_injection(code));
	const uint64_t arguments[ARCH_ARGUMENTS] = { code->request->segment };
	long result = injection_call(&code->injection, SYS_shmat, arguments);
	if (result < 0)
		return error_os((int)-result, "it cannot share memory with the agent");
	*ret = result;
	forget_old_program(segment, code->request->thread_count);
	return advise(code, *ret, segment_size(code->request->thread_count), MADV_DONTDUMP);
}

struct error *mappings_add_segment(struct hooked_code *code, struct segment *segment, uint64_t near)
{
	uint64_t address = find_segment(code);
	size_t index = 0;
	while (index < MOST_SEGMENTS && code->control.segments[index] &&
	       (uintptr_t)code->control.segments[index] != address)
		index++;
	if (index == MOST_SEGMENTS)
		return error_new("it is hooked by %d other shells", MOST_SEGMENTS);
	if (code->control.segments[index])
		return NULL;
	if (!code->arena_count)
		TRY(add_arena(code, near));
	if (!address)
		TRY(attach_segment(code, segment, &address));
	segment->address = address;
	code->control.segments[index] = (struct segment *)address;
	return write_memory(code, code->arenas->control + index * sizeof(address), &address,
			    sizeof(address));
}
