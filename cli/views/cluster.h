// Groups the threads, ranks, processes or hosts that behave alike, and names the outliers.
#pragma once

#include "cli/views/profile.h"

// It blocks, and may run in any thread.
struct error *cluster_make(struct profile *profile, struct table *ret);
