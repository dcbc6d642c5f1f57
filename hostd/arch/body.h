// Bodies of hooks: what the machine code that runs inside a process is given, and what it may do.
//
// A body is called at its first byte, as if it were the C function
//
//	void body(const struct hook_frame *frame, void *memory, uint64_t argument,
//		  const volatile uint32_t *agent);
//
// `memory` is the shared memory's address in the process. The agent lives for as long as
// `*agent & FUTEX_TID_MASK` is not 0, which only a body that waits needs to check.
//
// A body may read its own bytes, and cannot write them. It must not fault. The thread's red zone
// has been stepped over, and about 200 bytes more are in use: take no more than 256 bytes of stack.
//
// On x86-64 the four parameters are in rdi, rsi, rdx and rcx, and the stack is aligned as at a C
// function's entry. A body may change the arithmetic flags and every general register but rbp,
// which must point to the frame at every instruction, since stacks are unwound by it. It ends with
// `ret`. It must give back any other state that it changes, such as vector registers. The direction
// flag is the program's, so a string instruction needs pushfq, cld and popfq. rdtsc works, and %fs
// points to the thread's block.
#pragma once

#include "hostd/arch/arch.h"

// The program's registers at the hook, by their DWARF numbers, with its own stack pointer and
// program counter. With a copy of the stack they can be unwound like a sample.
struct hook_frame {
	uint64_t registers[ARCH_DWARF_REGISTERS];
};
