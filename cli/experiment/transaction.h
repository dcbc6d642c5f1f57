// A change to an experiment that is made on all hosts or on none.
#pragma once

#include "cli/experiment/experiment.h"

struct transaction;

// Remembers the members, rules and parameters as they are.
struct error *transaction_begin(struct experiment *experiment, struct transaction **ret);
// Given no error, tells the agents of the change. If there is an error, given or from that, puts
// everything back and returns it: new members are let go, and new programs are ended.
struct error *transaction_finish(struct transaction *transaction, struct error *err);
