// Adds a copy of a thread's Python frames to a snapshot.
//
// Following the frames takes several small reads for each, while the thread waits. Most of them are
// the same as for its copy before, and so those are first made all at once, in one system call.
#include "hostd/symbols/python_copy.h"

#include "hostd/kernel/memory.h"

enum {
	MEMOS = 64, // threads that share one are only read more slowly
	MOST_PIECES = 256,
};

struct thread_memo {
	struct python_memo python;
	struct iovec pieces[MOST_PIECES]; // that were read for the last copy
	size_t piece_count;
};

// The copy that is being made. The runtime's reader takes no context.
static struct {
	struct thread_memo *memo;
	struct iovec pieces[MOST_PIECES];
	uint8_t *bytes[MOST_PIECES]; // of each piece
	size_t count;
	uint8_t room[MOST_PIECES * PYTHON_SCRATCH_BYTES];
} ahead;

static void read_ahead(pid_t tid, struct thread_memo *memo)
{
	size_t left = memory_read_pieces(tid, memo->pieces, memo->piece_count, ahead.room,
					 sizeof(ahead.room));
	uint8_t *next = ahead.room;
	ahead.count = 0;
	array_each(piece, memo->pieces, memo->piece_count) {
		if (piece->iov_len > left)
			break;
		ahead.pieces[ahead.count] = *piece;
		ahead.bytes[ahead.count++] = next;
		next += piece->iov_len;
		left -= piece->iov_len;
	}
	ahead.memo = memo;
	memo->piece_count = 0;
}

static size_t read_piece(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	struct iovec piece = { (void *)address, size };
	size_t found = 0;
	while (found < ahead.count && memcmp(&ahead.pieces[found], &piece, sizeof(piece)) != 0)
		found++;
	size_t got = size;
	if (found < ahead.count)
		memcpy(bytes, ahead.bytes[found], size);
	else
		got = memory_read(tid, address, bytes, size);
	struct thread_memo *memo = ahead.memo;
	if (got == size && memo->piece_count < MOST_PIECES)
		memo->pieces[memo->piece_count++] = piece;
	return got;
}

void python_copy_to_snapshot(const struct python_layout *layout, pid_t tid, uint64_t descriptor,
			     Wire__Snapshot *snapshot)
{
	static struct thread_memo memos[MEMOS];
	static uint8_t copy[PYTHON_COPY_BYTES];
	struct thread_memo *memo = &memos[tid % MEMOS];
	read_ahead(tid, memo);
	struct python_reader reader = { layout, read_piece, tid, &memo->python };
	snapshot->python.len = python_copy_frames(&reader, descriptor, copy);
	snapshot->python.data = xmemdup(copy, snapshot->python.len);
}
