// The machine code of in-process hooks.
//
//   the function:  jump ---> the trampoline:  call the runtime, if the next instruction is a point
//                                             the displaced instruction
//                                             ... the same for any further ones
//                  rest <---                  jump back
#pragma once

#include "hostd/arch/arch.h"

enum {
	DETOUR_BYTES = 31, // so that each byte, and the end, has a bit in 32
	TRAMPOLINE_BYTES = 1024,
};

// Whole instructions that a jump replaces. They may end with padding that is never reached.
struct detour {
	uint64_t address;
	// If the instructions are too short for a long jump, they get a short one to this address.
	// The long jump then lies there, in padding. Otherwise 0.
	uint64_t island;
	uint8_t length;
	uint8_t original[DETOUR_BYTES];
	uint8_t island_original[ARCH_JUMP_LENGTH];
};

struct trampoline {
	uint8_t code[TRAMPOLINE_BYTES];
	size_t size;
	// These go by an offset in the detour. The detour's end stands for the jump back.
	uint32_t starts;		    // a bit for each offset at which an instruction begins
	uint16_t hook_at[DETOUR_BYTES + 1]; // the call of the runtime; the same as copy_at without
	uint16_t copy_at[DETOUR_BYTES + 1];
	uint16_t pushed_at; // where a moved call has pushed its return address already, or 0
};

// Assembles a trampoline for an address. `points` has a bit for the offset of each instruction
// before which the runtime's `entry` is called, which may be the one after the detour. Returns
// false if something is out of reach, or cannot be moved.
bool arch_assemble_trampoline(const struct detour *detour, uint32_t points, uint64_t address,
			      uint64_t entry, struct trampoline *ret);
// For a pc in a call of the runtime, given as its distance from hook_at: returns how far the stack
// pointer is below the application's. A link register has then been pushed.
uint64_t arch_trampoline_depth(size_t distance);

// Returns how many of a detour's first bytes stay in their place. Its jump comes after those.
size_t arch_kept_bytes(const uint8_t *code);
// Each returns the length of the jump.
size_t arch_write_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to);
size_t arch_write_short_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to);
bool arch_short_jump_reaches(uint64_t from, uint64_t to);

// The stub lets a stopped thread make system calls for the tracer. It makes the call that its
// registers name. Then it sets the signal mask to what is stored at `mask_address`, puts back the
// registers, and goes on where the thread was, so it needs no tracer to finish.
struct stub {
	uint8_t code[ARCH_STUB_BYTES];
	size_t all_signals_at; // a signal mask with every bit set
	// What it needs below the thread's stack pointer, where there is none of the thread's data.
	uint8_t scratch[ARCH_SCRATCH_BYTES];
	uint64_t scratch_address, mask_address;
	// Registers that any system call discards, for arch_restore_discarded.
	uint8_t discarded[ARCH_SCRATCH_BYTES];
	size_t discarded_size;
};

// Returns false if the thread is in a state that the stub could not put back.
bool arch_assemble_stub(const struct stopped_thread *thread, const struct registers *before,
			struct stub *ret);
// Changes registers so that the thread runs the stub at `address`, for one system call.
void arch_prepare_call(struct registers *registers, const struct stub *stub, uint64_t address,
		       long number, const uint64_t arguments[ARCH_ARGUMENTS]);
// Call before the thread is taken out of the stub, by having its own registers set again.
bool arch_restore_discarded(const struct stopped_thread *thread, const struct stub *stub);

// Whether these words of a stack look like the middle of a signal frame, with the interrupted pc
// at words[0]. ARCH_SIGNAL_FRAME_REACH words on either side may be read. Gives the interrupted
// stack pointer.
bool arch_is_signal_frame(const uint64_t *words, uint64_t *sp);
