// What changed most in a span of time, against the rest of the run: metrics, logs and functions.
#pragma once

#include "cli/views/profile.h"

struct error *changes_fill(struct profile *profile, struct table *table);
