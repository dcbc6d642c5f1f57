// In place of iosums.c, in a build without BPF: as on a host that refuses it.
#include "hostd/kernel/iosums.h"

const bool iosums_are_built = false;

struct iosums *iosums_open(void)
{
	return NULL;
}

// With nothing to open, the rest cannot be reached.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

void iosums_close(struct iosums *sums)
{
	abort();
}

bool iosums_watch(struct iosums *sums, pid_t pid, bool on)
{
	abort();
}

void iosums_skip(struct iosums *sums, pid_t tid, bool skip)
{
	abort();
}

int64_t iosums_drain(struct iosums *sums, iosums_sink *sink, void *context)
{
	abort();
}

// NOLINTEND(misc-unused-parameters)
