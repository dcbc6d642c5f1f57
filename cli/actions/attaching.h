// What expCreate, expAttach and the one-shot form share: putting collectors on targets.
#pragma once

#include "cli/shell/shell.h"

// Refuses an unknown collector among the operands, before anything has been done.
struct error *attaching_check(const struct invocation *call);
// Joins the targets, and puts the operands' collectors on them, with the parameters.
struct error *attaching_apply(struct invocation *call, struct experiment *experiment);
// Says what is attached, as in "2 processes on host1,host2".
char *describe_attached(const struct experiment *experiment);
// Returns an error unless the experiment has processes under its control.
struct error *require_attached(const struct experiment *experiment);
