// Groups the threads, ranks, processes or hosts that behave alike, and names the outliers.
// It blocks, and may run in any thread.
#pragma once

#include "cli/views/profile.h"

struct error *cluster_make(struct profile *profile, struct table *ret);
