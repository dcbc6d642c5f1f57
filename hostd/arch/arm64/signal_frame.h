// arm64: what the kernel puts on the stack for a signal's handler, and rt_sigreturn takes off
// again. Only this folder uses this.
#pragma once

#include "hostd/arch/arch.h"

enum {
	FPSIMD_RECORD = 0x46508001,
	SVE_RECORD = 0x53564501,
};

struct fpsimd_record {
	uint32_t kind, size;
	uint32_t status, control;
	uint8_t vectors[ARCH_VECTORS][ARCH_VECTOR_BYTES];
};

// The registers follow: z0 to z31, p0 to p15, and the first-fault register.
struct sve_record {
	uint32_t kind, size;
	uint16_t vector_bytes, flags;
	uint32_t unused;
};

struct signal_frame {
	siginfo_t signal;
	uint64_t flags, link;
	stack_t alternate_stack;
	uint64_t blocked;
	uint8_t room_for_more_signals[120];
	_Alignas(16) uint64_t fault_address;
	struct user_regs_struct registers;
	_Alignas(16) uint8_t records[4096]; // up to one whose kind is 0
};

_Static_assert(sizeof(struct signal_frame) == ARCH_SCRATCH_BYTES, "the kernel's size");
_Static_assert(offsetof(struct signal_frame, registers) + sizeof(struct user_regs_struct) ==
		       ARCH_SIGNAL_CONTEXT_BYTES,
	       "the kernel's layout");
