// The semaphores of markers.
#include "hostd/collect/semaphores.h"

#include <errno.h>
#include <fcntl.h>

#include "hostd/proc/task.h"

// Gives 0, or an errno; or -1 if it has another value.
static int exchange(pid_t pid, uint64_t address, uint16_t from, uint16_t to)
{
	cleanup_free char *path = xasprintf("/proc/%d/mem", task_find_alive(pid));
	cleanup_close int fd = open(path, O_RDWR | O_CLOEXEC);
	uint16_t value;
	if (fd < 0 || pread(fd, &value, sizeof(value), (off_t)address) < 0)
		return errno;
	return value != from ? -1 : pwrite(fd, &to, sizeof(to), (off_t)address) < 0 ? errno : 0;
}

struct error *semaphores_raise(pid_t pid, const Wire__Breakpoint *located, struct addresses *raised)
{
	array_each(site, located->sites, located->n_sites) {
		int code = (*site)->semaphore ? exchange(pid, (*site)->semaphore, 0, 1) : -1;
		if (code > 0)
			return error_os(code, "cannot switch the marker %s on", (*site)->marker);
		if (!code)
			array_push(raised->items, raised->count, (*site)->semaphore);
	}
	return NULL;
}

void semaphores_lower(pid_t pid, const Wire__Breakpoint *located, const struct addresses *raised)
{
	array_each(site, located->sites, located->n_sites)
		array_each(address, raised->items, raised->count)
			if (*address == (*site)->semaphore)
				exchange(pid, *address, 1, 0);
}
