// Which thread wrote a trace point's event.
#include "hostd/sources/trace/writers.h"

#include "hostd/kernel/task.h"

struct writer {
	pid_t inner_tid; // as the application knows it
	bool is_covered;
	bool ended_unseen; // its events go to the process's stand-in for ended threads
	// As in its struct thread, which may have been freed.
	pid_t tid;
	int32_t number;
	uint32_t serial;
	UT_hash_handle hh;
};

void writers_init(struct writers *writers, const struct process *process)
{
	struct task_status status = { .inner_pid = process->pid };
	task_status(process->pid, process->pid, &status);
	writers->has_pid_namespace = status.inner_pid != process->pid;
}

static struct writer *find(const struct writers *writers, pid_t inner_tid)
{
	struct writer *writer;
	HASH_FIND_INT(writers->table, &inner_tid, writer);
	return writer;
}

static struct writer *add(struct writers *writers, pid_t inner_tid)
{
	struct writer *writer = NEW(struct writer, .inner_tid = inner_tid);
	HASH_ADD_INT(writers->table, inner_tid, writer);
	return writer;
}

void writers_note(struct writers *writers, const struct process *process,
		  const struct thread *thread, bool is_covered)
{
	if (thread->ended)
		return;
	struct task_status status = { .inner_pid = thread->tid };
	if (writers->has_pid_namespace && !task_status(process->pid, thread->tid, &status))
		return;
	struct writer *writer = find(writers, status.inner_pid);
	if (!writer)
		writer = add(writers, status.inner_pid);
	writer->is_covered = is_covered;
	writer->ended_unseen = false;
	writer->tid = thread->tid;
	writer->number = thread->number;
	writer->serial = thread->serial;
}

// A writer that is not known is new, or outside the rules, or has ended unseen. Meeting a new
// thread applies the rules to it, which fills in the writer through writers_note.
static struct writer *identify(struct writers *writers, struct source *source, pid_t inner_tid)
{
	struct writer *writer = add(writers, inner_tid);
	if (!writers->has_pid_namespace) {
		source_meet_thread(source, inner_tid, clock_now());
		return writer;
	}
	cleanup_free pid_t *tids = NULL;
	size_t count = task_list(source->process->pid, &tids);
	array_each(tid, tids, count)
		source_meet_thread(source, *tid, clock_now());
	if (!writer->serial && subscription_covers_all(source->subscription)) {
		writer->is_covered = true;
		writer->ended_unseen = true;
	}
	return writer;
}

void writers_emit(struct writers *writers, struct source *source, pid_t inner_tid,
		  Wire__Event *event)
{
	const struct writer *writer = find(writers, inner_tid);
	if (!writer)
		writer = identify(writers, source, inner_tid);
	if (!writer->is_covered)
		return;
	if (writer->ended_unseen) {
		source_emit(source, &source->process->departed, event);
		return;
	}
	struct thread thread = { .tid = writer->tid,
				 .number = writer->number,
				 .serial = writer->serial };
	source_emit(source, &thread, event);
}

void writers_clear(struct writers *writers)
{
	hash_free(writers->table, free);
}
