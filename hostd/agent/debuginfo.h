// Separate debug information that the user points to: on this host, or sent from their machine.
#pragma once

#include "hostd/symbols/object.h"
#include "protocol/frame.h"

// Searches the given paths, and replies with the process's objects that still lack debug
// information.
void debuginfo_search(struct objects *objects, const Wire__Debug *request, Wire__Reply *reply);
// Takes a piece of a debug file from the shell. The file stays in memory, and later searches try
// it.
struct error *debuginfo_receive(struct objects *objects, const Wire__WriteFile *piece);
