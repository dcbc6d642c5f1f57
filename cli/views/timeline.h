// When each collector was on, with its gaps, and the pauses and breakpoint hits.
#pragma once

#include "cli/views/profile.h"

struct error *timeline_fill(struct profile *profile, struct table *table);
