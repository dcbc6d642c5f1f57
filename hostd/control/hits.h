// A thread has arrived at a site: who cares, and does it stop the application?
#pragma once

#include "hostd/control/tracee.h"

// Leaves the thread stopped. False if it has gone.
bool hits_on_trap(struct tracee *tracee, bool is_software);
