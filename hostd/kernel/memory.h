// Reading a process's memory, which needs the right to trace it but no stop.
#pragma once

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

// How many bytes could be read: a string, or memory, may end with a page.
size_t memory_read(pid_t tid, uint64_t address, void *bytes, size_t size);
// The registers, by their DWARF numbers, with a copy of the stack: up to `top` if that is in reach,
// and otherwise to its end or a limit.
Wire__Snapshot *memory_snapshot(pid_t tid, const uint64_t registers[ARCH_DWARF_REGISTERS],
				uint64_t top);
