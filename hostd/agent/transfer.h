// Files that the shell reads from this host or writes to it. "~/" is the user's home here.
#pragma once

#include "base/file.h"
#include "protocol/frame.h"

// *upload holds the file between its pieces.
struct error *transfer_write(struct draft **upload, const Wire__WriteFile *piece,
			     Wire__Reply *reply);
struct error *transfer_read(const Wire__ReadFile *request, Wire__Reply *reply);
