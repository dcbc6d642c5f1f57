// Whether a stopped process can run the stub and the runtime without harm.
#pragma once

#include "hostd/control/target.h"

// Returns NULL if it can, and otherwise why not.
struct error *checks_run(const struct target *target, bool trusts_seccomp);
