// The checksum of a closed experiment. SQLite's own checks see damage to a file's structure, but
// not a changed number. See docs/format.md for what is summed.
#pragma once

#include "db/sql.h"

// The descriptor is of the connection's file, which must not have a write-ahead log. A file that is
// too large, or cannot be written, is left without a valid checksum.
void checksum_write(struct sql *sql, int fd);
// Passes a file that has no checksum, or that SQLite has changed since the checksum was written.
struct error *checksum_verify(struct sql *sql, int fd);
