// The way of data to the shell. A thread of its own gives each batch's new places their names,
// since reading a large program's debug information takes longer than the rings or a pause can
// wait. Messages leave in the order in which they came.
#pragma once

#include "hostd/collect/journal.h"

struct namer;

struct error *namer_start(struct namer **ret);
// Takes the batch and the frames.
void namer_send_batch(struct namer *namer, uint32_t experiment, Wire__Batch *batch,
		      struct new_frames frames);
// Sends a copy of a message that must not overtake the data.
void namer_send(struct namer *namer, const Wire__Message *message);
// A copy of a reply, whose `names` the frames go into. Takes the frames.
void namer_send_stacks(struct namer *namer, const Wire__Message *reply, struct new_frames frames);
// Drops the names that an experiment has been told.
void namer_forget(struct namer *namer, uint32_t experiment);
// Readable when namer_take has something to give.
int namer_fd(const struct namer *namer);
void namer_take(struct namer *namer, struct buffer *out);
// Whether so much waits to be named or sent that no more should be added.
bool namer_is_behind(struct namer *namer);
// Finishes what is queued, and hands that over too.
void namer_stop(struct namer *namer, struct buffer *out);
