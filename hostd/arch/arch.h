// All that depends on the processor. A port is a folder like x86_64/ and arm64/: it has the four
// headers of their include/, and defines what is declared here.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#include "hostd/arch/calls.h"

#ifdef __x86_64__
#include "hostd/arch/x86_64/include/machine.h"
#elif defined(__aarch64__)
#include "hostd/arch/arm64/include/machine.h"
#endif

enum {
	ARCH_ARGUMENTS = 6 // how many integer arguments of a function or system call can be read
};

// Registers

// A thread that ptrace has stopped, and the tracer's ways to reach it.
struct stopped_thread {
	pid_t tid;
	uint64_t first_argument; // of the system call that it was last seen to enter
	bool (*trace)(enum __ptrace_request request, pid_t tid, uintptr_t address, uintptr_t data);
	size_t (*read_memory)(pid_t tid, uint64_t address, void *bytes, size_t size);
	bool (*read_call)(pid_t tid, char *text, size_t size); // /proc/TID/syscall
};

// These two fail for a thread that has been killed, or runs a 32-bit program.
bool arch_get_registers(const struct stopped_thread *thread, struct registers *ret);
bool arch_set_registers(const struct stopped_thread *thread, const struct registers *registers);

struct register_set {
	unsigned note_type;
	size_t size;
};

// The PTRACE_GETREGSET that has the vector registers, ARCH_VECTORS_AT bytes into it.
extern const struct register_set arch_vector_set;

uint64_t arch_pc(const struct registers *registers);
uint64_t arch_sp(const struct registers *registers);
void arch_set_pc(struct registers *registers, uint64_t pc);
void arch_set_sp(struct registers *registers, uint64_t sp);
// Returns the address of the thread's own data, which glibc keeps just above the thread's stack.
// Its descriptor is there, or up to ARCH_DESCRIPTOR_DEPTH bytes below.
uint64_t arch_thread_pointer(const struct registers *registers);
// Orders the registers by their DWARF numbers.
void arch_dwarf_registers(const struct registers *registers, uint64_t ret[ARCH_DWARF_REGISTERS]);
// Orders the registers that perf has sampled for ARCH_UNWIND_REGISTERS by their DWARF numbers.
void arch_sampled_registers(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT],
			    uint64_t ret[ARCH_DWARF_REGISTERS]);
// These two give the flags that a branch tests. `condition` is that of a struct instruction.
uint64_t arch_sampled_flags(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT]);
uint64_t arch_flags(const struct registers *registers);
bool arch_branch_is_taken(uint64_t flags, unsigned condition);

// What a signal has interrupted, as the context on its handler's stack has it.
struct arch_interruption {
	uint64_t pc, sp;
	uint64_t blocked; // signals
};

struct arch_interruption arch_read_interruption(const uint8_t context[ARCH_SIGNAL_CONTEXT_BYTES]);
// Only where libunwind is not used. If this is the code that a handler returns to, returns how far
// above the stack pointer the interrupted registers are, in DWARF's order; and otherwise 0.
uint64_t arch_signal_registers_at(const uint8_t code[ARCH_CODE_BYTES]);

// Calls of functions

// These two need the registers at a function's first instruction. `stack_top` is the word at the
// stack pointer.
uint64_t arch_argument(const struct registers *registers, size_t index);
uint64_t arch_return_address(const struct registers *registers, uint64_t stack_top);
// The same two, from the registers that perf has sampled for ARCH_ENTRY_REGISTERS.
void arch_sampled_arguments(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
			    int64_t ret[ARCH_ARGUMENTS]);
uint64_t arch_sampled_return_address(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
				     uint64_t stack_top);
// Returns the stack pointer after a function's return, given that at its first instruction.
uint64_t arch_sp_after_return(uint64_t entry_sp);
// Returns the integer result of the function that has just returned.
int64_t arch_function_result(const struct registers *registers);

// Debug registers

// What a thread traps on: running the instruction at the address, or touching the bytes there.
struct trigger {
	uint64_t address;
	unsigned length; // 0 for an instruction
	bool sees_reads; // and not only writes
};

enum {
	MOST_EXITS = 4
};

// Where a processor traps before the access: the thread is on its way past that instruction.
struct passing {
	uint64_t exits[MOST_EXITS]; // it traps again at one of these
	size_t exit_count;	    // 0 if it is not passing
	uint64_t accessed;	    // the address, or 0 if that is not known
};

// Writes the thread's debug registers. Without triggers and without passing, this clears them.
bool arch_load_triggers(const struct stopped_thread *thread, const struct trigger *triggers,
			size_t count, const struct passing *passing);
size_t arch_count_trigger_slots(const struct stopped_thread *thread);
// Returns a bit for each trigger that may have fired. If this begins or ends the passing, the
// triggers must be loaded again.
unsigned arch_find_fired(const struct stopped_thread *thread, const struct trigger *triggers,
			 size_t count, struct passing *passing);
// Returns a trigger that fires as a function returns. `return_slot` is where its frame has the
// return address.
struct trigger arch_frame_end_trigger(uint64_t return_slot, uint64_t return_address);

// The calling convention

// The DWARF numbers of the registers that have the first integer arguments.
extern const uint8_t arch_argument_registers[ARCH_REGISTER_ARGUMENTS];

// The same for Go's own functions.
extern const uint8_t arch_go_argument_registers[ARCH_ARGUMENTS];

// What the convention needs to know of an argument's or a result's type.
struct arch_passed_value {
	uint64_t size, alignment;
	uint32_t integer_bytes, real_bytes; // a bit for each of its first bytes that is part of one
	uint64_t real_size;		    // of its real members, or 0 if it has none
	bool has_unlike_reals;
	bool is_misaligned; // some member is
	bool has_long_double;
	bool is_by_address; // a C++ class that may not be copied byte by byte
};

// What a call's earlier arguments have taken. It begins zeroed.
struct arch_call_layout {
	unsigned integers, vectors;
	uint64_t stack_bytes;
};

struct arch_argument_place {
	bool is_on_stack;
	int64_t stack_offset;  // from the stack pointer at the function's first instruction
	unsigned registers[4]; // by their DWARF numbers
	size_t register_count;
	size_t register_bytes; // how much of the value each has
	bool has_address;      // of the value, and not the value itself
};

// Call the first unless the function returns nothing, and then the second for each argument.
void arch_place_result(struct arch_call_layout *layout, const struct arch_passed_value *result);
void arch_place_argument(struct arch_call_layout *layout, const struct arch_passed_value *value,
			 struct arch_argument_place *ret);

// System calls

extern const uint8_t arch_call_instruction[ARCH_CALL_LENGTH];
extern const uint8_t *const arch_foreign_call_instruction; // makes a 32-bit call; or NULL

// Returns the number of the system call that the thread has stopped in, or -1.
long arch_call_number(const struct registers *registers);
// Returns the address of the instruction that has made that call.
uint64_t arch_call_address(const struct registers *registers);
// Must also work at the call's exit.
uint64_t arch_call_argument(const struct registers *registers, size_t index);
long arch_call_result(const struct registers *registers);
// With -ERESTARTNOHAND, the call is made again.
void arch_set_call_result(struct registers *registers, long result);
// Whether the pc is back at the call's instruction, as some kernels have it in a stop.
bool arch_call_is_ahead(const struct registers *registers);
// Whether that is the work of arch_set_call_result. The kernel does not know of it then, and does
// not let the call fail with EINTR when a signal's handler runs.
bool arch_call_is_rewound(const struct registers *registers);
// At a system call stop: true at every entry, and at few exits or none.
bool arch_call_may_be_entry(const struct registers *registers);
// Whether the call was made with the numbers of another ABI, such as a 32-bit one. `code` is the
// instruction before the program counter. It need not be read if arch_call_is_surely_native.
bool arch_call_is_foreign(const struct registers *registers, const uint8_t code[ARCH_CALL_LENGTH]);
bool arch_call_is_surely_native(const struct registers *registers);

// Instructions

// The instruction that a software breakpoint writes over the program's.
extern const uint8_t arch_trap[ARCH_TRAP_LENGTH];

// Returns the address of the trap that has just stopped the thread.
uint64_t arch_trap_address(const struct registers *registers);
// Whether the instruction can be single-stepped while all other threads are stopped.
bool arch_can_step(const uint8_t code[ARCH_CODE_BYTES]);
// Whether the kernel emulates the instruction under a uprobe, which is far cheaper than a step.
bool arch_kernel_emulates(const uint8_t code[ARCH_CODE_BYTES]);

// For an instruction that opens a frame with a frame pointer, or that returns: gives how far the
// stack pointer is below that at the function's entry. Returns -1 for any other.
int arch_depth_outside_frame(const uint8_t code[ARCH_CODE_BYTES]);

// The words, if any, that an emulated instruction writes to memory.
struct emulation {
	uint64_t address, words[2];
	size_t word_count;
};

// Applies an instruction to the registers, if it is one that functions commonly begin with. The
// caller makes the store.
bool arch_emulate(const uint8_t code[ARCH_CODE_BYTES], struct registers *registers,
		  struct emulation *ret);

// ELF files

// Names the architecture that an ELF header states, or returns NULL if it is the agent's own.
const char *arch_foreign_name(unsigned elf_class, unsigned elf_machine);
// Whether a type of relocation fills its slot with the address of a symbol.
bool arch_binds_symbol(uint32_t relocation);
// Whether a type of relocation fills its slot with the result of an IFUNC's resolver.
bool arch_binds_resolver(uint32_t relocation);
// Whether it fills the slot with a library's number in the dynamic thread vector.
bool arch_binds_tls_module(uint32_t relocation);
// Whether it fills the slot with a thread-local variable's distance from the thread pointer.
bool arch_binds_tls_distance(uint32_t relocation);
// Whether it fills a descriptor, whose second word has that distance, or else points to the
// library's number.
bool arch_binds_tls_descriptor(uint32_t relocation);
// Returns the distance from the thread pointer to the program's own thread-local block, given the
// program's PT_TLS segment.
int64_t arch_program_tls_distance(uint64_t address, uint64_t size, uint64_t alignment);

// Operands of markers

// Stands for variable + offset + base + index * scale, or for the memory at that address.
struct arch_operand {
	int base, index; // registers by their DWARF numbers, or -1
	uint32_t scale;
	int64_t offset;
	const char *variable; // a symbol's name, within the parsed text; or NULL
	size_t variable_length;
	bool is_memory;
};

// Returns the length of the first operand in a marker's list of them.
size_t arch_operand_length(const char *list);
// Parses an operand in the assembler's syntax. Returns false for a form that is not supported.
bool arch_operand_parse(const char *text, struct arch_operand *ret);
// Returns a register's DWARF number, given any of its names in assembly; or -1.
int arch_register_number(const char *name, size_t length);
