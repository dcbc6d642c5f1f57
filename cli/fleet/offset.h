// How far a host's clock is from the shell's, as round trips show it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct offset {
	int64_t value, error; // the host's clock minus fleet_now, and the bound on its error
	int64_t time;	      // when that was measured
	int64_t worst;	      // the largest error that it has been used with
};

// Takes in one round trip: a ping was sent, the host read its clock, and the reply has come now.
// Until the offset is in use, `worst` starts afresh with each trip.
void offset_measure(struct offset *offset, int64_t sent, int64_t read, int64_t now, bool is_in_use);
