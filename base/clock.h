// Time, always in nanoseconds.
#pragma once

#include <time.h>

#include "base/error.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

// Records are summed over slices of this length. It is part of the file format.
#define SLICE (100 * MILLISECOND)

// -1 if the clock cannot be read, as when it belongs to a process that has ended.
int64_t clock_read(clockid_t clock);

static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

// What is left until a deadline of clock_now, for poll(2).
int clock_poll_timeout(int64_t deadline);

// 250ms, 1.5s, 2m, 1h. A bare number counts in default_unit.
struct error *duration_parse(const char *text, int64_t default_unit, int64_t *ret);
char *duration_format(int64_t duration);
