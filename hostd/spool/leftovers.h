// The spools that this user's agents have made on a host, for doctor. A link in the agents' own
// folder leads to each, wherever it is.
#pragma once

#include "protocol/frame.h"

void leftovers_note(const char *agent_folder, const Wire__Attend *terms, const char *spool_folder);
void leftovers_forget(const char *agent_folder, const Wire__Attend *terms);
// Adds them to the reply, and removes those that the request clears.
void leftovers_list(const char *agent_folder, const Wire__Checkup *request, Wire__Reply *reply);
