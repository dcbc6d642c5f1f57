// A marker's semaphore in a process's memory.
#include "hostd/control/semaphore.h"

#include <errno.h>

#include "base/alloc.h"
#include "hostd/kernel/maps.h"

bool semaphore_read(const struct semaphore *semaphore, uint16_t *ret)
{
	ssize_t size = pread(semaphore->memory, ret, sizeof(*ret), (off_t)semaphore->address);
	if (size == 0) // the process has ended, or has another image
		errno = ESRCH;
	return size == sizeof(*ret);
}

static bool write_count(const struct semaphore *semaphore, uint16_t count)
{
	return pwrite(semaphore->memory, &count, sizeof(count), (off_t)semaphore->address) ==
	       sizeof(count);
}

bool semaphore_exists(const struct semaphore *semaphore)
{
	uint16_t count;
	if (!semaphore_read(semaphore, &count))
		return false;
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(semaphore->pid, &maps));
	return maps_has_code(&maps, semaphore->marker.address, semaphore->marker.inode,
			     semaphore->marker.offset);
}

bool semaphore_raise(const struct semaphore *semaphore)
{
	uint16_t count;
	return semaphore_read(semaphore, &count) && write_count(semaphore, count + 1);
}

void semaphore_lower(const struct semaphore *semaphore)
{
	uint16_t count;
	if (semaphore_exists(semaphore) && semaphore_read(semaphore, &count) && count)
		write_count(semaphore, count - 1);
}
