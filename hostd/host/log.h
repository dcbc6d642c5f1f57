// The log collector: a file's lines, each at the time when it was seen.
#pragma once

#include "hostd/collect/run.h"

extern const struct engine log_engine;
