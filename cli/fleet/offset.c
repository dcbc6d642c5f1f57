// How far a host's clock is from the shell's.
#include "cli/fleet/offset.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	DRIFT = 20000 // a clock is taken to stray by up to one part in this many
};

// The shortest trip is kept, until drift could have made it worse than a new one, or a new one
// shows that the clock has strayed further than that.
void offset_measure(struct offset *offset, int64_t sent, int64_t read, int64_t now, bool is_in_use)
{
	int64_t error = (now - sent + 1) / 2, value = read - (sent + error),
		aged = offset->error + (now - offset->time) / DRIFT,
		apart = llabs((int64_t)((uint64_t)value - offset->value) | 1);
	bool has_strayed = apart - error > aged;
	offset->worst = is_in_use ? MAX(offset->worst,
					has_strayed ? MIN(apart, INT64_MAX / 2) + error : aged)
				  : 0;
	if (!offset->time || error <= aged || has_strayed)
		*offset = (struct offset){ value, error, now, offset->worst };
	offset->worst = MAX(offset->worst, offset->error);
}
