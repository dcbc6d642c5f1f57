// Reduces a number, or an array of numbers, to its count, extremes and sum.
#pragma once

#include "hostd/inspect/value.h"

// Returns NULL if the inspector has a fault afterwards.
Wire__Summary *summary_of(struct inspector *inspector, const struct value *value);
