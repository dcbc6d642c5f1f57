// Names the functions, files and lines of frames, and remembers which texts the shell has been
// sent.
#pragma once

#include "hostd/collect/journal.h"

struct dictionary {
	struct text *texts;
	struct named_place *places;
};

// Adds the frames to the batch, with the texts that are new.
void dictionary_name(struct dictionary *dictionary, const struct new_frames *frames,
		     Wire__Batch *batch);
void dictionary_clear(struct dictionary *dictionary);
