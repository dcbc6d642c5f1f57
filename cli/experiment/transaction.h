// A change to an experiment that is made on all hosts or on none.
#pragma once

#include "cli/experiment/members.h"

struct transaction;

// Remembers the members, rules and parameters as they are.
struct error *transaction_begin(struct experiment *experiment, struct transaction **ret);
// Unless there is an error, tells the agents. If there is one then, puts everything back: new
// members are let go, and programs that were launched for this are ended. Passes the error on.
struct error *transaction_finish(struct transaction *transaction, struct error *err);
