// The semaphores that the agent has raised for one hook's markers. A marker's semaphore is a
// counter in the program's data, and the program skips the marker while it is 0. Hooks write to no
// other data. The guardian knows of each semaphore, and lowers it if the agent dies.
//
// A uprobe needs none of this: the kernel counts for it.
#pragma once

#include "hostd/control/semaphore.h"
#include "hostd/process/process.h"

struct semaphores {
	struct semaphore *items;
	size_t count;
};

// Whether the site's semaphore is above 0, whoever has raised it.
bool semaphores_is_up(const struct process *process, const Wire__Site *site);
// Adds 1 to each of the sites' semaphores that is not yet among `raised`.
struct error *semaphores_raise(const struct process *process, const Wire__Breakpoint *located,
			       struct semaphores *raised);
// Forgets those that an exec or the unloading of a library has taken away.
void semaphores_forget_gone(const struct process *process, struct semaphores *raised);
// Subtracts 1 from each, and empties the list.
void semaphores_lower(const struct process *process, struct semaphores *raised);
