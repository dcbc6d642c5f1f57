// Steps only through the frames of signals, for arm64. libunwind fails there at functions that sign
// their return addresses before its release 1.7, so steps.c reads the tables with libdw.
#include "hostd/stacks/walk.h"

const bool cursor_reads_tables = false;

static _Thread_local uint64_t interrupted[ARCH_DWARF_REGISTERS];

bool cursor_start(struct walk *walk)
{
	(void)walk;
	return true;
}

// The code that a handler returns to has no unwind entry. Returns 0 at any other.
static uint64_t find_registers(struct walk *walk, uint64_t pc)
{
	uint64_t code;
	_Static_assert(sizeof(code) == ARCH_CODE_BYTES, "one word has all the code");
	return walk_read(walk, pc, &code) ? arch_signal_registers_at((const uint8_t *)&code) : 0;
}

enum step_result cursor_step(struct walk *walk)
{
	const uint64_t *frame = walk->is_at_start ? walk->start.values : interrupted;
	// A caller's pc lies just before its return address. Any other may be at the second
	// instruction.
	uint64_t pc = frame[ARCH_DWARF_PC];
	bool is_caller = pc % ARCH_INSTRUCTION_ALIGNMENT;
	uint64_t offset = find_registers(walk, is_caller ? pc + 1 : pc);
	if (!offset && !is_caller)
		offset = find_registers(walk, pc - ARCH_INSTRUCTION_ALIGNMENT);
	if (!offset)
		return STEP_NO_ENTRY;
	uint64_t address = frame[ARCH_DWARF_SP] + offset;
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		if (!walk_read(walk, address + i * sizeof(uint64_t), &interrupted[i]))
			return STEP_FAILED;
	interrupted[ARCH_DWARF_PC] = arch_code_address(interrupted[ARCH_DWARF_PC]);
	return STEP_DONE;
}

bool cursor_register(int number, uint64_t *ret)
{
	*ret = interrupted[number];
	return true;
}

bool cursor_is_after_signal(void)
{
	return true;
}
