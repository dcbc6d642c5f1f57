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
	int64_t error = (now - sent + 1) / 2;
	int64_t value = read - (sent + error);
	int64_t aged_error = offset->error + (now - offset->time) / DRIFT;
	// The host's value may be anything: subtract with wrapping, and keep INT64_MIN from llabs.
	int64_t apart = llabs((int64_t)((uint64_t)value - offset->value) | 1);
	bool has_strayed = apart - error > aged_error;

	if (!is_in_use)
		offset->worst = 0;
	else if (has_strayed)
		offset->worst = MAX(offset->worst, MIN(apart, INT64_MAX / 2) + error);
	else
		offset->worst = MAX(offset->worst, aged_error);

	if (!offset->time || error <= aged_error || has_strayed) {
		offset->value = value;
		offset->error = error;
		offset->time = now;
	}
	offset->worst = MAX(offset->worst, offset->error);
}
