// The mpi collector.
#include "hostd/collect/run.h"
#include "hostd/stacks/filter.h"

enum {
	CALLER_FIELD = 2 // as in collectors/mpi.c
};

static struct error *start(struct run *run)
{
	static const struct stack_filter filter = { "MPI", "libmpi[!r]*", "?(P)MPI_*" };
	run->state = run;
	run->filter = &filter;
	run->wants->wall_period = (int64_t)(SECOND / strtod(run_param(run, "sampling_rate"), NULL));
	return NULL;
}

static void deliver(struct run *run, struct thread *thread, const Wire__Event *event)
{
	(void)thread;
	const int64_t values[] = { 1, event->duration / MICROSECOND,
				   labels_number(run, CALLER_FIELD, event->file) };
	journal_add(run->process->journal,
		    &(struct entry){ run->wanted->id, run->process->id, event->stamp,
				     run->description, values });
}

const struct engine mpi_engine = { "mpi", start, .deliver = deliver };
