// Samples threads by the clock on the wall, running or not.
//
// A thread that has not run since its last sample is where it was. One that waits is read from
// /proc and its memory. Only one that runs, or whose stack needs more registers, is interrupted.
#pragma once

#include "hostd/collect/run.h"

struct error *wall_start(struct run *run);
void wall_tick(struct run *run);
void wall_on_sample(struct process *process, const Wire__Sample *sample);
