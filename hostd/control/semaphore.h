// A marker's semaphore: a 16-bit counter, in the program's data, of the tools that watch the
// marker. The program skips the marker while the counter is 0. This changes the counter through
// /proc/PID/mem, for the agent and for the guardian.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct semaphore {
	pid_t pid;
	int memory; // from patch_open_memory, so that it reaches nothing after an exec
	uint64_t address;
	struct {
		uint64_t address, inode, offset;
	} marker; // while the marker's code is mapped, the counter's address is valid too
};

// Returns false and sets errno if the counter cannot be read.
bool semaphore_read(const struct semaphore *semaphore, uint16_t *ret);
// False after an exec, or once the marker's library has been unloaded.
bool semaphore_exists(const struct semaphore *semaphore);
// Adds 1. Returns false and sets errno if it cannot.
bool semaphore_raise(const struct semaphore *semaphore);
// Subtracts 1, unless the counter is 0 or no longer exists.
void semaphore_lower(const struct semaphore *semaphore);
