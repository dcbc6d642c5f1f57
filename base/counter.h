// How much a counter has grown between two readings.
#pragma once

#include <stdbool.h>

// A fall from the top quarter of 32 bits into the bottom quarter is a wrap. Any other is a reset,
// and then the growth is not known.
static inline bool counter_growth(double before, double now, double *ret)
{
	const double wrap = 4294967296.0;
	bool has_wrapped = before < wrap && before >= 0.75 * wrap && now >= 0 && now < 0.25 * wrap;
	*ret = now - before + (has_wrapped ? wrap : 0);
	return *ret >= 0;
}
