// I/O calls summed in the kernel, by BPF. One program serves all processes on the host.
#pragma once

#include "protocol/frame.h"

struct iosums;

extern const bool iosums_are_built;

// Returns NULL where BPF is not available: no root, an old kernel, or a build without it.
struct iosums *iosums_open(void);
void iosums_close(struct iosums *sums);
bool iosums_watch(struct iosums *sums, pid_t pid, bool on);
// Leaves a thread of a watched process out, or takes it back in.
void iosums_skip(struct iosums *sums, pid_t tid, bool skip);

typedef void iosums_sink(void *context, const Wire__Event *event);

// Passes the calls since the last drain to the sink, both as sums and as single events. Returns how
// many calls could not be counted at all.
int64_t iosums_drain(struct iosums *sums, iosums_sink *sink, void *context);
