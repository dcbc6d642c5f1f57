// Steps out of the frames that the cursor does not know: by the rules that libdw reads, or by frame
// pointers.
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
static bool find_saved_offset(Dwarf_Frame *rules, int number, uint64_t *ret)
{
	Dwarf_Op room[3], *place;
	size_t count;
	if (dwarf_frame_register(rules, number, room, &place, &count) || !count || count > 2 ||
	    place[0].atom != DW_OP_call_frame_cfa ||
	    (count == 2 && place[1].atom != DW_OP_plus_uconst))
		return false;
	*ret = count == 2 ? place[1].number : 0;
	return true;
}

// A register without a rule keeps what the callee has left in it.
static void restore_register(struct walk *walk, Dwarf_Frame *rules, uint64_t frame_address,
			     int number, const struct frame_registers *callee,
			     struct frame_registers *frame)
{
	Dwarf_Op room[3], *place;
	size_t count;
	if (dwarf_frame_register(rules, number, room, &place, &count) || !count)
		return;
	uint64_t offset;
	bool is_known = false;
	if (place->atom == DW_OP_regx && place->number < ARCH_DWARF_REGISTERS) {
		frame->values[number] = callee->values[place->number];
		is_known = !(callee->unknown & BIT(place->number));
	} else if (find_saved_offset(rules, number, &offset)) {
		is_known = walk_read(walk, frame_address + offset, &frame->values[number]);
	}
	frame->unknown = is_known ? frame->unknown & ~BIT(number) : frame->unknown | BIT(number);
}

// The stack pointer may be lost, or the frame's size depend on the length of vectors. The frame
// pointer then still points to where its own earlier value is saved.
static bool find_frame_address(Dwarf_Frame *rules, const struct frame_registers *frame,
			       uint64_t *ret)
{
	Dwarf_Op *base;
	size_t count;
	if (!dwarf_frame_cfa(rules, &base, &count) && count == 1 && base->atom == DW_OP_bregx &&
	    base->number < ARCH_DWARF_REGISTERS && !(frame->unknown & BIT(base->number))) {
		*ret = frame->values[base->number] + base->number2;
		return true;
	}
	uint64_t offset;
	if (!ARCH_HAS_LINK_REGISTER || frame->unknown & BIT(ARCH_DWARF_FRAME_POINTER) ||
	    !find_saved_offset(rules, ARCH_DWARF_FRAME_POINTER, &offset))
		return false;
	*ret = frame->values[ARCH_DWARF_FRAME_POINTER] - offset;
	return true;
}

// The code that a thread begins with marks its return address as undefined.
static bool has_no_caller(Dwarf_Frame *rules, int return_column)
{
	Dwarf_Op room[3], *place;
	size_t count;
	return !dwarf_frame_register(rules, return_column, room, &place, &count) && !count && place;
}

static enum step_result leave_by_rules(struct walk *walk, Dwarf_Frame *rules,
				       struct frame_registers *frame)
{
	int return_column = dwarf_frame_info(rules, NULL, NULL, NULL);
	if (return_column < 0 || return_column >= ARCH_DWARF_REGISTERS)
		return STEP_FAILED;
	if (has_no_caller(rules, return_column))
		return STEP_OUTERMOST;
	uint64_t frame_address;
	if (!find_frame_address(rules, frame, &frame_address))
		return STEP_NO_ENTRY;
	const struct frame_registers callee = *frame;
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
		restore_register(walk, rules, frame_address, number, &callee, frame);
	if (frame->unknown & BIT(return_column))
		return STEP_FAILED;
	frame->values[ARCH_DWARF_PC] = arch_code_address(frame->values[return_column]);
	frame->values[ARCH_DWARF_SP] = frame_address;
	frame->unknown |= BIT(ARCH_DWARF_LINK);
	frame->unknown &= ~(BIT(ARCH_DWARF_SP) | BIT(ARCH_DWARF_PC));
	return STEP_DONE;
}

// `sp` is the stack pointer as it was at the function's first instruction.
static bool return_from(struct walk *walk, uint64_t sp, struct frame_registers *frame)
{
	if (!walk_return_address(walk, frame, sp, &frame->values[ARCH_DWARF_PC]))
		return false;
	frame->values[ARCH_DWARF_SP] = arch_sp_after_return(sp);
	if (ARCH_HAS_LINK_REGISTER)
		frame->unknown |= BIT(ARCH_DWARF_LINK);
	return true;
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

// Whether the return address, if untouched, follows a call of this very function, and the function
// has saved nothing since. That is so in a PLT entry, and in simple assembly code.
static bool is_bare_leaf(struct walk *walk, const struct frame_registers *frame)
{
	uint64_t pc = frame->values[ARCH_DWARF_PC];
	uint64_t return_address;
	struct instruction instruction;
	if (!walk_return_address(walk, frame, frame->values[ARCH_DWARF_SP], &return_address) ||
	    !space_find(walk->space, return_address) ||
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
	return depth >= 0 || is_bare_leaf(walk, frame);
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
	// With a link register, the record need not be at the top of its frame.
	if (ARCH_HAS_LINK_REGISTER)
		frame->unknown |= BIT(ARCH_DWARF_SP);
	uint64_t record[2];
	if (!walk_read(walk, *pointer, &record[0]) ||
	    !walk_read(walk, *pointer + sizeof(*pointer), &record[1]))
		return false;
	frame->values[ARCH_DWARF_SP] = *pointer + sizeof(record);
	frame->values[ARCH_DWARF_PC] = arch_code_address(record[1]);
	*pointer = record[0];
	return true;
}

static Dwarf_Frame *find_rules(const struct region *region, uint64_t address)
{
	if (!region)
		return NULL;
	uint64_t start, end;
	bool has_entry = !cursor_reads_tables &&
			 ehframe_function_range(&region->object->frames, address - region->bias,
						&start, &end);
	if (!has_entry && !region->object->has_debug_frame)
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
	cleanup_free Dwarf_Frame *rules = find_rules(region, address);
	enum step_result result = rules ? leave_by_rules(walk, rules, frame) : STEP_NO_ENTRY;
	if (result != STEP_NO_ENTRY)
		return result;
	if (is_entry_code(region, address))
		return STEP_OUTERMOST;
	return leave_by_frame_pointer(walk, frame) ? STEP_DONE : STEP_FAILED;
}
