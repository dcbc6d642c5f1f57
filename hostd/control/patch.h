// The start of an instruction in a process, replaced by a trap. The tracer and the guardian both
// use this.
#pragma once

#include "hostd/arch/arch.h"

struct patch {
	uint64_t address;
	uint8_t original[ARCH_CODE_BYTES];
};

// The descriptor stays with the image that the process had: after exec, writes reach nothing.
int patch_open_memory(pid_t tid);
// Both write only where the code after the trap is still what it was.
bool patch_plant(int memory, const struct patch *patch);
void patch_lift(int memory, const struct patch *patch);
