// Adds a copy of a thread's Python frames to a snapshot, from outside its process.
#pragma once

#include "hostd/runtime/python.h"
#include "protocol/frame.h"

// The thread must stand still. `descriptor` is as for python_copy_frames.
void python_copy_to_snapshot(const struct python_layout *layout, pid_t tid, uint64_t descriptor,
			     Wire__Snapshot *snapshot);
