// Reading a process's memory, which needs the right to trace it but no stop.
#pragma once

#include <sys/uio.h>

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

// Returns how many bytes could be read, which is fewer than `size` where the mapped memory ends.
size_t memory_read(pid_t tid, uint64_t address, void *bytes, size_t size);
// Reads the pieces one after another into `bytes`, up to the first that is not mapped.
size_t memory_read_pieces(pid_t tid, const struct iovec *pieces, size_t count, void *bytes,
			  size_t size);
// Writes only where the process itself could.
bool memory_write(pid_t tid, uint64_t address, const void *bytes, size_t size);
// Returns the registers with a copy of the stack. The copy ends at `top` if that lies within 1 MiB
// above the stack pointer, and otherwise after 1 MiB or with the mapped memory.
Wire__Snapshot *memory_snapshot(pid_t tid, const uint64_t registers[ARCH_DWARF_REGISTERS],
				uint64_t top);
