// From a request to its table, whatever its shape. It blocks, and may run in any thread.
#pragma once

#include "cli/views/profile.h"

struct error *view_make(struct profile *profile, struct table *ret);
