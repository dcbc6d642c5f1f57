// The tick clauses of probes, which print aggregations while the application runs.
#pragma once

#include "base/probe/program.h"
#include "cli/experiment/experiment.h"

struct shell;

// Takes the program. Its ticks end by themselves with the probe, or with its experiment.
void ticks_start(struct shell *shell, const struct experiment *experiment,
		 const struct collector *probe, struct program *program);
// After all experiments have been closed.
void ticks_stop_all(struct shell *shell);
