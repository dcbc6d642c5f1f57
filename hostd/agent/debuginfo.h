// Separate debug information that the user points to: on this host, or sent from their machine.
#pragma once

#include "hostd/symbols/object.h"
#include "protocol/frame.h"

void debuginfo_search(struct objects *objects, const Wire__Debug *request, Wire__Reply *reply);
struct error *debuginfo_receive(struct objects *objects, const Wire__WriteFile *piece);
