// The file from which the agents on a job's nodes learn what to collect. The login host's agent
// writes it, in a folder that all the hosts share, and removes it when they are to end.
#pragma once

#include "protocol/frame.h"

// Returns that folder: the spool's if the user has named one, and else one in the user's home.
char *orders_folder(const Wire__Attend *terms);
// The message has the Orders, and the experiment's id.
struct error *orders_write(const char *folder, const Wire__Message *message);
// Reads the file if it has changed since *version, which is 0 at first. Otherwise *ret is NULL.
// The error's code is ENOENT if there is no such file.
struct error *orders_read(const char *folder, uint64_t *version, Wire__Message **ret);
void orders_remove(const char *folder);
