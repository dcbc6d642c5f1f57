// One byte of a process's code, replaced by a trap.
#include "hostd/control/patch.h"

#include <fcntl.h>

#include "base/alloc.h"

int patch_open_memory(pid_t tid)
{
	cleanup_free char *path = xasprintf("/proc/%d/mem", tid);
	return open(path, O_RDWR | O_CLOEXEC);
}

static bool replace(int memory, const struct patch *patch, uint8_t from, uint8_t to)
{
	uint8_t code[ARCH_CODE_BYTES];
	ssize_t size = pread(memory, code, sizeof(code), (off_t)patch->address);
	if (size < 1 || code[0] != from)
		return false;
	for (ssize_t i = 1; i < size; i++)
		if (code[i] != patch->original[i] && code[i] != ARCH_TRAP) // a neighbour's
			return false;
	return pwrite(memory, &to, 1, (off_t)patch->address) == 1;
}

bool patch_plant(int memory, const struct patch *patch)
{
	return replace(memory, patch, patch->original[0], ARCH_TRAP);
}

void patch_lift(int memory, const struct patch *patch)
{
	replace(memory, patch, ARCH_TRAP, patch->original[0]);
}
