// Chooses which of a function's instructions jumps replace. In order of preference:
//
// 1. One instruction that is as long as a jump, with any padding after it.
// 2. One that is as long as a short jump, which leads to a long one in padding nearby.
// 3. Several, if nothing can jump between them.
// 4. Several of which the last is a direct call. The trampoline pushes that call's own return
//    address, which costs the processor a wrong guess at the return.
#include "hostd/code/layout.h"

enum {
	MOST_STEPS = ARCH_JUMP_LENGTH, // in a new detour
	// A gap between functions that is this long has room for the first one's return, and an
	// island for the second.
	SHARED_GAP = 2 * ARCH_JUMP_LENGTH - 1,
	LONGEST_GAP = 64,
	MOST_AMID_PROLOGUE = 2,
};

struct object_layout {
	struct object *object;
	struct layout *functions; // by their start
	// A bit for each byte of the file's code that a far jump or call might lead to. NULL until
	// it is needed.
	uint8_t *far_targets;
	uint64_t code_start, code_end;
	UT_hash_handle hh;
};

// Some consecutive steps.
struct window {
	size_t first, last;
	bool may_end_in_call;
};

// Every byte is taken for a possible instruction, so no decoding can go wrong.
static void scan_far_targets(struct object_layout *of_object)
{
	const struct ehframe *frames = &of_object->object->frames;
	of_object->code_start = UINT64_MAX;
	array_each(segment, frames->segments, frames->segment_count) {
		if (!(segment->p_flags & PF_X))
			continue;
		of_object->code_start = MIN(of_object->code_start, segment->p_vaddr);
		of_object->code_end =
			MAX(of_object->code_end, segment->p_vaddr + segment->p_filesz);
	}
	uint64_t size = of_object->code_end - MIN(of_object->code_start, of_object->code_end);
	size = MIN(size, UINT32_MAX);
	of_object->code_end = of_object->code_start + size;
	of_object->far_targets = xcalloc(size / 8 + 1, 1);
	array_each(segment, frames->segments, frames->segment_count) {
		const uint8_t *code = (const uint8_t *)frames->file + segment->p_offset;
		for (size_t i = 0; segment->p_flags & PF_X && i < segment->p_filesz; i++) {
			uint64_t target = arch_possible_far_target(code + i, segment->p_filesz - i,
								   segment->p_vaddr + i);
			uint64_t offset = target - of_object->code_start;
			if (target && offset < size)
				of_object->far_targets[offset / 8] |= 1 << offset % 8;
		}
	}
}

static bool is_far_target(struct object_layout *of_object, uint64_t address)
{
	if (!of_object->far_targets)
		scan_far_targets(of_object);
	uint64_t offset = address - of_object->code_start;
	return address < of_object->code_start || address >= of_object->code_end ||
	       of_object->far_targets[offset / 8] & 1 << offset % 8;
}

// Decodes the function that holds `from`, to tell a real jump from bytes within an instruction.
static bool may_be_instruction(struct object *object, uint64_t from)
{
	uint64_t address, end;
	if (!function_bounds(object, from, &address, &end))
		return true;
	struct instruction instruction;
	while (address < from) {
		if (!ehframe_decode(&object->frames, address, &instruction))
			return true;
		address = instruction_end(&instruction);
	}
	return address == from;
}

// The function's own jumps have made their targets leaders already.
static bool is_target_from_outside(const struct layout *layout, uint64_t address)
{
	struct object *object = layout->of_object->object;
	for (uint64_t from = address - ARCH_SHORT_REACH; from != address + ARCH_SHORT_REACH;
	     from++) {
		uint8_t bytes[ARCH_SHORT_JUMP_LENGTH];
		bool is_outside = from < layout->code.start || from >= layout->code.end;
		if (is_outside && ehframe_read(&object->frames, from, bytes, sizeof(bytes)) &&
		    arch_possible_short_target(bytes, sizeof(bytes), from) == address &&
		    may_be_instruction(object, from))
			return true;
	}
	return is_far_target(layout->of_object, address);
}

static bool builds_frame(const struct step *step)
{
	return step->instruction.kind == INSTRUCTION_SAVE ||
	       step->instruction.kind == INSTRUCTION_OPEN_FRAME;
}

// Whether the stack at the step is half built or half taken down. In a function that builds its
// frame first of all, no jump through a table leads there.
static bool is_amid_frame_change(const struct function_code *code, size_t index)
{
	size_t first = code->steps->instruction.kind == INSTRUCTION_LANDING;
	if (index <= first || !builds_frame(&code->steps[first]))
		return false;
	if (code->steps[index - 1].instruction.kind == INSTRUCTION_RESTORE)
		return true;
	// Compilers put a few plain instructions among the first that build the frame.
	size_t plain = 0;
	for (size_t i = first; i < code->count && plain <= MOST_AMID_PROLOGUE; i++) {
		const struct step *step = &code->steps[i];
		if (builds_frame(step) && i >= index)
			return true;
		if (!builds_frame(step) && step->instruction.kind != INSTRUCTION_PLAIN)
			return false;
		plain += !builds_frame(step);
	}
	return false;
}

static bool jumps_indirectly(const struct function_code *code)
{
	array_each(step, code->steps, code->count)
		if (step->instruction.kind == INSTRUCTION_INDIRECT_JUMP &&
		    !step->instruction.operand)
			return true;
	return false;
}

// Returns how many of the step's bytes must stay in their place, if a detour begins with it.
static size_t kept_bytes(const struct layout *layout, size_t index)
{
	uint8_t code[ARCH_LONGEST_INSTRUCTION] = { 0 };
	ehframe_read(&layout->of_object->object->frames,
		     layout->code.steps[index].instruction.address, code, sizeof(code));
	return arch_kept_bytes(code);
}

// Whether the step can lie within a detour, and not at its start.
static bool can_be_covered(const struct layout *layout, size_t index)
{
	const struct function_code *code = &layout->code;
	const struct step *step = &code->steps[index];
	// What follows a landing pad is code, and no indirect jump passes the pad to get there.
	bool follows_pad = kept_bytes(layout, index - 1);
	if (step->is_leader || (code->is_obscure && !follows_pad))
		return false;
	if (!step->is_padding && !follows_pad && jumps_indirectly(code) &&
	    !is_amid_frame_change(code, index))
		return false;
	return !is_target_from_outside(layout, step->instruction.address);
}

// A marker stays in its place, for the uprobes of other tools.
static bool can_be_moved(const struct step *step)
{
	enum instruction_kind kind = step->instruction.kind;
	return !step->is_marker && !step->instruction.is_fixed && kind != INSTRUCTION_CALL &&
	       kind != INSTRUCTION_SYSTEM_CALL && kind != INSTRUCTION_FIXED_BRANCH &&
	       kind != INSTRUCTION_TRAP;
}

static bool overlap(uint64_t a, size_t a_size, uint64_t b, size_t b_size)
{
	return a < b + b_size && b < a + a_size;
}

// `except` is a detour that does not count, or NULL.
static bool is_taken(const struct layout *layout, uint64_t address, size_t size,
		     const struct detour *except)
{
	array_each(detour, layout->detours, layout->detour_count) {
		if (detour != except && overlap(address, size, detour->address, detour->length))
			return true;
		if (detour->island && overlap(address, size, detour->island, ARCH_JUMP_LENGTH))
			return true;
	}
	return false;
}

// A write that crosses a page can be cut in two when the writer is killed.
static bool crosses_page(uint64_t address, size_t size)
{
	return address / getpagesize() != (address + size - 1) / getpagesize();
}

static uint64_t padding_end(const struct function_code *code)
{
	return instruction_end(&code->steps[code->count - 1].instruction);
}

// The end of a long gap belongs to the function that follows.
static uint64_t own_end(const struct function_code *code)
{
	uint64_t end = padding_end(code);
	return end >= code->end + SHARED_GAP ? end - ARCH_JUMP_LENGTH : end;
}

// Fills in the address and length, if the window can be a detour of at least that size.
static bool check_window(const struct layout *layout, struct window window, size_t size,
			 const struct detour *except, struct detour *ret)
{
	const struct function_code *code = &layout->code;
	if (window.last >= code->count || code->steps[window.first].is_padding)
		return false;
	uint64_t start = code->steps[window.first].instruction.address;
	const struct step *last = &code->steps[window.last];
	uint64_t end = instruction_end(&last->instruction);
	uint64_t jump = start + kept_bytes(layout, window.first);
	if (last->is_padding) // of which only a part is needed
		end = MIN(MIN(end, own_end(code)), MAX(jump + size, last->instruction.address));
	if (end < jump + size || end - start > DETOUR_BYTES || crosses_page(jump, size) ||
	    is_taken(layout, start, end - start, except))
		return false;
	bool ends_in_call = window.may_end_in_call && last->instruction.kind == INSTRUCTION_CALL &&
			    last->instruction.target;
	for (size_t i = window.first; i <= window.last; i++) {
		if (!can_be_moved(&code->steps[i]) && !(i == window.last && ends_in_call))
			return false;
		if (i > window.first && !can_be_covered(layout, i))
			return false;
	}
	*ret = (struct detour){ .address = start, .length = end - start };
	return true;
}

// Tries the instruction with the padding after it.
static bool find_single(const struct layout *layout, size_t index, size_t size, struct detour *ret)
{
	const struct function_code *code = &layout->code;
	for (size_t last = index; last < code->count && last < index + MOST_STEPS; last++) {
		if (last > index && !code->steps[last].is_padding)
			return false;
		if (check_window(layout, (struct window){ index, last, false }, size, NULL, ret))
			return true;
	}
	return false;
}

// Tries the smallest windows first, and of those the ones that begin latest.
static bool find_several(const struct layout *layout, size_t index, size_t size, struct detour *ret)
{
	for (size_t count = 2; count <= MOST_STEPS; count++)
		for (size_t before = 0; before < count && before <= index; before++) {
			struct window window = { index - before, index - before + count - 1,
						 false };
			if (check_window(layout, window, size, NULL, ret))
				return true;
		}
	return false;
}

static bool find_up_to_call(const struct layout *layout, size_t index, struct detour *ret)
{
	for (size_t last = index + 1; last < index + MOST_STEPS; last++)
		if (check_window(layout, (struct window){ index, last, true }, ARCH_JUMP_LENGTH,
				 NULL, ret))
			return true;
	return false;
}

static bool is_usable_island(const struct layout *layout, const struct detour *detour,
			     uint64_t island)
{
	if (!arch_short_jump_reaches(detour->address, island) ||
	    crosses_page(island, ARCH_JUMP_LENGTH) ||
	    is_taken(layout, island, ARCH_JUMP_LENGTH, NULL) ||
	    overlap(island, ARCH_JUMP_LENGTH, detour->address, detour->length))
		return false;
	for (size_t i = 0; i < ARCH_JUMP_LENGTH; i++)
		if (is_target_from_outside(layout, island + i))
			return false;
	return true;
}

// Returns the address of the last bytes before the function, if they are padding that it may use.
static uint64_t find_island_before(const struct layout *layout)
{
	struct object *object = layout->of_object->object;
	uint64_t own_start = layout->code.start;
	uint64_t start, end;
	for (size_t gap = 0; gap < LONGEST_GAP; gap++) {
		if (!function_bounds(object, own_start - gap - 1, &start, &end))
			continue;
		if (gap < SHARED_GAP)
			return 0;
		struct function_code before;
		function_read(object, start, end, &before);
		bool is_padding = !before.is_obscure && padding_end(&before) == own_start;
		for (size_t i = 0; i < before.count; i++)
			if (before.steps[i].instruction.address >= end &&
			    !before.steps[i].is_padding)
				is_padding = false;
		free(before.steps);
		return is_padding ? own_start - ARCH_JUMP_LENGTH : 0;
	}
	return 0;
}

// Takes the end of a run of padding, as a return before it may need the beginning.
static bool find_island(const struct layout *layout, struct detour *detour)
{
	const struct function_code *code = &layout->code;
	detour->island = 0;
	if (arch_short_jump_reaches(detour->address, code->start - ARCH_JUMP_LENGTH))
		detour->island = find_island_before(layout);
	if (detour->island && is_usable_island(layout, detour, detour->island))
		return true;
	uint64_t run_start = 0;
	array_each(step, code->steps, code->count) {
		if (!step->is_padding) {
			run_start = 0;
			continue;
		}
		if (!run_start)
			run_start = step->instruction.address;
		uint64_t end = MIN(instruction_end(&step->instruction), own_end(code));
		bool is_last_of_run = step == &code->steps[code->count - 1] || !step[1].is_padding;
		detour->island = end - ARCH_JUMP_LENGTH;
		if (is_last_of_run && end >= run_start + ARCH_JUMP_LENGTH &&
		    is_usable_island(layout, detour, detour->island))
			return true;
	}
	return false;
}

// Lengthens a detour that ends shortly before the step.
static struct detour *extend_neighbour(struct layout *layout, size_t index)
{
	array_each(detour, layout->detours, layout->detour_count) {
		size_t first =
			function_step_at(&layout->code, detour->address) - layout->code.steps;
		struct detour longer;
		if (first < index && check_window(layout, (struct window){ first, index, false }, 1,
						  detour, &longer)) {
			detour->length = longer.length;
			return detour;
		}
	}
	return NULL;
}

static struct detour *find_holder(const struct layout *layout, uint64_t address)
{
	array_each(detour, layout->detours, layout->detour_count)
		if (address - detour->address < detour->length)
			return detour;
	return NULL;
}

static struct detour *place(struct layout *layout, size_t index, bool may_extend)
{
	struct detour *known = find_holder(layout, layout->code.steps[index].instruction.address);
	if (known)
		return known;
	struct detour detour;
	if (find_single(layout, index, ARCH_JUMP_LENGTH, &detour) ||
	    (find_single(layout, index, ARCH_SHORT_JUMP_LENGTH, &detour) &&
	     find_island(layout, &detour)) ||
	    find_several(layout, index, ARCH_JUMP_LENGTH, &detour) ||
	    (find_several(layout, index, ARCH_SHORT_JUMP_LENGTH, &detour) &&
	     find_island(layout, &detour)) ||
	    find_up_to_call(layout, index, &detour))
		return array_push(layout->detours, layout->detour_count, detour);
	return may_extend ? extend_neighbour(layout, index) : NULL;
}

static bool is_usual_point(const struct function_code *code, size_t index)
{
	const struct instruction *instruction = &code->steps[index].instruction;
	bool loops = instruction->target == code->start && instruction->kind != INSTRUCTION_CALL;
	return function_is_code(code, &code->steps[index]) &&
	       (index == 0 || instruction->kind == INSTRUCTION_RETURN || loops);
}

// Returns how many points have no room. The entry counts for more than all the others.
static size_t place_in_order(struct layout *layout)
{
	const struct function_code *code = &layout->code;
	size_t failures = 0;
	for (size_t i = 0; i < code->count; i++)
		if (is_usual_point(code, i) && !place(layout, i, true))
			failures += i ? 1 : code->count;
	return failures;
}

// An early point's island may take the padding that a later point needs. If so, those that need
// only their own padding get it first.
static void place_usual_detours(struct layout *layout)
{
	size_t failures = place_in_order(layout);
	if (!failures)
		return;
	layout->detour_count = 0;
	struct detour detour;
	for (size_t i = 0; i < layout->code.count; i++)
		if (is_usual_point(&layout->code, i) &&
		    find_single(layout, i, ARCH_JUMP_LENGTH, &detour))
			array_push(layout->detours, layout->detour_count, detour);
	if (place_in_order(layout) < failures)
		return;
	layout->detour_count = 0;
	place_in_order(layout);
}

struct layout *layout_find(struct layouts *layouts, struct object *object, uint64_t address)
{
	uint64_t start, end;
	if (!object->frames.file || !function_bounds(object, address, &start, &end))
		return NULL;
	struct object_layout *of_object;
	HASH_FIND_PTR(layouts->objects, &object, of_object);
	if (!of_object) {
		of_object = NEW(struct object_layout, .object = object);
		HASH_ADD_PTR(layouts->objects, object, of_object);
	}
	struct layout *layout;
	HASH_FIND(hh, of_object->functions, &start, sizeof(start), layout);
	if (layout)
		return layout;
	layout = NEW(struct layout, .of_object = of_object);
	function_read(object, start, end, &layout->code);
	HASH_ADD(hh, of_object->functions, code.start, sizeof(start), layout);
	place_usual_detours(layout);
	return layout;
}

struct error *layout_detour(struct layout *layout, uint64_t address, struct detour *ret)
{
	const struct function_code *code = &layout->code;
	const struct step *step = function_step_at(code, address);
	if (!step || !function_is_code(code, step))
		return error_new("its code cannot be told from data");
	if (!can_be_moved(step))
		return error_new("the instruction there cannot be moved");
	const struct detour *detour = place(layout, step - code->steps, false);
	if (!detour)
		return error_new("there is no room for a jump");
	const struct ehframe *frames = &layout->of_object->object->frames;
	*ret = *detour;
	ehframe_read(frames, ret->address, ret->original, ret->length);
	if (ret->island)
		ehframe_read(frames, ret->island, ret->island_original, ARCH_JUMP_LENGTH);
	return NULL;
}

struct error *layout_after_marker(const struct layout *layout, uint64_t address, uint64_t *ret)
{
	const struct function_code *code = &layout->code;
	const struct step *step = function_step_at(code, address);
	if (!step || step == &code->steps[code->count - 1])
		return error_new("its code cannot be told from data");
	if (step[1].is_leader || is_target_from_outside(layout, step[1].instruction.address))
		return error_new("the instruction after the marker is also reached without it");
	*ret = step[1].instruction.address;
	return NULL;
}

static void layout_free(struct layout *layout)
{
	free(layout->code.steps);
	free(layout->detours);
	free(layout);
}

static void object_layout_free(struct object_layout *of_object)
{
	hash_free(of_object->functions, layout_free);
	free(of_object->far_targets);
	free(of_object);
}

void layouts_clear(struct layouts *layouts)
{
	hash_free(layouts->objects, object_layout_free);
}
