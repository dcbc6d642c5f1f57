// Writes jumps over a stopped process's instructions, and takes them out again.
#include "hostd/control/jumps/code.h"
#include "hostd/runtime/runtime.h"

enum {
	TRAMPOLINE_ALIGNMENT = 16
};

// What a jump writes at one address.
struct patch_bytes {
	uint8_t bytes[DETOUR_BYTES];
	size_t size;
};

static struct patch_bytes first_jump(const struct detour *detour, uint64_t trampoline)
{
	struct patch_bytes patch = { .size = arch_kept_bytes(detour->original) };
	memcpy(patch.bytes, detour->original, patch.size);
	uint8_t *jump = patch.bytes + patch.size;
	uint64_t from = detour->address + patch.size;
	if (detour->island)
		patch.size += arch_write_short_jump(jump, from, detour->island);
	else
		patch.size += arch_write_jump(jump, from, trampoline);
	return patch;
}

static bool has_bytes(const struct hooked_code *code, uint64_t address, const uint8_t *bytes,
		      size_t size)
{
	uint8_t there[DETOUR_BYTES];
	return pread(code->memory, there, size, (off_t)address) == (ssize_t)size &&
	       !memcmp(there, bytes, size);
}

static bool has_island(const struct hooked_code *code, const struct detour *detour,
		       uint64_t trampoline)
{
	uint8_t bytes[ARCH_JUMP_LENGTH];
	size_t size = arch_write_jump(bytes, detour->island, trampoline);
	return has_bytes(code, detour->island, bytes, size);
}

// A tracer that was killed may have written only the island. That counts too, so that it is
// removed.
static bool is_planted(const struct hooked_code *code, const struct placed_trampoline *placed)
{
	const struct detour *detour = &placed->head.detour;
	if (detour->island)
		return has_island(code, detour, placed->address);
	struct patch_bytes patch = first_jump(detour, placed->address);
	return has_bytes(code, detour->address, patch.bytes, patch.size);
}

// Whether the table of another shell that still lives has actions at the address.
static bool is_used_by(const struct hooked_code *code, uint64_t segment, uint64_t address)
{
	size_t index = spread(address, POINT_BITS);
	struct point point;
	for (size_t tries = 0; tries < MOST_POINTS; tries++) {
		off_t at =
			(off_t)(segment + offsetof(struct segment, points) + index * sizeof(point));
		if (pread(code->memory, &point, sizeof(point), at) != sizeof(point) ||
		    !point.address)
			return false;
		if (point.address == address)
			return point.list != 0;
		index = (index + 1) % (1 << POINT_BITS);
	}
	return false;
}

static void note_other_shell(struct hooked_code *code, uint64_t segment)
{
	uint32_t owner = 0;
	pread(code->memory, &owner, sizeof(owner),
	      (off_t)(segment + offsetof(struct segment, owner)));
	if (!segment_has_owner(owner))
		return;
	hash_each(jump, code->jumps)
		for (int offset = 0; offset <= jump->detour.length; offset++)
			if (jump->planted_points & 1U << offset &&
			    is_used_by(code, segment, jump->detour.address + offset))
				jump->is_shared = true;
}

void patches_find_planted(struct hooked_code *code)
{
	array_each(arena, code->arenas, code->arena_count) {
		array_each(placed, arena->trampolines, arena->count) {
			if (!is_planted(code, placed))
				continue;
			struct jump *jump = NEW(struct jump, .detour = placed->head.detour,
						.planted = placed->address,
						.planted_points = placed->head.points);
			HASH_ADD(hh, code->jumps, detour.address, sizeof(uint64_t), jump);
		}
	}
	const struct segment *own = code->target->jumps.segment;
	array_each(segment, code->control.segments, MOST_SEGMENTS)
		if (*segment && (!own || own->address != (uintptr_t)*segment))
			note_other_shell(code, (uintptr_t)*segment);
}

struct jump *patches_find(const struct hooked_code *code, uint64_t address)
{
	for (uint64_t start = address; address - start < DETOUR_BYTES; start--) {
		struct jump *jump;
		HASH_FIND(hh, code->jumps, &start, sizeof(start), jump);
		if (jump)
			return address - start < jump->detour.length ? jump : NULL;
	}
	return NULL;
}

// A system call cannot be moved, so its point is at the end of the detour before it.
struct jump *patches_find_for_point(const struct hooked_code *code, uint64_t address,
				    const struct detour *detour)
{
	bool is_at_end = detour && address == detour->address + detour->length;
	return patches_find(code, is_at_end ? address - 1 : address);
}

static const char *check_is_free(const struct hooked_code *code, const struct detour *detour)
{
	for (size_t i = 0; i < detour->length; i++) {
		struct jump *other;
		HASH_FIND(hh, code->jumps, &(uint64_t){ detour->address + i }, sizeof(uint64_t),
			  other);
		if (other || (i == 0 && patches_find(code, detour->address)))
			return "another jump is in the way";
	}
	if (!has_bytes(code, detour->address, detour->original, detour->length) ||
	    (detour->island &&
	     !has_bytes(code, detour->island, detour->island_original, ARCH_JUMP_LENGTH)))
		return "its code differs from its file, as when another tool has patched it";
	return NULL;
}

const char *patches_want(struct hooked_code *code, uint64_t address, const struct detour *detour)
{
	struct jump *jump = patches_find_for_point(code, address, detour);
	if (!jump && !detour)
		return "there is no room for a jump";
	if (!jump) {
		const char *obstacle = check_is_free(code, detour);
		if (obstacle)
			return obstacle;
		jump = NEW(struct jump, .detour = *detour);
		HASH_ADD(hh, code->jumps, detour.address, sizeof(uint64_t), jump);
	}
	uint32_t point = 1U << (address - jump->detour.address);
	struct trampoline trial;
	uint64_t nearby = jump->detour.address;
	if (!arch_assemble_trampoline(&jump->detour, point, nearby, nearby, &trial))
		return "the address is not the start of an instruction";
	jump->wanted_points |= point;
	return NULL;
}

static bool is_same_detour(const struct detour *a, const struct detour *b)
{
	return a->address == b->address && a->island == b->island && a->length == b->length &&
	       !memcmp(a->original, b->original, a->length) &&
	       !memcmp(a->island_original, b->island_original, ARCH_JUMP_LENGTH);
}

static uint32_t needed_points(const struct jump *jump)
{
	return jump->wanted_points | (jump->is_shared ? jump->planted_points : 0);
}

// Takes a trampoline from an earlier time, if one has exactly the points that are needed.
static void reuse_trampolines(struct hooked_code *code)
{
	array_each(arena, code->arenas, code->arena_count) {
		array_each(placed, arena->trampolines, arena->count) {
			struct jump *jump;
			HASH_FIND(hh, code->jumps, &placed->head.detour.address, sizeof(uint64_t),
				  jump);
			if (jump && placed->head.points == needed_points(jump) &&
			    is_same_detour(&jump->detour, &placed->head.detour))
				jump->trampoline = placed->address;
		}
	}
}

// The head comes last, and its size last of all: until then, the list ends before it.
static struct error *add_trampoline(struct hooked_code *code, struct jump *jump)
{
	struct arena *arena;
	TRY(mappings_find_room(code, jump->detour.address, &arena));
	uint64_t head_address = arena->address + arena->used;
	struct placed_trampoline placed = { .head = { jump->detour, needed_points(jump) },
					    .address = head_address + sizeof(placed.head) };
	struct trampoline trampoline = { 0 };
	if (!arena_assemble(arena, &placed, &trampoline)) {
		jump->failure = "an operand of its code is out of a trampoline's reach";
		return NULL;
	}
	placed.head.size = roundup(sizeof(placed.head) + trampoline.size, TRAMPOLINE_ALIGNMENT);
	// The zeros after the code cover what a killed tracer may have left where the next head
	// goes.
	uint8_t body[TRAMPOLINE_BYTES + sizeof(placed.head) + TRAMPOLINE_ALIGNMENT] = { 0 };
	memcpy(body, trampoline.code, trampoline.size);
	if (pwrite(code->memory, body, placed.head.size, (off_t)placed.address) !=
		    placed.head.size ||
	    pwrite(code->memory, &placed.head, sizeof(placed.head), (off_t)head_address) !=
		    sizeof(placed.head))
		return error_os(errno, "its memory cannot be written to");
	array_push(arena->trampolines, arena->count, placed);
	arena->used += placed.head.size;
	jump->trampoline = placed.address;
	return NULL;
}

struct error *patches_prepare(struct hooked_code *code)
{
	reuse_trampolines(code);
	hash_each(jump, code->jumps) {
		if (!needed_points(jump) || jump->trampoline)
			continue;
		cleanup_error struct error *err = add_trampoline(code, jump);
		if (err && err->code == EAGAIN)
			return take_ptr(err);
		if (err)
			jump->failure = "no memory can be mapped near its code";
		if (jump->failure && jump->is_shared)
			jump->trampoline = jump->planted;
	}
	return NULL;
}

static bool is_whole(const struct hooked_code *code, const struct jump *jump)
{
	struct patch_bytes patch = first_jump(&jump->detour, jump->planted);
	return has_bytes(code, jump->detour.address, patch.bytes, patch.size);
}

static bool must_change(const struct hooked_code *code, const struct jump *jump)
{
	if (jump->trampoline != jump->planted)
		return true;
	return jump->planted && jump->detour.island && !is_whole(code, jump);
}

bool patches_differ(const struct hooked_code *code)
{
	hash_each(jump, code->jumps)
		if (must_change(code, jump))
			return true;
	return false;
}

static bool assemble(const struct jump *jump, struct trampoline *ret)
{
	return arch_assemble_trampoline(&jump->detour, needed_points(jump), jump->trampoline,
					arena_of(jump->trampoline) + runtime_image_header()->entry,
					ret);
}

// A thread that has been counted at a trap goes on after the hook there, so that it is not counted
// again.
static void move_past_hook(const struct hooked_code *code, const struct jump *jump,
			   const struct trampoline *trampoline)
{
	for (struct tracee *tracee = code->target->tracees; tracee; tracee = tracee->next) {
		uint64_t offset = tracee->step_over.address - jump->detour.address;
		struct registers registers;
		if (tracee->step_over.stage == STEP_OVER_NONE || offset >= jump->detour.length ||
		    !(trampoline->starts & 1U << offset) ||
		    !tracee_get_registers(tracee, &registers) ||
		    arch_pc(&registers) != tracee->step_over.address)
			continue;
		arch_set_pc(&registers, jump->trampoline + trampoline->copy_at[offset]);
		tracee_set_registers(tracee, &registers);
		tracee->step_over.stage = STEP_OVER_NONE;
	}
}

static void add_moves(const struct hooked_code *code, const struct jump *jump, struct move **moves,
		      size_t *count)
{
	const struct detour *detour = &jump->detour;
	struct trampoline trampoline;
	if (!jump->trampoline && detour->island)
		array_push(*moves, *count, { detour->island, jump->planted });
	if (!jump->trampoline || !assemble(jump, &trampoline))
		return;
	move_past_hook(code, jump, &trampoline);
	for (int offset = 1; offset < detour->length; offset++)
		if (trampoline.starts & 1U << offset)
			array_push(*moves, *count,
				   { detour->address + offset,
				     jump->trampoline + trampoline.hook_at[offset] });
}

static void write_bytes(const struct hooked_code *code, struct jump *jump, uint64_t address,
			const uint8_t *bytes, size_t size)
{
	if (!jump->failure && pwrite(code->memory, bytes, size, (off_t)address) != (ssize_t)size)
		jump->failure = "its code cannot be written to";
}

// What a write changes is within one page, and so changes whole or not at all. Every state in
// between is one that the process can run in.
static void plant(const struct hooked_code *code, struct jump *jump)
{
	const struct detour *detour = &jump->detour;
	struct patch_bytes patch;
	if (detour->island) {
		patch.size = arch_write_jump(patch.bytes, detour->island, jump->trampoline);
		write_bytes(code, jump, detour->island, patch.bytes, patch.size);
	}
	patch = first_jump(detour, jump->trampoline);
	write_bytes(code, jump, detour->address, patch.bytes, patch.size);
}

void patches_lift(const struct hooked_code *code, const struct jump *jump, bool with_island)
{
	const struct detour *detour = &jump->detour;
	size_t size = first_jump(detour, jump->planted).size;
	if (is_whole(code, jump) &&
	    pwrite(code->memory, detour->original, size, (off_t)detour->address) != (ssize_t)size)
		return;
	// Another tool's trap may lie on the short jump, and would put that jump back.
	if (with_island && detour->island &&
	    has_bytes(code, detour->address, detour->original, size))
		pwrite(code->memory, detour->island_original, ARCH_JUMP_LENGTH,
		       (off_t)detour->island);
}

void patches_commit(struct hooked_code *code)
{
	cleanup_free struct move *moves = NULL;
	size_t count = 0;
	hash_each(jump, code->jumps)
		if (must_change(code, jump))
			add_moves(code, jump, &moves, &count);
	bool is_clear = threads_move(code->target, moves, count);
	hash_each(jump, code->jumps) {
		if (!must_change(code, jump))
			continue;
		if (!is_clear)
			jump->failure = "a thread that cannot be stopped is in the way";
		else if (jump->trampoline)
			plant(code, jump);
		else
			patches_lift(code, jump, true);
	}
}
