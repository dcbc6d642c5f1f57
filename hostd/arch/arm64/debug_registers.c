// arm64: watchpoints that ptrace sets.
//
// A watchpoint traps before its store, and would do so again and again. So the thread is let past
// that instruction with no watchpoints, up to a hardware breakpoint behind it. Unlike a single
// step, that also works for an exclusive store, which any trap since its load makes fail.
#include <elf.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "hostd/arch/arm64/words.h"

enum {
	MOST_SLOTS = 16,
	// Bits of a slot's control word. From bit 5 on, it has one for each byte that it covers.
	ENABLED_FOR_PROGRAM = 5,
	ON_LOADS = 1 << 3,
	ON_STORES = 2 << 3,
	// The address that a trap reports may be anywhere within the access, and SVE's are this
	// wide.
	WIDEST_ACCESS = 256,
};

// A register set of ptrace.
struct slots {
	uint32_t about; // its low byte is how many the processor has
	uint32_t unused;
	struct {
		uint64_t address;
		uint32_t control, unused;
	} items[MOST_SLOTS];
};

static size_t count_slots(const struct stopped_thread *thread, unsigned set)
{
	struct slots slots = { 0 };
	struct iovec where = { &slots, offsetof(struct slots, items) };
	thread->trace(PTRACE_GETREGSET, thread->tid, set, (uintptr_t)&where);
	return MIN(slots.about & 0xff, MOST_SLOTS);
}

// Writes all the slots that there are, so that the others are switched off.
static bool write_slots(const struct stopped_thread *thread, unsigned set, struct slots *slots,
			size_t used)
{
	size_t count = count_slots(thread, set);
	struct iovec where = { slots,
			       offsetof(struct slots, items) + count * sizeof(*slots->items) };
	return thread->trace(PTRACE_SETREGSET, thread->tid, set, (uintptr_t)&where) &&
	       used <= count;
}

static void add_breakpoint(struct slots *slots, size_t *used, uint64_t address)
{
	slots->items[*used].address = address;
	slots->items[*used].control = 0xf << 5 | ENABLED_FOR_PROGRAM;
	(*used)++;
}

static void add_watchpoint(struct slots *slots, size_t *used, const struct trigger *trigger)
{
	uint32_t bytes = ((1U << trigger->length) - 1) << trigger->address % 8;
	slots->items[*used].address = trigger->address / 8 * 8;
	slots->items[*used].control =
		bytes << 5 | ON_STORES | (trigger->sees_reads ? ON_LOADS : 0) | ENABLED_FOR_PROGRAM;
	(*used)++;
}

bool arch_load_triggers(const struct stopped_thread *thread, const struct trigger *triggers,
			size_t count, const struct passing *passing)
{
	struct slots breakpoints = { 0 }, watchpoints = { 0 };
	size_t breakpoint_count = 0, watchpoint_count = 0;
	for (size_t i = 0; i < passing->exit_count; i++)
		add_breakpoint(&breakpoints, &breakpoint_count, passing->exits[i]);
	for (size_t i = 0; i < count && !passing->exit_count; i++) {
		if (triggers[i].length)
			add_watchpoint(&watchpoints, &watchpoint_count, &triggers[i]);
		else
			add_breakpoint(&breakpoints, &breakpoint_count, triggers[i].address);
	}
	bool has_breakpoints = write_slots(thread, NT_ARM_HW_BREAK, &breakpoints, breakpoint_count);
	return write_slots(thread, NT_ARM_HW_WATCH, &watchpoints, watchpoint_count) &&
	       has_breakpoints;
}

size_t arch_count_trigger_slots(const struct stopped_thread *thread)
{
	size_t count = count_slots(thread, NT_ARM_HW_WATCH);
	return count ? MIN(count, ARCH_HARDWARE_SLOTS) : ARCH_HARDWARE_SLOTS;
}

// A function need not keep its return address in memory, and reads it well before it returns.
struct trigger arch_frame_end_trigger(uint64_t return_slot, uint64_t return_address)
{
	(void)return_slot;
	return (struct trigger){ .address = return_address };
}

static uint32_t read_word(const struct stopped_thread *thread, uint64_t address)
{
	uint32_t word = 0;
	thread->read_memory(thread->tid, address, &word, sizeof(word));
	return word;
}

static void add_exit(struct passing *passing, uint64_t address)
{
	for (size_t i = 0; i < passing->exit_count; i++)
		if (passing->exits[i] == address)
			return;
	if (passing->exit_count < MOST_EXITS)
		passing->exits[passing->exit_count++] = address;
}

// cmp, cmn, tst, ccmp and ccmn, which write no register.
static bool only_compares(uint32_t word)
{
	bool is_arithmetic = (word & 0x3f000000) == 0x31000000 || (word & 0x3f000000) == 0x2b000000;
	bool is_test = (word & 0x7f800000) == 0x72000000 || (word & 0x7f000000) == 0x6a000000;
	bool is_conditional = (word & 0x3fe00000) == 0x3a400000;
	return is_conditional || ((is_arithmetic || is_test) && first_register(word) == SP_OR_ZERO);
}

// The store at the pc would fail now. Takes the thread back to its load, if running from there
// again is sure to be harmless: because the program does so itself after a failure, or because
// nothing in between changes a register.
static void restart_atomic(const struct stopped_thread *thread, struct registers *registers,
			   struct passing *passing)
{
	uint64_t store = arch_pc(registers);
	uint64_t load = store - WORD_BYTES;
	bool changes_nothing = true;
	struct passing with_branches = *passing;
	for (; !is_exclusive_load(read_word(thread, load)); load -= WORD_BYTES) {
		if (store - load > LONGEST_ATOMIC * WORD_BYTES)
			return;
		uint32_t word = read_word(thread, load);
		struct instruction instruction = decode_word(word, load);
		if (instruction.target > store || (instruction.target && instruction.target < load))
			add_exit(&with_branches, instruction.target);
		changes_nothing &= instruction.target || only_compares(word);
	}
	uint64_t next = store + WORD_BYTES;
	bool tries_again = decode_word(read_word(thread, next), next).target == load;
	if (!tries_again && !changes_nothing)
		return;
	*passing = with_branches;
	arch_set_pc(registers, load);
	arch_set_registers(thread, registers);
}

// Notes each place at which the thread can be after the instruction at its pc.
static void begin_passing(const struct stopped_thread *thread, struct registers *registers,
			  struct passing *passing)
{
	uint32_t word = read_word(thread, arch_pc(registers));
	struct instruction instruction = decode_word(word, arch_pc(registers));
	bool is_indirect = instruction.kind == INSTRUCTION_RETURN ||
			   instruction.kind == INSTRUCTION_INDIRECT_JUMP ||
			   (instruction.kind == INSTRUCTION_CALL && !instruction.target);
	add_exit(passing, instruction_end(&instruction));
	if (instruction.target)
		add_exit(passing, instruction.target);
	if (is_indirect) // retaa and retab name no register
		add_exit(passing,
			 arch_code_address(
				 registers->raw.regs[MIN(base_register(word), ARCH_DWARF_LINK)]));
	if (is_exclusive_store(word))
		restart_atomic(thread, registers, passing);
}

static unsigned end_passing(const struct trigger *triggers, size_t count, struct passing *passing)
{
	unsigned fired = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t distance = triggers[i].address - passing->accessed + WIDEST_ACCESS;
		if (triggers[i].length && (!passing->accessed || distance < 2 * WIDEST_ACCESS))
			fired |= 1U << i;
	}
	*passing = (struct passing){ 0 };
	return fired;
}

unsigned arch_find_fired(const struct stopped_thread *thread, const struct trigger *triggers,
			 size_t count, struct passing *passing)
{
	if (passing->exit_count)
		return end_passing(triggers, count, passing);
	siginfo_t info;
	struct registers registers;
	if (!thread->trace(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info) ||
	    info.si_code != TRAP_HWBKPT || !arch_get_registers(thread, &registers))
		return 0;
	unsigned fired = 0;
	for (size_t i = 0; i < count; i++)
		if (!triggers[i].length && triggers[i].address == arch_pc(&registers))
			fired |= 1U << i;
	passing->accessed = fired ? 0 : (uintptr_t)info.si_addr << 8 >> 8;
	begin_passing(thread, &registers, passing);
	return fired;
}
