// Sees through the trampolines and the runtime of in-process hooks.
#pragma once

#include "hostd/arch/arch.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

// Whether the address is in an arena of hooks.
bool hook_frames_hold(struct space *space, uint64_t address);
// Takes the registers of a frame whose pc is in an arena, and makes them those that the application
// has at the hooked instruction. `stack` is a copy from `stack_start` on. Returns false if that
// cannot be done.
bool hook_frames_leave(struct space *space, uint64_t registers[ARCH_DWARF_REGISTERS],
		       const ProtobufCBinaryData *stack, uint64_t stack_start);
