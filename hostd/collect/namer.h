// Queues data for the shell. A thread of its own names each batch's new frames, since reading a
// large program's debug information takes longer than the perf rings or a pause can wait. Messages
// leave in the order in which they came.
#pragma once

#include "hostd/collect/journal.h"

struct namer;

struct error *namer_start(struct namer **ret);
// Takes the batch and the frames.
void namer_send_batch(struct namer *namer, uint32_t experiment, Wire__Batch *batch,
		      struct new_frames frames);
// Sends a copy of a message that must not overtake the data.
void namer_send(struct namer *namer, const Wire__Message *message);
// Sends a copy of a reply, with the named frames in its `names`. Takes the frames.
void namer_send_stacks(struct namer *namer, const Wire__Message *reply, struct new_frames frames);
// Forgets which names an experiment has been sent.
void namer_forget(struct namer *namer, uint32_t experiment);
// Returns a descriptor that is readable when namer_take has something to give.
int namer_fd(const struct namer *namer);
void namer_take(struct namer *namer, struct buffer *out);
// Whether so much waits to be named or sent that no more should be added.
bool namer_is_behind(struct namer *namer);
// Finishes the queued work, appends its messages to `out`, and frees the namer.
void namer_stop(struct namer *namer, struct buffer *out);
