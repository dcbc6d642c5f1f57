// Lists of hosts: node[01-16] and @hostfile one way, and folded for messages the other.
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

// Messages from hosts, where equal ones become one line.
struct folded {
	struct fold *table;
};

void folded_add(struct folded *folded, const char *host, const char *message);
// Adds "hosts: message" for each, and leaves the collection empty.
void folded_take(struct folded *folded, struct strings *ret);
// Like folded_take, but returns the lines as one error, or NULL if there are none.
struct error *folded_error(struct folded *folded);
// A message without that host's name, and without the numbers of pids, threads and ranks.
char *folded_likeness(const char *message, const char *host);
