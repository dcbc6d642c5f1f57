// Names an Open|SpeedShop file's samples, and writes them into an experiment's.
#pragma once

#include <stdatomic.h>

#include "db/feed.h"
#include "db/openss/ranges.h"

struct conversion {
	struct sql *from, *to;
	struct feed *feed;
	uint64_t origin;
	const atomic_bool *cancelled;
	struct ranges functions, statements;
	struct known_place *places;
	uint32_t texts;
	size_t damaged;	  // blocks
	uint64_t longest; // the duration of the longest sound block
};

void samples_begin(struct conversion *work);
// One collector's samples in one thread, each given by its id in the old file and in the feed.
void samples_convert(struct conversion *work, int64_t old_collector,
		     const struct collector *collector, int64_t old_thread, uint32_t serial);
void samples_end(struct conversion *work);
