// What the BPF program for I/O and the agent share. Only fixed-size types go here.
#pragma once

#include <linux/types.h>

#include "hostd/arch/io_call.h"

enum {
	IO_NAME_SIZE = 1024,
	IO_NAME_SLACK = 256,
	IO_SINGLES_A_SECOND = 10000,
	IO_MOST_NAMES = 65536,
	IO_UNNAMED_FILE = 1,	 // the id of a file whose name could not be read
	IO_32_BIT_CALL = 0xffff, // in place of the number of any such call
};

struct io_settings {
	__u32 generation;    // grows with each change to the tables `watched` and `skipped`
	__u32 epoch;	     // entries of an old epoch are no longer written, and can be deleted
	__u32 pid_namespace; // the inode of the agent's
	__u32 singles;	     // how many single calls have been kept in the current second
	__u64 second;	     // the current one
	__u64 lost;	     // calls that could not be counted
	struct io_call calls[IO_CALL_NUMBERS];
};

struct io_file {
	__u64 id; // 0 for none
	__u64 epoch;
};

struct io_name {
	enum {
		IO_PATH,
		IO_AS_GIVEN,
		IO_PIPE,
		IO_ANONYMOUS,
		IO_SOCKET,
		IO_CUT_PATH
	} kind;
	__u32 length;
	__u64 inode;
	__u16 family, type, port, own_port; // the first port is in network order
	// A path's parts, from the last, each with a NUL; or a socket's address.
	char text[IO_NAME_SIZE + IO_NAME_SLACK];
};

struct io_key {
	struct io_file file;
	__u32 pid, tid, epoch;
	__u16 call, error;
	__u32 size, latency; // buckets
};

// Only one thread writes an entry. A reader has seen it whole if begun equals count.
struct io_sum {
	__u64 count, bytes, duration, time, dropped, begun;
};

struct io_single {
	struct io_key key;
	__u64 time, duration;
	__s64 bytes, result;
};
