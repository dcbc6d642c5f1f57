// All that depends on the processor: registers, system call numbers and instructions.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "hostd/arch/io_call.h"

enum {
	ARCH_HARDWARE_SLOTS = 4, // breakpoints a thread
	ARCH_TRAP = 0xcc,	 // the byte of a software breakpoint
	ARCH_TRAP_LENGTH = 1,	 // how far past it the thread stands afterwards
	ARCH_CALL_LENGTH = 2,	 // of the instruction that makes a system call
	ARCH_CODE_BYTES = 8,	 // as much of an instruction as the functions below look at
	ARCH_ARGUMENT_REGISTERS = 0x3003c, // for perf: cx, dx, si, di, r8, r9
	ARCH_BREAKPOINT_LENGTH = sizeof(long),
	ARCH_DWARF_SP = 7,
	ARCH_DWARF_PC = 16,
	ARCH_DWARF_REGISTERS = 17,
	ARCH_UNWIND_REGISTERS = 0xff01ff, // for perf: all of those
};

struct registers {
	struct user_regs_struct raw;
};

uint64_t arch_pc(const struct registers *registers);
uint64_t arch_sp(const struct registers *registers);
void arch_set_pc(struct registers *registers, uint64_t pc);
// A function's integer argument, at its first instruction.
uint64_t arch_argument(const struct registers *registers, size_t index);

void arch_sampled_arguments(const uint64_t sampled[6], int64_t ret[6]);
// Both give the registers by their DWARF numbers.
void arch_dwarf_registers(const struct registers *registers, uint64_t ret[ARCH_DWARF_REGISTERS]);
void arch_sampled_registers(const uint64_t sampled[ARCH_DWARF_REGISTERS],
			    uint64_t ret[ARCH_DWARF_REGISTERS]);
// glibc keeps a thread's own data just above its stack.
uint64_t arch_thread_pointer(const struct registers *registers);
// Whether a relocation fills its slot with a function's address: by symbol, or by an IFUNC's
// resolver.
bool arch_binds_symbol(uint32_t relocation);
bool arch_binds_resolver(uint32_t relocation);
// A function's return address lies at the stack pointer of its first instruction. This is the
// stack pointer after its return.
uint64_t arch_sp_after_return(uint64_t entry_sp);

// Names the architecture of a program, by the start of its ELF header. NULL if it is our own.
const char *arch_foreign_name(unsigned elf_class, unsigned elf_machine);

// NULL for a number that has none.
const char *arch_call_name(long number);
// What a file, pipe or socket call works on. Its kind is IO_NONE for any other.
struct io_call arch_io_call(long number);

// The system call that the thread stopped in, or -1.
long arch_call_number(const struct registers *registers);
// Whether the call was made with the numbers of another architecture: i386 or x32. `code` is what
// lies before the program counter, and is only needed if arch_call_is_surely_native says no.
bool arch_call_is_surely_native(const struct registers *registers);
bool arch_call_is_foreign(const struct registers *registers, const uint8_t code[ARCH_CALL_LENGTH]);
uint64_t arch_call_argument(const struct registers *registers, size_t index);
long arch_call_result(const struct registers *registers);
void arch_set_call_result(struct registers *registers, long result);

// Where a blocking call has its timeout.
enum wait_timeout {
	TIMEOUT_NONE,
	TIMEOUT_MILLISECONDS, // in an argument
	TIMEOUT_TIMESPEC,     // behind an argument
	TIMEOUT_SLEEP,	      // the same, and the next argument points to the time that is left
	TIMEOUT_CLOCK_SLEEP,  // the same, on the clock in the first argument
	TIMEOUT_FUTEX,	      // behind an argument; a duration only for FUTEX_WAIT
	TIMEOUT_RECEIVE,      // in the socket that is an argument
	TIMEOUT_SEND,
};

// A call that the kernel does not simply make again after a stop. It fails with EINTR, or goes on
// through restart_syscall.
struct fragile_call {
	long number;
	enum wait_timeout timeout;
	size_t argument;
	long result_at_timeout;
	bool uses_restart_syscall;
};

// NULL for any other call.
const struct fragile_call *arch_fragile_call(long number);

bool arch_call_makes_task(long number);
// The CLONE_* flags of the call that has just made a task. clone3 has them in memory: then
// *address is where, and otherwise 0.
uint64_t arch_clone_flags(const struct registers *registers, uint64_t *address);

// Whether the kernel emulates it under a uprobe, which then costs a fraction.
bool arch_kernel_emulates(const uint8_t code[ARCH_CODE_BYTES]);
// A register's DWARF number, by any of its names in assembly; or -1.
int arch_register_number(const char *name, size_t length);
// Whether an instruction can be executed by itself while all other threads are stopped.
bool arch_can_step(const uint8_t code[ARCH_CODE_BYTES]);

struct emulation {
	bool stores;
	uint64_t address, value;
};

// Applies one of the instructions that functions commonly begin with to the registers.
bool arch_emulate(const uint8_t code[ARCH_CODE_BYTES], struct registers *registers,
		  struct emulation *ret);
