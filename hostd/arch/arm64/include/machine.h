// arm64: the constants and types of arch.h. Include that header, not this one.
#pragma once

#include <linux/audit.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/user.h>

// Where a stopped thread is with respect to a system call. syscalls.c works this out.
enum call_stage {
	CALL_NONE,
	CALL_ENTERED,
	CALL_LEFT,  // the pc is after the instruction, and x0 has the result
	CALL_AHEAD, // the pc is at the instruction, as the call is yet to be made, or made again
};

struct registers {
	struct user_regs_struct raw;
	uint64_t thread_pointer;
	enum call_stage call_stage;
	long call_number;
	uint64_t first_argument; // of the call, whose result takes its place in x0
};

enum {
	ARCH_DWARF_FRAME_POINTER = 29,
	ARCH_HAS_LINK_REGISTER = true,
	ARCH_DWARF_LINK = 30,
	ARCH_DWARF_SP = 31,
	ARCH_DWARF_PC = 32,
	ARCH_DWARF_REGISTERS = 33,
	ARCH_DWARF_FIRST_VECTOR = 64,
	ARCH_VECTORS = 32,
	ARCH_VECTOR_BYTES = 16,
	ARCH_VECTORS_AT = offsetof(struct user_fpsimd_struct, vregs),
	ARCH_REGISTER_ARGUMENTS = 8,
};

#define ARCH_PRESERVED_REGISTERS UINT64_C(0x1bff80000) // by a call: x19 to x29, sp, and the pc

// For reading variables.
typedef long double arch_quadruple;

enum {
	ARCH_RED_ZONE = 0, // bytes below the stack pointer that a function may use
	ARCH_LONG_DOUBLE_BITS = 128,
	ARCH_DTV_AT = 0, // where the thread's control block points to its dynamic thread vector
	// A thread's descriptor, which pthread_self gives, begins at most this far below the thread
	// pointer.
	ARCH_DESCRIPTOR_DEPTH = 2048,
};

// Values of perf's sample_regs_user, with the bits of asm/perf_regs.h.
#define ARCH_UNWIND_REGISTERS UINT64_C(0x1ffffffff) // all, in DWARF's order
enum {
	ARCH_UNWIND_REGISTER_COUNT = 33,
	ARCH_ENTRY_REGISTERS = 0x4000003f, // x0 to x5, and the link register
	ARCH_ENTRY_REGISTER_COUNT = 7,
};

enum {
	// The kernel steps a thread past a perf event's breakpoint by itself. If ptrace resumes the
	// thread in between, that step is cancelled, and all its breakpoints stay off for good.
	ARCH_TRUSTS_PERF_BREAKPOINTS = false,
	// /proc shows no system call for a thread that was stopped in one. Only the tracer can
	// tell.
	ARCH_FORGETS_STOPPED_CALL = true,
	ARCH_HARDWARE_SLOTS = 4,    // hardware watchpoints for each thread
	ARCH_BREAKPOINT_LENGTH = 4, // perf's bp_len for a breakpoint
	ARCH_TRAP_LENGTH = 4,
	ARCH_TRAP_SIGNAL_CODE = TRAP_BRKPT, // the si_code of a trap's SIGTRAP
	ARCH_CALL_LENGTH = 4,		    // of the instruction that makes a system call
	ARCH_LONGEST_INSTRUCTION = 4,
	ARCH_INSTRUCTION_ALIGNMENT = 4,
	ARCH_DIRECT_CALL_LENGTH = 4,
	ARCH_SIGNAL_CONTEXT_BYTES = 584, // a siginfo_t, and a struct ucontext up to its pstate
	ARCH_CODE_BYTES = 8,		 // as much code as arch.h's functions look at
	ARCH_LARGEST_PAGE = 64 << 10,
};

// For in-process hooks.
enum {
	ARCH_JUMP_LENGTH = 4,
	ARCH_JUMP_REACH = 126 << 20, // a little less than a jump's, to leave room for an arena
	ARCH_SHORT_JUMP_LENGTH = 4,
	ARCH_SHORT_REACH = 0,
	ARCH_STUB_BYTES = 48,
	ARCH_SCRATCH_BYTES = 4688, // a signal frame
	ARCH_SIGNAL_FRAME_REACH = 3,
	ARCH_FRAME_ALIGNMENT = 16,
};

#define ARCH_AUDIT AUDIT_ARCH_AARCH64 // how seccomp filters know the architecture
#define ARCH_VDSO_CLOCK "__kernel_clock_gettime"

enum {
	ARCH_CALL_POLL = -1,	   // there is only ppoll
	ARCH_FOREIGN_CALL_BIT = 0, // a 64-bit program has only one kind of system call
};

// Takes off the signature that pointer authentication has put on a return address, and any tag. The
// instruction needs no key, and does nothing on processors without that feature.
static inline uint64_t arch_code_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;
	__asm__("hint 7" : "+r"(link)); // xpaclri
	return link << 8 >> 8;
}
