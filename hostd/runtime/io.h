// How the runtime passes I/O calls and the names of their files to the agent.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

// The keys of a call's sum, and of its record in the ring.
enum {
	IO_KEY_NUMBER,
	IO_KEY_ERROR,
	IO_KEY_NAME, // a hash of the name, which the thread has sent before; 0 for none
	IO_KEY_BUCKETS,
	IO_KEY_ACCESS, // an enum io_access
	IO_KEY_OFFSET, // in a sum, rounded down to a power of two
	IO_KEYS,
};

enum {
	NAME_BYTES = 4096
};

// A RING_NAME record has the hash as its value, and this as its one copy, up to the text's end.
struct io_file_name {
	int32_t socket_type; // 0 for anything but a socket
	bool is_link;	     // the text is from /proc, and not a path as the program gave it
	bool has_peer;
	struct sockaddr_storage peer, own;
	char text[NAME_BYTES];
};
