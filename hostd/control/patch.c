// The start of an instruction in a process, replaced by a trap.
#include "hostd/control/patch.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "hostd/kernel/exec_lock.h"

int patch_open_memory(pid_t tid)
{
	cleanup_free char *path = xasprintf("/proc/%d/mem", tid);
	return exec_lock_open(tid, path, O_RDWR | O_CLOEXEC);
}

static bool replace(int memory, const struct patch *patch, const uint8_t *from, const uint8_t *to)
{
	uint8_t code[ARCH_CODE_BYTES];
	ssize_t size = pread(memory, code, sizeof(code), (off_t)patch->address);
	if (size < ARCH_TRAP_LENGTH || memcmp(code, from, ARCH_TRAP_LENGTH) != 0)
		return false;
	for (ssize_t i = ARCH_TRAP_LENGTH; i + ARCH_TRAP_LENGTH <= size; i += ARCH_TRAP_LENGTH) {
		bool is_unchanged = !memcmp(code + i, patch->original + i, ARCH_TRAP_LENGTH);
		bool is_another_trap = !memcmp(code + i, arch_trap, ARCH_TRAP_LENGTH);
		if (!is_unchanged && !is_another_trap)
			return false;
	}
	return pwrite(memory, to, ARCH_TRAP_LENGTH, (off_t)patch->address) == ARCH_TRAP_LENGTH;
}

bool patch_plant(int memory, const struct patch *patch)
{
	return replace(memory, patch, patch->original, arch_trap);
}

void patch_lift(int memory, const struct patch *patch)
{
	replace(memory, patch, arch_trap, patch->original);
}
