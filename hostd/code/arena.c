// Reads an arena out of a process.
#include "hostd/code/arena.h"

#include "hostd/kernel/memory.h"

enum {
	PIECE = 16 << 10
};

bool arena_read(pid_t tid, uint64_t address, struct arena *ret)
{
	struct runtime_header header;
	if (memory_read(tid, address, &header, sizeof(header)) != sizeof(header) ||
	    header.magic != ARENA_MAGIC || header.version != runtime_image_version())
		return false;
	*ret = (struct arena){ .address = address,
			       .control = header.control,
			       .used = ARENA_TRAMPOLINES_AT };
	uint8_t piece[PIECE];
	size_t piece_start = 0;
	size_t piece_end = 0;
	while (ret->used + sizeof(struct trampoline_head) <= ARENA_CODE_BYTES) {
		struct placed_trampoline placed;
		if (ret->used + sizeof(placed.head) > piece_end) {
			piece_start = ret->used;
			piece_end = piece_start +
				    memory_read(tid, address + piece_start, piece,
						MIN(PIECE, ARENA_CODE_BYTES - piece_start));
		}
		if (ret->used + sizeof(placed.head) > piece_end)
			break;
		memcpy(&placed.head, piece + (ret->used - piece_start), sizeof(placed.head));
		if (placed.head.size <= sizeof(placed.head) ||
		    placed.head.detour.length > DETOUR_BYTES)
			break;
		placed.address = address + ret->used + sizeof(placed.head);
		array_push(ret->trampolines, ret->count, placed);
		ret->used += placed.head.size;
	}
	return true;
}

void arena_clear(struct arena *arena)
{
	free(arena->trampolines);
	*arena = (struct arena){ 0 };
}

bool arena_assemble(const struct arena *arena, const struct placed_trampoline *placed,
		    struct trampoline *ret)
{
	return arch_assemble_trampoline(&placed->head.detour, placed->head.points, placed->address,
					arena->address + runtime_image_header()->entry, ret);
}

static int compare_pc(const void *key, const void *item)
{
	uint64_t pc = *(const uint64_t *)key;
	const struct placed_trampoline *placed = item;
	if (pc < placed->address)
		return -1;
	return pc < placed->address + placed->head.size - sizeof(placed->head) ? 0 : 1;
}

bool arena_translate(const struct arena *arena, uint64_t pc, uint64_t *original, uint64_t *depth)
{
	if (!arena->count)
		return false;
	const struct placed_trampoline *placed =
		bsearch(&pc, arena->trampolines, arena->count, sizeof(*placed), compare_pc);
	struct trampoline trampoline;
	if (!placed || !arena_assemble(arena, placed, &trampoline))
		return false;
	size_t at = pc - placed->address;
	for (int offset = DETOUR_BYTES; offset >= 0; offset--) {
		if (!(trampoline.starts & 1U << offset) || trampoline.hook_at[offset] > at)
			continue;
		bool is_in_hook = at < trampoline.copy_at[offset];
		*original = placed->head.detour.address + offset;
		*depth = is_in_hook ? arch_trampoline_depth(at - trampoline.hook_at[offset]) : 0;
		if (trampoline.pushed_at && at >= trampoline.pushed_at)
			*depth = sizeof(uint64_t);
		return true;
	}
	return false;
}
