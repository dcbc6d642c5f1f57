// Tells people when the durations in a view include the cost of measuring them.
#pragma once

#include "cli/views/profile.h"

// Adds a line to the table's footer if the profile's collector records times, and has stopped
// threads at their system calls on one of the chosen hosts.
struct error *overhead_describe(const struct profile *profile, struct table *table);
