// Where a Go function is hooked, and where its arguments are.
#pragma once

#include "hostd/symbols/go_table.h"
#include "protocol/frame.h"

// A function that finds its stack too small has it grown, and then starts over. Its site is
// therefore the branch that decides this, where its arguments and stack pointer are still those of
// the entry. The runtime never preempts a goroutine there, which would make it hit a breakpoint
// twice.
//
// Returns that branch's address, or the entry if the function has no such check.
uint64_t go_sites_find(const struct go_table *table, uint64_t entry);
// Completes the site at the result of go_sites_find.
void go_sites_describe(const struct go_table *table, uint64_t address, Wire__Site *site);
// Whether a thread at any site is about to start the function over, and so is not to be counted
// yet.
bool go_sites_will_restart(const Wire__Site *site, uint64_t flags);
