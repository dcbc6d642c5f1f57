// Trace events over time. A lane is a condition, and each of its events lasts until its next.
#pragma once

#include "cli/views/profile.h"

// It has the profile's condition as its one lane; or else the experiment's; or else one for each
// class.
struct error *lanes_fill(struct profile *profile, struct table *table);
