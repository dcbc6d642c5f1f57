// Counts how often a thread returns to an address.
#include "hostd/agent/returns.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "hostd/kernel/perf.h"

#define KEPT_FOR (10 * SECOND)

struct counter {
	pid_t tid;
	uint64_t address;
	int fd;
	int64_t expiry;
	UT_hash_handle hh;
};

static struct counter *counters;

void returns_forget(pid_t tid)
{
	struct counter *counter;
	HASH_FIND_INT(counters, &tid, counter);
	if (!counter)
		return;
	HASH_DEL(counters, counter);
	close(counter->fd);
	free(counter);
}

bool returns_count(pid_t tid, uint64_t address, uint64_t *ret)
{
	struct counter *counter;
	HASH_FIND_INT(counters, &tid, counter);
	if (!counter || counter->address != address) {
		returns_forget(tid);
		int fd = perf_open_breakpoint(tid, address);
		if (fd < 0)
			return false;
		counter = NEW(struct counter, .tid = tid, .address = address, .fd = fd);
		HASH_ADD_INT(counters, tid, counter);
	}
	counter->expiry = clock_now() + KEPT_FOR;
	return read(counter->fd, ret, sizeof(*ret)) == sizeof(*ret);
}

int64_t returns_expire(void)
{
	int64_t wake = NEVER;
	hash_each(counter, counters) {
		if (counter->expiry <= clock_now())
			returns_forget(counter->tid);
		else
			wake = MIN(wake, counter->expiry);
	}
	return wake;
}
