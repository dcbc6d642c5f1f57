// How far a host's clock is from the shell's, as round trips show it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct offset {
	int64_t value, error; // the host's clock minus the axis, give or take
	int64_t time;	      // when that was measured
	int64_t worst;	      // the largest error that it has been used with
};

// The host read its clock between those two times. An offset that is not yet in use keeps no worst.
void offset_measure(struct offset *offset, int64_t sent, int64_t read, int64_t now, bool is_in_use);
