// Lists of hosts: from node[01-16] and @hostfile, and back to that form for messages.
#pragma once

#include "base/error.h"
#include "base/strings.h"

enum {
	HOSTLIST_LIMIT = 65536
};

// Adds the hosts that one item of -h stands for. The list may then hold one twice.
struct error *hostlist_expand(const char *item, struct strings *ret);
// Keeps the first mention of each host.
void hostlist_drop_repeats(struct strings *hosts);
// Sorts and folds the names, as in "login,node[01-16]".
char *hostlist_format(const struct strings *hosts);
