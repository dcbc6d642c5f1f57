// What the runtime, which is the code of in-process hooks, needs of the processor.
#pragma once

#include "hostd/arch/arch.h"

// The start of the runtime's image. The offsets, from there, are stages of its entry code.
struct runtime_header {
	uint64_t magic;
	uint64_t version;
	uint64_t control;      // the address of the process's struct control_page
	uint16_t entry;	       // as at any function's first instruction
	uint16_t frame_opened; // a struct runtime_frame is at the stack pointer, but is unfinished
	uint16_t frame_marked; // the frame is whole, and its mark tells where it is
	uint16_t frame_unmarked; // as after frame_opened
	uint16_t frame_closed;	 // as at the entry
	uint16_t entry_end;	 // the C code follows
	uint32_t call_state;	 // from runtime_find_call_state
};

// What the entry code saves on the thread's stack.
struct runtime_frame {
	uint64_t registers[ARCH_DWARF_REGISTERS]; // the application's, with the point as its pc
	uint64_t flags;
	uint64_t mark; // the frame's own address plus RUNTIME_MARK
} __attribute__((aligned(ARCH_FRAME_ALIGNMENT)));

enum {
	RUNTIME_MARK = 0x7ac3e5d1
};

// For runtime_real. A double is passed as the integer that has its bits.
enum real_operation {
	REAL_ADD,
	REAL_SUBTRACT,
	REAL_MULTIPLY,
	REAL_DIVIDE,
	REAL_EQUAL,
	REAL_UNEQUAL,
	REAL_LESS,
	REAL_AT_MOST,
	// These have only a left operand.
	REAL_FROM_INTEGER,
	REAL_FROM_FLOAT,
	REAL_TO_INTEGER,
};

// The processor's header defines these:
//
// - runtime_system_call(number, a, b, c, d, e, f) returns minus errno on failure.
// - runtime_thread_word(offset) reads 32 bits of the thread's control block.
// - runtime_thread_pointer() gives that block's address, which may be 0.
// - RUNTIME_OWN_CALLS describes, for seccomp, the system calls that only this processor needs.
// - runtime_tid_offsets lists where C libraries keep the thread's id in it.
// - runtime_counter() reads the counter that the kernel calls RUNTIME_CLOCK_SOURCE.
// - runtime_counter_frequency() gives its rate in hertz, or 0 if that must be measured.
// - runtime_may_read_counter() says whether the thread may, which the vDSO's clock needs too.
// - runtime_argument(frame, index) and runtime_result(frame).
// - runtime_argument_address(frame, index) is where an argument on the stack is, at an entry.
// - runtime_call_number(frame) and runtime_call_argument(frame, index), before a system call.
// - runtime_find_call_state() is for the agent: it says which registers runtime_call must keep.
// - runtime_call(address, arguments, state) calls a function, and keeps the vector registers.
// - runtime_branch_is_taken(frame, condition).
// - runtime_vector(index) reads half of a vector register, as protocol/formula.h counts them.
// - runtime_real(operation, left, right) leaves all floating-point state as it was.
// - runtime_frame_from(registers, ret) and runtime_frame_to(frame, registers).
#ifdef __x86_64__
#include "hostd/arch/x86_64/include/runtime.h"
#elif defined(__aarch64__)
#include "hostd/arch/arm64/include/runtime.h"
#endif
