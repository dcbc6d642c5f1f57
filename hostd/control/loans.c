// Lends a process to a debugger.
#include "hostd/control/loans.h"

#include <signal.h>

#include "hostd/kernel/task.h"

// A signal that a thread was held before. Delivering it would have ended the process at once.
struct deferred_signal {
	pid_t tid;
	int signal;
};

struct loan {
	pid_t pid;
	uint64_t start;
	bool was_stopped; // by its owner, whose SIGCONT it goes on waiting for
	struct fuse fuse;
	struct deferred_signal *deferred;
	size_t deferred_count;
};

void loans_begin(struct target *target)
{
	struct tracer *tracer = target->tracer;
	struct loan *loan = array_push(tracer->loans, tracer->loan_count,
				       { .pid = target->pid, .start = target->start });
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		loan->was_stopped |= tracee->group_stopped;
	if (!loan->was_stopped) {
		fuse_arm(&loan->fuse, target->pid);
		kill(target->pid, SIGSTOP);
	}

	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		int signal = signals_take_held(tracee);
		if (!signal)
			continue;
		if (!tracee->signals.is_reexecuted)
			array_push(loan->deferred, loan->deferred_count, { tracee->tid, signal });
		tracee_pass(tracee, 0);
	}
}

static void end_loan(struct loan *loan)
{
	if (task_process_runs(loan->pid, loan->start)) {
		array_each(deferred, loan->deferred, loan->deferred_count)
			tgkill(loan->pid, deferred->tid, deferred->signal);
		if (!loan->was_stopped)
			kill(loan->pid, SIGCONT);
	}
	fuse_disarm(&loan->fuse);
	free(loan->deferred);
}

void loans_end(struct tracer *tracer, pid_t pid)
{
	for (size_t i = tracer->loan_count; i--;) {
		if (tracer->loans[i].pid != pid)
			continue;
		end_loan(&tracer->loans[i]);
		array_remove(tracer->loans, tracer->loan_count, i);
	}
}

void loans_end_all(struct tracer *tracer)
{
	array_each(loan, tracer->loans, tracer->loan_count)
		end_loan(loan);
	free(take_ptr(tracer->loans));
	tracer->loan_count = 0;
}
