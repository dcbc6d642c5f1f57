// Keeps one agent's messages for an experiment until the shell has stored them.
//
// Messages are numbered and held in memory. While a shell attends, it soon confirms them, and no
// file is written. Those that stay unconfirmed go to the spool's file, as they would over the wire.
#pragma once

#include "protocol/frame.h"

struct spool {
	char *path;
	uint64_t stream;
	uint64_t limit; // of the file's size

	// Sequence numbers, of the last message that was added, confirmed, or put in the file.
	uint64_t added, stored, written;
	struct buffer held; // the packed messages that are neither confirmed nor in the file
	uint64_t first_held;
	uint64_t file_size;
	int64_t write_due;
	struct error *failure; // of the last write, or NULL
	bool is_broken;	       // messages have gone with the file, so later ones are of no use
};

struct error *spool_open(const char *folder, const char *node, uint64_t stream, uint64_t limit,
			 struct spool **ret);
// Leaves the file.
void spool_free(struct spool *spool);

// Gives the message its stream and sequence number. An urgent one is written without delay.
void spool_add(struct spool *spool, Wire__Message *message, bool is_urgent);
void spool_on_stored(struct spool *spool, uint64_t sequence);
// Appends the held messages to the file. After a failure they stay held, for another try.
void spool_write(struct spool *spool);
// Returns the share of its room that the spool has used, on the disk or in memory.
double spool_fullness(const struct spool *spool);
