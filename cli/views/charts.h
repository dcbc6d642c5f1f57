// Metrics over time: a row with a small chart for each, or a table with a row for each step.
#pragma once

#include "cli/views/profile.h"

struct error *charts_fill(struct profile *profile, struct table *table);
