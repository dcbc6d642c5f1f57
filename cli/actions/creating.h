// The last step of every command that makes an experiment with live processes.
#pragma once

#include "cli/shell/shell.h"

// Focuses and announces a new experiment. Given an error, closes the experiment as if it had never
// been made, and returns the error.
struct error *creating_finish(struct invocation *call, struct experiment *experiment,
			      struct error *err);
