// How much a counter has grown between two readings.
#pragma once

#include <stdbool.h>

// A fall from the top quarter of 32 bits into the bottom quarter is a wrap. Any other fall is a
// reset: the growth is then not known, and the result is false.
static inline bool counter_growth(double before, double now, double *ret)
{
	const double wrap = 4294967296.0;
	bool has_wrapped = before < wrap && before >= 0.75 * wrap && now >= 0 && now < 0.25 * wrap;
	*ret = now - before;
	if (has_wrapped)
		*ret += wrap;
	return *ret >= 0;
}
