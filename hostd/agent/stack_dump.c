// Every thread's stack or state, now.
#include "hostd/agent/stack_dump.h"

#include <utlist.h>

#include "hostd/agent/inspection.h"
#include "hostd/agent/returns.h"
#include "hostd/agent/session.h"
#include "hostd/collect/frames.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/proc_sample.h"
#include "hostd/stacks/python/interpreter.h"
#include "hostd/symbols/kallsyms.h"
#include "protocol/rules.h"

#define ANSWER_TIMEOUT (3 * SECOND)

// A thread whose stack the tracer has been asked for. `partial` is what /proc showed of it.
struct awaited {
	pid_t tid;
	size_t index; // in the dump's threads
	Wire__Snapshot *partial;
	bool lacks_call; // /proc could not tell its system call
	UT_hash_handle hh;
};

struct stack_dump {
	uint64_t request;
	uint32_t experiment;
	pid_t pid;
	struct journal journal;
	Wire__Reply *reply;
	Wire__Survey *survey;
	struct surveyed_thread *threads; // they keep their snapshots only for an inspection
	size_t thread_count;
	struct awaited *awaited;
	int64_t deadline;
	struct stack_dump *next;
};

// The lines of /proc/PID/stack look like "[<0>] do_nanosleep+0x6e/0x160".
static void add_kernel_frames(struct process *process, pid_t tid, Wire__Snapshot *snapshot)
{
	char text[8192];
	task_read(process->pid, tid, "stack", text, sizeof(text));
	for (char *rest = text; rest;) {
		char *space = strchr(strsep(&rest, "\n"), ' ');
		if (!space)
			return;
		char *name = space + 1;
		*strchrnul(name, '+') = '\0';
		uint64_t start = object_find_function(objects_kernel(process->space.objects), name);
		// A frame is taken for a return address, which must lie after its function's start.
		array_push(snapshot->kernel, snapshot->n_kernel, start + 1);
	}
}

static void take_snapshot(struct stack_dump *dump, struct process *process,
			  struct surveyed_thread *thread, const Wire__Snapshot *snapshot)
{
	const char *gap = NULL;
	if (!dump->survey->question)
		thread->stack->frame =
			frames_add_snapshot(&process->space, &dump->journal, snapshot, 0, &gap);
	if (gap && !dump->reply->n_warnings)
		array_push(dump->reply->warnings, dump->reply->n_warnings,
			   xasprintf("some %s", gap));
	if (inspection_is_needed(dump->survey))
		thread->snapshot = message_copy(snapshot);
}

static struct error *dump_thread(struct stack_dump *dump, struct process *process,
				 const struct thread *thread, const Wire__Survey *request)
{
	struct proc_text text;
	if (!proc_text_read(process->pid, thread->tid, &text)) {
		if (errno == EPERM)
			return access_explain_ptrace(process->pid, thread->tid, errno);
		return NULL; // the thread has ended
	}
	struct proc_sample sample = proc_sample_take(&process->space, thread->tid, &text);
	cleanup_message Wire__Snapshot *snapshot = sample.snapshot;
	if (request->kernel && snapshot->n_registers && sample.state)
		add_kernel_frames(process, thread->tid, snapshot);
	bool is_uninterruptible = sample.state && starts_with(sample.state, "uninterruptible");
	bool may_interrupt = !request->nostop && !is_uninterruptible;
	Wire__Stack *stack =
		NEW_BODY(Stack, stack, .thread = thread->number, .tid = thread->tid,
			 .name = xstrdup(thread->name), .state = xstrdup(sample.state ?: "paused"),
			 .call = xstrdup(sample.call));
	array_push(dump->reply->stacks, dump->reply->n_stacks, stack);
	struct surveyed_thread *surveyed = array_push(dump->threads, dump->thread_count,
						      { .tid = thread->tid, .stack = stack });
	proc_call_parse(&text, &surveyed->call);
	if (!may_interrupt) {
		take_snapshot(dump, process, surveyed, snapshot);
		return NULL;
	}
	bool needs_registers = inspection_is_needed(request);
	bool lacks_call = ARCH_FORGETS_STOPPED_CALL && !sample.state && surveyed->call.number < 0;
	if (!needs_registers && !lacks_call)
		stack->frame = frames_add_snapshot(&process->space, &dump->journal, snapshot,
						   FRAMES_ONLY_WHOLE, &(const char *){ NULL });
	if (stack->frame)
		return NULL;

	struct awaited *awaited =
		NEW(struct awaited, .tid = thread->tid, .index = dump->thread_count - 1,
		    .partial = take_ptr(snapshot), .lacks_call = lacks_call);
	HASH_ADD_INT(dump->awaited, tid, awaited);
	channel_send(process->facilities->tracer,
		     MESSAGE(INTERRUPT, interrupt,
			     BODY(Interrupt, interrupt, .pid = process->pid, .tid = thread->tid,
				  .python = python_layout_bytes(&process->space),
				  .with_stack = true, .with_variables = needs_registers)));
	return NULL;
}

// Needs no permission to trace, and stops no thread.
static void read_states(struct stack_dump *dump, const struct process *process)
{
	hash_each(thread, process->threads) {
		struct task_stat stat;
		if (!task_stat(process->pid, thread->tid, &stat) || strchr("ZX", stat.state))
			continue;
		array_push(dump->reply->stacks, dump->reply->n_stacks,
			   NEW_BODY(Stack, stack, .thread = thread->number,
				    .state = xstrdup(proc_state_name(stat.state))));
	}
}

static struct error *dump_threads(struct stack_dump *dump, struct process *process,
				  const Wire__Survey *request)
{
	if (request->only_states) {
		read_states(dump, process);
		return NULL;
	}
	__attribute__((cleanup(ruleset_clear))) struct ruleset rules = { 0 };
	TRY(ruleset_decode(request->rules, request->n_rules, &rules));
	if (request->kernel && (geteuid() || !kallsyms_is_readable()))
		array_push(dump->reply->warnings, dump->reply->n_warnings,
			   xstrdup("only root may see the kernel's frames"));
	process_update(process, false);
	space_refresh(&process->space);
	hash_each(thread, process->threads)
		if (ruleset_covers(&rules, thread->number, thread->tid, thread->name))
			TRY(dump_thread(dump, process, thread, request));
	return NULL;
}

void stack_dump_begin(struct agent *agent, const Wire__Message *request)
{
	struct stack_dump *dump =
		NEW(struct stack_dump, .request = request->id, .experiment = request->experiment,
		    .pid = request->survey->pid, .survey = message_copy(request->survey),
		    .reply = NEW_BODY(Reply, reply, .names = NEW_BODY(Batch, batch)));
	LL_APPEND(agent->stack_dumps, dump);
	struct process *process = session_find_process(agent, dump->experiment, dump->pid);
	cleanup_error struct error *err =
		process ? dump_threads(dump, process, request->survey) : NULL;
	dump->reply->error = xstrdup(err ? err->message : "");
	dump->deadline = clock_now() + ANSWER_TIMEOUT;
}

// Unwinds the tracer's snapshot of a thread, or the partial one if `whole` is NULL.
static void finish_thread(struct agent *agent, struct stack_dump *dump, struct awaited *awaited,
			  Wire__Snapshot *whole)
{
	struct process *process = session_find_process(agent, dump->experiment, dump->pid);
	Wire__Snapshot snapshot = *(whole ?: awaited->partial);
	snapshot.kernel = awaited->partial->kernel;
	snapshot.n_kernel = awaited->partial->n_kernel;
	if (process && (whole || task_is_alive(dump->pid, awaited->tid)))
		take_snapshot(dump, process, &dump->threads[awaited->index], &snapshot);
	HASH_DEL(dump->awaited, awaited);
	message_free(awaited->partial);
	free(awaited);
}

// Where the kernel forgets calls, their arguments are in the same registers as a function's.
static void take_call(struct surveyed_thread *thread, const Wire__Sample *sample)
{
	thread->call.number = sample->call;
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		thread->call.arguments[i] =
			(int64_t)sample->snapshot->registers[arch_argument_registers[i]];
	free(thread->stack->call);
	thread->stack->call = xstrdup(proc_call_name(sample->call));
}

void stack_dump_on_sample(struct agent *agent, const Wire__Sample *sample)
{
	for (struct stack_dump *dump = agent->stack_dumps; dump; dump = dump->next) {
		struct awaited *awaited;
		HASH_FIND_INT(dump->awaited, &sample->tid, awaited);
		if (!awaited || (sample->address && !sample->snapshot))
			continue;
		if (*sample->refusal && !dump->reply->n_warnings)
			array_push(dump->reply->warnings, dump->reply->n_warnings,
				   xasprintf("some stacks are cut short: %s", sample->refusal));
		if (awaited->lacks_call && sample->snapshot && sample->call >= 0)
			take_call(&dump->threads[awaited->index], sample);
		finish_thread(agent, dump, awaited, sample->snapshot);
	}
}

static void inspect(struct agent *agent, struct stack_dump *dump)
{
	struct process *process = session_find_process(agent, dump->experiment, dump->pid);
	if (!process || *dump->reply->error)
		return;
	cleanup_error struct error *err = inspection_run(process, dump->survey, dump->threads,
							 dump->thread_count, dump->reply);
	if (err)
		string_set(&dump->reply->error, err->message);
}

static void finish_dump(struct agent *agent, struct stack_dump *dump)
{
	namer_send_stacks(agent->namer, MESSAGE(REPLY, reply, dump->reply, .id = dump->request),
			  dump->journal.new_frames);
	dump->journal.new_frames = (struct new_frames){ 0 };
	journal_clear(&dump->journal);
	array_each(thread, dump->threads, dump->thread_count)
		message_free(thread->snapshot);
	free(dump->threads);
	message_free(dump->survey);
	message_free(dump->reply);
	LL_DELETE(agent->stack_dumps, dump);
	free(dump);
}

int64_t stack_dump_work(struct agent *agent, bool all)
{
	int64_t wake = returns_expire();
	struct stack_dump *dump, *next;
	LL_FOREACH_SAFE(agent->stack_dumps, dump, next) {
		if (dump->awaited && !all && clock_now() < dump->deadline) {
			wake = MIN(wake, dump->deadline);
			continue;
		}
		while (dump->awaited)
			finish_thread(agent, dump, dump->awaited, NULL);
		if (all || !inspection_is_needed(dump->survey)) {
			finish_dump(agent, dump);
			continue;
		}
		// An inspection can take seconds. Messages are served before the next, and the time
		// does not count against the threads that others await.
		int64_t began = clock_now();
		inspect(agent, dump);
		finish_dump(agent, dump);
		LL_FOREACH(agent->stack_dumps, next)
			next->deadline += clock_now() - began;
		return 0;
	}
	return wake;
}
