// x86-64: the constants and types of arch.h. Include that header, not this one.
#pragma once

#include <linux/audit.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/user.h>

struct registers {
	struct user_regs_struct raw;
};

enum {
	ARCH_DWARF_SP = 7,
	ARCH_DWARF_PC = 16,
	ARCH_DWARF_REGISTERS = 17,
	ARCH_DWARF_FRAME_POINTER = 6,
	ARCH_HAS_LINK_REGISTER = false, // a call pushes its return address
	ARCH_DWARF_LINK = ARCH_DWARF_PC,
	ARCH_REGISTER_ARGUMENTS = 6,
	ARCH_PRESERVED_REGISTERS = 0x1f0c8, // by a call: rbx, rbp, rsp, r12 to r15, and the pc
	ARCH_DWARF_FIRST_VECTOR = 17,
	ARCH_VECTORS = 16,
	ARCH_VECTOR_BYTES = 16,
	ARCH_VECTORS_AT = offsetof(struct user_fpregs_struct, xmm_space),
};

// For reading variables.
typedef __float128 arch_quadruple;

enum {
	ARCH_RED_ZONE = 128, // bytes below the stack pointer that a function may use
	ARCH_LONG_DOUBLE_BITS = 80,
	ARCH_DTV_AT = 8, // where the thread's control block points to its dynamic thread vector
	ARCH_DESCRIPTOR_DEPTH = 0, // pthread_self gives the thread pointer itself
};

// Values of perf's sample_regs_user, with the bits of asm/perf_regs.h.
enum {
	ARCH_UNWIND_REGISTERS = 0xff03ff, // ax to flags, and r8 to r15
	ARCH_UNWIND_REGISTER_COUNT = 18,
	ARCH_ENTRY_REGISTERS = 0x3003c, // cx, dx, si, di, r8 and r9: a function's arguments
	ARCH_ENTRY_REGISTER_COUNT = 6,
};

enum {
	ARCH_HARDWARE_SLOTS = 4,	       // hardware breakpoints for each thread
	ARCH_BREAKPOINT_LENGTH = sizeof(long), // perf's bp_len for one
	ARCH_TRUSTS_PERF_BREAKPOINTS = true,
	ARCH_FORGETS_STOPPED_CALL = false,
	ARCH_LARGEST_PAGE = 4096,
	ARCH_TRAP_LENGTH = 1,
	ARCH_TRAP_SIGNAL_CODE = SI_KERNEL,  // the si_code of a trap's SIGTRAP
	ARCH_CALL_LENGTH = 2,		    // of the instruction that makes a system call
	ARCH_FOREIGN_CALL_BIT = 0x40000000, // in the number of an x32 call
	ARCH_LONGEST_INSTRUCTION = 15,
	ARCH_INSTRUCTION_ALIGNMENT = 1,
	ARCH_DIRECT_CALL_LENGTH = 5,
	ARCH_SIGNAL_CONTEXT_BYTES = 304, // the kernel's struct ucontext
	ARCH_CODE_BYTES = 8,		 // as much of an instruction as arch.h's functions look at
};

// For in-process hooks.
enum {
	ARCH_JUMP_LENGTH = 5,
	ARCH_JUMP_REACH = 0x7f000000, // a little less than a jump's, to leave room for an arena
	ARCH_SHORT_JUMP_LENGTH = 2,
	ARCH_SHORT_REACH = 130,
	ARCH_STUB_BYTES = 152,
	ARCH_SCRATCH_BYTES = 8, // a signal mask
	ARCH_SIGNAL_FRAME_REACH = 2,
	ARCH_FRAME_ALIGNMENT = 8,
};

#define ARCH_AUDIT AUDIT_ARCH_X86_64 // how seccomp filters know the architecture
#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"

enum {
	ARCH_CALL_POLL = SYS_poll // -1 on an architecture that has only ppoll
};

// A return address is stored as it is.
static inline uint64_t arch_code_address(uint64_t address)
{
	return address;
}
