// Puts Python's frames in their places among the native ones.
#pragma once

#include "hostd/stacks/unwind.h"

// Adds the Python frames to a snapshot that lacks them, if the process has any. The caller sees to
// it that the thread stands still.
void python_add_to_snapshot(struct space *space, pid_t tid, Wire__Snapshot *snapshot);
// Call once the native frames have been unwound.
void python_join_frames(struct space *space, const Wire__Snapshot *snapshot, struct unwound *stack);
