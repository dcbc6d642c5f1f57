// The mpi collector.
#include "hostd/collect/mpi.h"

#include "hostd/collect/stacks.h"
#include "protocol/launchers.h"

// Its name; or where it has none, its object's.
static char *name_function(const struct region *region, uint64_t address)
{
	if (!region)
		return xstrdup("[unknown]");
	struct object *object = region->object;
	pthread_mutex_lock(&object->lock);
	const struct symbol *symbol =
		symtab_at(object_symtab(object), &object->frames, address - region->bias);
	char *name = symbol ? symbol_display_name(symbol, false) : xstrdup(path_base(object->path));
	pthread_mutex_unlock(&object->lock);
	return name;
}

enum {
	CALLER_FIELD = 2 // as in collectors/mpi.c
};

static bool has_library(const struct space *space)
{
	array_each(region, space->regions, space->count)
		if (launcher_is_mpi_library(region->object->path))
			return true;
	return false;
}

// A program that has MPI linked into it is known by the names.
static bool is_in_mpi(const struct region *region, uint64_t address, bool is_shared)
{
	if (!region || is_shared)
		return region && launcher_is_mpi_library(region->object->path);
	cleanup_free char *name = name_function(region, address);
	return !strncasecmp(name + (*name == 'P' || *name == 'p'), "MPI_", strlen("MPI_"));
}

int64_t mpi_cut(struct run *run, struct unwound *stack)
{
	const struct space *space = &run->process->space;
	bool is_shared = has_library(space);
	size_t count = stack->count;
	while (count && !is_in_mpi(space_find(space, stack->addresses[count - 1]),
				   stack->addresses[count - 1], is_shared))
		count--;
	if (!count && !stack->is_whole)
		run_note_loss(run, "stacks were cut short, and may have been in MPI", 1);
	bool has_caller = count < stack->count;
	// The library's own threads begin in it.
	if (!count || (has_caller && stacks_is_in_runtime(space, stack->addresses[count])))
		return 0;
	cleanup_free char *caller =
		name_function(has_caller ? space_find(space, stack->addresses[count]) : NULL,
			      has_caller ? stack->addresses[count] : 0);
	stack->count -= count - 1;
	memmove(stack->addresses, stack->addresses + count - 1,
		stack->count * sizeof(*stack->addresses));
	return labels_number(run, CALLER_FIELD, caller);
}

static struct error *start(struct run *run)
{
	run->state = run;
	run->wants->wall_period = (int64_t)(SECOND / strtod(run_param(run, "sampling_rate"), NULL));
	return NULL;
}

// A sample's result is its caller.
static void deliver(struct run *run, struct thread *thread, const Wire__Event *event)
{
	(void)thread;
	const int64_t values[] = { 1, event->duration / MICROSECOND, event->result };
	if (event->result)
		journal_add(run->process->journal,
			    &(struct entry){ run->wanted->id, run->process->id, event->stamp,
					     run->description, values });
}

const struct engine mpi_engine = { "mpi", start, .deliver = deliver };
