// Steps out of frames that .eh_frame does not describe: by .debug_frame, or by frame pointers.
#include <dwarf.h>

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/walk.h"

enum {
	ENTRY_CODE_BYTES = 64, // how far the code at a file's entry point may reach
	LONGEST_LEAF = 4096,   // of those that are recognized without a frame
	LARGEST_FRAME = 16 << 20,
};

#define BIT(number) (UINT64_C(1) << (number))

// libdw gives a saved register's place as the frame's address, or that plus an offset.
static void restore_register(struct walk *walk, Dwarf_Frame *rules, uint64_t frame_address,
			     int number, struct frame_registers *frame)
{
	Dwarf_Op room[3], *place;
	size_t count;
	if (!dwarf_frame_register(rules, number, room, &place, &count) && !count &&
	    ARCH_PRESERVED_REGISTERS & BIT(number) && number != ARCH_DWARF_PC)
		return;
	bool is_saved = count && count <= 2 && place[0].atom == DW_OP_call_frame_cfa &&
			(count == 1 || place[1].atom == DW_OP_plus_uconst);
	frame->unknown |= BIT(number);
	if (is_saved && walk_read(walk, frame_address + (count == 2 ? place[1].number : 0),
				  &frame->values[number]))
		frame->unknown &= ~BIT(number);
}

static bool leave_by_rules(struct walk *walk, Dwarf_Frame *rules, struct frame_registers *frame)
{
	Dwarf_Op *base;
	size_t count;
	if (dwarf_frame_cfa(rules, &base, &count) || count != 1 || base->atom != DW_OP_bregx ||
	    base->number >= ARCH_DWARF_REGISTERS || frame->unknown & BIT(base->number))
		return false;
	uint64_t frame_address = frame->values[base->number] + base->number2;
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
		restore_register(walk, rules, frame_address, number, frame);
	frame->values[ARCH_DWARF_SP] = frame_address;
	frame->unknown &= ~BIT(ARCH_DWARF_SP);
	return !(frame->unknown & BIT(ARCH_DWARF_PC));
}

// `sp` is the stack pointer as it was at the function's first instruction.
static bool return_from(struct walk *walk, uint64_t sp, struct frame_registers *frame)
{
	frame->values[ARCH_DWARF_SP] = arch_sp_after_return(sp);
	return walk_read(walk, sp, &frame->values[ARCH_DWARF_PC]);
}

static bool decode(const struct walk *walk, uint64_t address, struct instruction *ret)
{
	const struct region *region = space_find(walk->space, address);
	uint8_t code[ARCH_LONGEST_INSTRUCTION] = { 0 };
	if (!region ||
	    !ehframe_read(&region->object->frames, address - region->bias, code, sizeof(code)))
		memory_read(walk->snapshot->tid ?: walk->space->pid, address, code, sizeof(code));
	return arch_decode(code, sizeof(code), address, ret);
}

// Whether the word at the stack pointer returns to a call of this very function, and the function
// has saved nothing since. That is so in a PLT entry, and in simple assembly code.
static bool is_bare_leaf(struct walk *walk, uint64_t pc, uint64_t sp)
{
	uint64_t return_address;
	struct instruction instruction;
	if (!walk_read(walk, sp, &return_address) || !space_find(walk->space, return_address) ||
	    !decode(walk, return_address - ARCH_DIRECT_CALL_LENGTH, &instruction) ||
	    instruction.kind != INSTRUCTION_CALL || pc - instruction.target >= LONGEST_LEAF)
		return false;
	for (uint64_t address = instruction.target; address < pc;
	     address = instruction_end(&instruction))
		if (!decode(walk, address, &instruction) || instruction.kind == INSTRUCTION_SAVE ||
		    instruction.kind == INSTRUCTION_OPEN_FRAME)
			return false;
	return true;
}

// In a prologue or an epilogue, the frame pointer is still or already the caller's. Returns false
// if the frame is open, and otherwise gives the stack pointer at the function's entry.
static bool find_entry_sp(struct walk *walk, const struct frame_registers *frame, uint64_t *ret)
{
	uint64_t pc = frame->values[ARCH_DWARF_PC];
	uint64_t sp = frame->values[ARCH_DWARF_SP];
	uint8_t code[ARCH_CODE_BYTES] = { 0 };
	memory_read(walk->snapshot->tid ?: walk->space->pid, pc, code, sizeof(code));
	int depth = arch_depth_outside_frame(code);
	*ret = sp + MAX(depth, 0);
	return depth >= 0 || is_bare_leaf(walk, pc, sp);
}

static bool leave_by_frame_pointer(struct walk *walk, struct frame_registers *frame)
{
	uint64_t entry_sp;
	if (frame->is_interrupted && find_entry_sp(walk, frame, &entry_sp))
		return return_from(walk, entry_sp, frame);
	uint64_t *pointer = &frame->values[ARCH_DWARF_FRAME_POINTER];
	if (frame->unknown & BIT(ARCH_DWARF_FRAME_POINTER) ||
	    *pointer - frame->values[ARCH_DWARF_SP] > LARGEST_FRAME)
		return false;
	frame->unknown = ~(BIT(ARCH_DWARF_FRAME_POINTER) | BIT(ARCH_DWARF_SP) | BIT(ARCH_DWARF_PC));
	return return_from(walk, *pointer + sizeof(*pointer), frame) &&
	       walk_read(walk, *pointer, pointer);
}

static Dwarf_Frame *find_debug_rules(const struct region *region, uint64_t address)
{
	if (!region || !region->object->has_debug_frame)
		return NULL;
	pthread_mutex_lock(&region->object->lock);
	Dwarf_Frame *rules = object_frame_rules(region->object, address - region->bias);
	pthread_mutex_unlock(&region->object->lock);
	return rules;
}

// The dynamic loader's first instructions have no unwind entry.
static bool is_entry_code(const struct region *region, uint64_t address)
{
	const Elf64_Ehdr *header = region ? (const Elf64_Ehdr *)region->object->frames.file : NULL;
	return header && header->e_entry &&
	       address - region->bias - header->e_entry < ENTRY_CODE_BYTES;
}

enum step_result steps_leave_frame(struct walk *walk, uint64_t address,
				   struct frame_registers *frame)
{
	const struct region *region = space_find(walk->space, address);
	cleanup_free Dwarf_Frame *rules = find_debug_rules(region, address);
	if (rules)
		return leave_by_rules(walk, rules, frame) ? STEP_DONE : STEP_FAILED;
	if (is_entry_code(region, address))
		return STEP_OUTERMOST;
	return leave_by_frame_pointer(walk, frame) ? STEP_DONE : STEP_FAILED;
}
