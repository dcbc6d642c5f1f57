// A collector's records, on their way into the journal: texts become numbers, counters become
// their growth, and single records are held to their rate.
#pragma once

#include "hostd/collect/run.h"

// Checks a record, which may be anything at all if it comes from a worker, and adds it to the
// journal.
void recording_take(struct run *run, const Wire__Record *record);
// Lets one more record be kept singly, whatever the limit. This is for an event whose source has
// held its own rate down, and has counted what that dropped.
void recording_allow_single(struct run *run);
void recording_note_dropped(struct run *run, int64_t count);
// Whether the run has made so many different records that it must be ended.
bool recording_is_flooded(const struct run *run);
void recording_free(struct recording *recording);
