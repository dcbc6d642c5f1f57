// The claim: which shell may write an experiment's file. It also tells a live shell's file from one
// that a killed shell left behind.
//
// The claim is a lock, which lasts until its descriptor is closed. On a file system without locks
// it is a symbolic link beside the file, FILE-claim, whose text names the shell's process and host.
#pragma once

#include "base/error.h"

bool claim_has_locks(int fd);
// False if another shell, or another experiment of this one, has the claim.
bool claim_take(int fd, const char *path);
// Removes the link, if this shell made one. Call only with the claim held.
void claim_remove_link(const char *path);
// Whether there is a claim, other than a lock through this very descriptor.
bool claim_is_taken(int fd, const char *path);
// Opens and closes the file, which drops any locks that SQLite has on it in this process.
bool claim_is_taken_at(const char *path);
// Says that the file is being written, and by whom if a link tells.
struct error *claim_refusal(const char *path);
