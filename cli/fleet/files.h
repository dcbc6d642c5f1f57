// Copies of files to and from a host, through its agent.
#pragma once

#include "base/buffer.h"
#include "cli/fleet/fleet.h"

// *written is the absolute path there.
struct error *files_put(struct fleet *fleet, const char *name, int fd, const char *path,
			bool replace, char **written);
struct error *files_get(struct fleet *fleet, const char *host, const char *path, int fd);

enum {
	FILES_LARGEST_TEXT = 64 << 20
};

// A script, a source file or an import. With no host, one of this machine's.
struct error *files_read(struct fleet *fleet, const char *host, const char *path,
			 struct buffer *ret);
