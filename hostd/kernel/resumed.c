// The name of a wait that has been stopped and continued.
#include "hostd/kernel/resumed.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "hostd/kernel/memory.h"

enum {
	CLOCK_IDS = 16,
	MOST_DESCRIPTORS = 1 << 20, // a larger second argument is a pointer, and no count for poll
};

static bool points_to_duration(pid_t tid, uint64_t address)
{
	struct timespec time;
	if (memory_read(tid, address, &time, sizeof(time)) != sizeof(time))
		return false;
	return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < SECOND &&
	       (time.tv_sec || time.tv_nsec);
}

// clock_nanosleep(clock, 0, request, remainder). Clocks of CPU time have negative ids.
static bool is_clock_sleep(pid_t tid, const uint64_t *arguments)
{
	uint32_t upper_half = arguments[0] >> 32;
	bool is_clock =
		(int32_t)arguments[0] < CLOCK_IDS && (!upper_half || upper_half == UINT32_MAX);
	return is_clock && !(int)arguments[1] && points_to_duration(tid, arguments[2]);
}

// futex(word, operation, expected value, timeout)
static bool is_futex_wait(pid_t tid, const uint64_t *arguments)
{
	if (arguments[1] >= MOST_DESCRIPTORS || !points_to_duration(tid, arguments[3]))
		return false;
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		return false;
	uint32_t word;
	if (memory_read(tid, arguments[0], &word, sizeof(word)) != sizeof(word))
		return false;
	return (arguments[1] & FUTEX_PRIVATE_FLAG) || word == (uint32_t)arguments[2];
}

// nanosleep(request, remainder)
static bool is_sleep(pid_t tid, const uint64_t *arguments)
{
	bool is_pointer = !arguments[1] || arguments[1] >= MOST_DESCRIPTORS;
	return is_pointer && points_to_duration(tid, arguments[0]);
}

long resumed_call_number(pid_t tid, long number, const uint64_t arguments[4])
{
	if (number != SYS_restart_syscall)
		return number;
	if (is_clock_sleep(tid, arguments))
		return SYS_clock_nanosleep;
	if (is_futex_wait(tid, arguments))
		return SYS_futex;
	if (is_sleep(tid, arguments))
		return SYS_nanosleep;
	return ARCH_CALL_POLL;
}
