// About what one hit of a hook costs its thread, in nanoseconds.
// A debug trap is timed on this host, once: in a virtual machine it costs ten times as much.
#pragma once

#include <stdbool.h>
#include <stdint.h>

int64_t hookcost_of_event(bool is_uprobe);
int64_t hookcost_of_stop(void);
