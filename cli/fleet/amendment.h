// A change to an experiment that is made on all hosts or on none.
#pragma once

#include "cli/fleet/members.h"

struct amendment;

// Remembers the members, rules and parameters as they are.
struct error *amendment_begin(struct experiment *experiment, struct amendment **ret);
// Unless there is an error, tells the agents. If there is one then, puts everything back: new
// members are let go, and programs that were launched for this are ended. Passes the error on.
struct error *amendment_finish(struct amendment *amendment, struct error *err);
