// Finds the places that hook_calls of expsh/collector.h asks for.
#pragma once

#include "hostd/symbols/locate.h"

// What has been found in a host's files. A file is searched once for each request.
struct selections {
	struct selection_request *requests;
};

// Adds the sites in all of a process's files, in order of address. Each has its function's name.
void selections_find(struct selections *selections, const struct space *space,
		     const Wire__Calls *calls, struct sites *ret);
// Returns the address of a function, from the first file that defines its symbol; or 0.
uint64_t selections_find_function(struct selections *selections, const struct space *space,
				  const char *symbol);
void selections_clear(struct selections *selections);
