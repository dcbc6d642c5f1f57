// The semaphores that the agent has raised.
#include "hostd/sources/hooks/semaphores.h"

#include <errno.h>

#include "hostd/control/guardian.h"
#include "hostd/kernel/task.h"

// The caller closes the result's descriptor, `memory`.
static struct semaphore open_semaphore(const struct process *process, const Wire__Site *site)
{
	return (struct semaphore){ .pid = process->pid,
				   .memory = patch_open_memory(task_find_alive(process->pid)),
				   .address = site->semaphore,
				   .marker = { site->address, site->inode, site->offset } };
}

bool semaphores_is_up(const struct process *process, const Wire__Site *site)
{
	struct semaphore semaphore = open_semaphore(process, site);
	uint16_t count;
	bool is_up = semaphore_read(&semaphore, &count) && count;
	close(semaphore.memory);
	return is_up;
}

static bool has_address(const struct semaphores *raised, uint64_t address)
{
	array_each(semaphore, raised->items, raised->count)
		if (semaphore->address == address)
			return true;
	return false;
}

// The guardian hears of a count after it is added, and before it is taken back. A death between
// the two steps can therefore leave a counter too high, but never takes another tool's count.
struct error *semaphores_raise(const struct process *process, const Wire__Breakpoint *located,
			       struct semaphores *raised)
{
	array_each(each, located->sites, located->n_sites) {
		const Wire__Site *site = *each;
		if (!site->semaphore || has_address(raised, site->semaphore))
			continue;
		struct semaphore semaphore = open_semaphore(process, site);
		if (semaphore.memory < 0 || !semaphore_raise(&semaphore)) {
			struct error *err =
				error_os(errno, "cannot switch the marker %s on", site->marker);
			close(semaphore.memory);
			return err;
		}
		guardian_tell_semaphore(process->facilities->guardian, &semaphore);
		array_push(raised->items, raised->count, semaphore);
	}
	return NULL;
}

void semaphores_forget_gone(const struct process *process, struct semaphores *raised)
{
	size_t i = 0;
	while (i < raised->count) {
		const struct semaphore *semaphore = &raised->items[i];
		if (semaphore_exists(semaphore)) {
			i++;
			continue;
		}
		guardian_forget_semaphore(process->facilities->guardian, semaphore);
		close(semaphore->memory);
		array_remove(raised->items, raised->count, i);
	}
}

void semaphores_lower(const struct process *process, struct semaphores *raised)
{
	array_each(semaphore, raised->items, raised->count) {
		guardian_forget_semaphore(process->facilities->guardian, semaphore);
		semaphore_lower(semaphore);
		close(semaphore->memory);
	}
	free(raised->items);
	*raised = (struct semaphores){ 0 };
}
