// Hooks by hardware breakpoints that are perf events: the kernel records the registers at each hit,
// and the thread runs on. This needs no root and patches no code, but a thread has few such
// breakpoints.
#pragma once

#include "hostd/sources/hooks/hooks.h"

extern const struct hook_mechanism hardware_event_mechanism;
