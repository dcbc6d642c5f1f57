// Copies of files to and from a host, through its agent.
#pragma once

#include "base/buffer.h"
#include "cli/fleet/fleet.h"

// Copies an open file to the named host. *written is the copy's absolute path on that host.
struct error *files_put(struct fleet *fleet, const char *name, int fd, const char *path,
			bool replace, char **written);
struct error *files_get(struct fleet *fleet, const char *host, const char *path, int fd);

enum {
	FILES_LARGEST_TEXT = 64 << 20
};

// Reads a whole file of up to FILES_LARGEST_TEXT bytes. With no host, it is on this machine.
struct error *files_read(struct fleet *fleet, const char *host, const char *path,
			 struct buffer *ret);
