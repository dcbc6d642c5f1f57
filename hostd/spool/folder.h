// The folder that holds one unattended collection's spools. Each agent has a file in it, and the
// agents of many hosts may share it.
#pragma once

#include "base/strings.h"
#include "protocol/frame.h"

// Returns the folder's path within `parent`.
char *spool_folder_path(const char *parent, uint64_t key);
// Makes the folder, or checks that the one that is there is the user's alone.
struct error *spool_folder_make(const char *folder);
// Adds a warning for each reason why data in the folder could be lost or do harm.
void spool_folder_check(const char *folder, struct strings *warnings);

// Returns the path for a new spool. Paths sort by the time at which they were chosen.
char *spool_folder_new_file(const char *folder, const char *node, uint64_t stream);
uint64_t spool_folder_stream_of(const char *path);
// In these functions, a NULL node means all nodes. The list is oldest first.
struct strings spool_folder_list(const char *folder, const char *node);
// Returns when a node's spools were last written, by the real-time clock; or 0 if it has none.
int64_t spool_folder_last_write(const char *folder, const char *node);
// Removes spools, and the folder if it is then empty. For all nodes, other files go too.
void spool_folder_remove(const char *folder, const char *node);
