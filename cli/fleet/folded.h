// Messages from hosts, where equal ones become one line.
#pragma once

#include "base/error.h"
#include "base/strings.h"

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
