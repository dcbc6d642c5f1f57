// Reads the variables that a Survey asks for.
#include "hostd/agent/inspection.h"

#include "hostd/agent/breakpoints.h"
#include "hostd/agent/returns.h"
#include "hostd/inspect/frame_variables.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"

bool inspection_is_needed(const Wire__Survey *request)
{
	return request->arguments || request->locals || request->waits || request->question;
}

static struct error *answer(struct process *process, const struct inquiry *inquiry,
			    Wire__Reply *reply)
{
	struct watchpoint *watchpoint = NULL;
	switch (inquiry->question->kind) {
	case WIRE__QUESTION__KIND__COMPLETIONS:
		question_complete(inquiry, reply);
		return NULL;
	case WIRE__QUESTION__KIND__WATCH:
		TRY(watched_find(inquiry, reply, &watchpoint));
		if (watchpoint)
			breakpoints_keep_watchpoint(process, watchpoint);
		return NULL;
	default:
		return question_answer(inquiry, reply);
	}
}

static struct error *ask(struct process *process, struct inspector *inspector,
			 const Wire__Question *question, const struct surveyed_thread *threads,
			 size_t count, Wire__Reply *reply)
{
	cleanup_free struct inspected_thread *inspected = xcalloc(count + 1, sizeof(*inspected));
	struct inquiry inquiry = { .inspector = inspector,
				   .question = question,
				   .rank = ranks_look_up(process->pid).rank,
				   .threads = inspected };
	array_each(thread, threads, count)
		if (thread->snapshot)
			inspected[inquiry.thread_count++] =
				(struct inspected_thread){ thread->tid, thread->stack->thread,
							   thread->snapshot };
	while (reply->n_stacks)
		message_free(reply->stacks[--reply->n_stacks]);
	return answer(process, &inquiry, reply);
}

// A lock names its holder by the id that the process itself knows it by.
static struct lock_holders list_holders(const struct process *process,
					const struct surveyed_thread *threads, size_t count)
{
	struct task_status status;
	bool has_own_ids = task_status(process->pid, process->pid, &status) &&
			   status.inner_pid != process->pid;
	struct lock_holders holders = { 0 };
	hash_each(thread, process->threads) {
		struct lock_holder holder = { .tid = thread->tid, .number = thread->number };
		if (has_own_ids && task_status(process->pid, thread->tid, &status))
			holder.tid = status.inner_pid;
		array_each(surveyed, threads, count)
			if (surveyed->tid == thread->tid && surveyed->snapshot)
				holder.thread_pointer = surveyed->snapshot->thread_pointer;
		if (!thread->ended)
			array_push(holders.items, holders.count, holder);
	}
	return holders;
}

static void add_variables(struct inspector *inspector, const Wire__Survey *request,
			  const struct surveyed_thread *thread)
{
	struct strings variables = { 0 };
	for (size_t i = 0; i < thread->snapshot->n_kernel; i++)
		strings_add(&variables, "");
	frame_variables_list(inspector, request->arguments, request->locals, &variables);
	thread->stack->variables = variables.items;
	thread->stack->n_variables = variables.count;
}

// Ranks whose rounds are all alike stand at every look as if they hung.
static void count_returns(struct inspector *inspector, const Wire__Survey *request,
			  const struct surveyed_thread *thread)
{
	const Wire__Stack *stack = thread->stack;
	if (!stack->n_waits || !stack->waits[0]->is_mpi)
		return;
	uint64_t count = 0;
	bool is_counted = returns_count(thread->tid, stack->waits[0]->return_address, &count);
	array_each(wait, stack->waits, stack->n_waits)
		(*wait)->fingerprint += count;
	if (!request->is_last_look)
		return;
	returns_forget(thread->tid);
	if (!is_counted)
		inspector_warn(
			inspector,
			"without perf events, the returns from MPI calls cannot be counted, and "
			"ranks that repeat one exchange for ever can look like a deadlock");
}

static void complete_stacks(const struct process *process, struct inspector *inspector,
			    const Wire__Survey *request, const struct surveyed_thread *threads,
			    size_t count)
{
	struct lock_holders holders = { 0 };
	if (request->waits)
		holders = list_holders(process, threads, count);
	array_each(thread, threads, count) {
		if (!thread->snapshot)
			continue;
		frames_of_thread(inspector, thread->tid, thread->snapshot);
		if (request->arguments || request->locals)
			add_variables(inspector, request, thread);
		if (request->waits)
			waits_find(inspector, &holders, &thread->call, thread->stack);
		if (request->checks_cycle)
			count_returns(inspector, request, thread);
	}
	free(holders.items);

	struct object *program = inspector->module_count ? inspector->modules->object : NULL;
	if ((request->arguments || request->locals) && program && !object_lines(program)->count)
		inspector_warn(inspector,
			       "%s has no debug information, so its frames have no variables\n "
			       " " DEBUG_ADVICE,
			       path_base(program->path));
}

struct error *inspection_run(struct process *process, const Wire__Survey *request,
			     const struct surveyed_thread *threads, size_t count,
			     Wire__Reply *reply)
{
	cleanup_inspector struct inspector inspector;
	inspector_open(&inspector, &process->space);
	struct error *err = NULL;
	if (request->question)
		err = ask(process, &inspector, request->question, threads, count, reply);
	else
		complete_stacks(process, &inspector, request, threads, count);
	array_each(warning, inspector.warnings.items, inspector.warnings.count)
		array_push(reply->warnings, reply->n_warnings, xstrdup(*warning));
	return err;
}
