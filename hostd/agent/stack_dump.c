// Every thread's stack or state, now.
#include "hostd/agent/stack_dump.h"

#include <utlist.h>

#include "hostd/agent/session.h"
#include "hostd/collect/frames.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/proc_sample.h"
#include "protocol/rules.h"

#define ANSWER_TIMEOUT (3 * SECOND)

// A thread that the tracer has been asked about, with what is known without it.
struct awaited {
	pid_t tid;
	Wire__Stack *stack;
	Wire__Snapshot *partial;
	UT_hash_handle hh;
};

struct survey {
	uint64_t request;
	uint32_t experiment;
	pid_t pid;
	struct journal journal;
	Wire__Reply *reply;
	struct awaited *awaited;
	int64_t deadline;
	struct survey *next;
};

static void add_kernel_frames(struct process *process, pid_t tid, Wire__Snapshot *snapshot)
{
	char text[8192], *rest = text;
	task_read(process->pid, tid, "stack", text, sizeof(text));
	for (char *line; (line = strsep(&rest, "\n")) && (line = strchr(line, ' '));)
		array_push(snapshot->kernel, snapshot->n_kernel,
			   object_find_listed(objects_kernel(process->space.objects),
					      strsep(&(char *){ line + 1 }, "+")) +
				   1);
}

static struct error *look_at(struct survey *survey, struct process *process,
			     const struct thread *thread, const Wire__Survey *request)
{
	struct proc_text text;
	if (!proc_text_read(process->pid, thread->tid, &text))
		return errno == EPERM ? access_explain_ptrace(process->pid, thread->tid, errno)
				      : NULL;
	struct proc_sample sample = proc_sample_take(process->pid, thread->tid, &text);
	cleanup_message Wire__Snapshot *snapshot = sample.snapshot;
	if (request->kernel && snapshot->n_registers && sample.state)
		add_kernel_frames(process, thread->tid, snapshot);
	bool may_interrupt = !request->nostop && (!sample.state || *sample.state != 'u');
	Wire__Stack *stack =
		NEW_BODY(Stack, stack, .thread = thread->number,
			 .state = xstrdup(sample.state ?: "paused"), .call = xstrdup(sample.call),
			 .frame = frames_add_snapshot(&process->space, &survey->journal, snapshot,
						      may_interrupt ? FRAMES_ONLY_WHOLE : 0));
	array_push(survey->reply->stacks, survey->reply->n_stacks, stack);
	if (stack->frame)
		return NULL;
	struct awaited *awaited = NEW(struct awaited, .tid = thread->tid, .stack = stack,
				      .partial = take_ptr(snapshot));
	HASH_ADD_INT(survey->awaited, tid, awaited);
	channel_send(process->facilities->tracer,
		     MESSAGE(INTERRUPT, interrupt,
			     BODY(Interrupt, interrupt, .pid = process->pid, .tid = thread->tid,
				  .with_stack = true)));
	return NULL;
}

// Needs no permission to trace, and stops no thread.
static void read_states(struct survey *survey, const struct process *process)
{
	hash_each(thread, process->threads) {
		struct task_stat stat;
		if (!task_stat(process->pid, thread->tid, &stat) || strchr("ZX", stat.state))
			continue;
		array_push(survey->reply->stacks, survey->reply->n_stacks,
			   NEW_BODY(Stack, stack, .thread = thread->number,
				    .state = xstrdup(proc_state_name(stat.state))));
	}
}

static struct error *look_at_all(struct survey *survey, struct process *process,
				 const Wire__Survey *request)
{
	if (request->only_states) {
		read_states(survey, process);
		return NULL;
	}
	__attribute__((cleanup(ruleset_clear))) struct ruleset rules = { 0 };
	TRY(ruleset_decode(request->rules, request->n_rules, &rules));
	if (request->kernel && (geteuid() || !listed_kernel_is_readable()))
		array_push(survey->reply->warnings, survey->reply->n_warnings,
			   xstrdup("only root may see the kernel's frames"));
	process_update(process, false);
	space_refresh(&process->space);
	hash_each(thread, process->threads)
		if (ruleset_covers(&rules, thread->number, thread->tid, thread->name))
			TRY(look_at(survey, process, thread, request));
	return NULL;
}

void survey_begin(struct agent *agent, const Wire__Message *request)
{
	struct survey *survey =
		NEW(struct survey, .request = request->id, .experiment = request->experiment,
		    .pid = request->survey->pid,
		    .reply = NEW_BODY(Reply, reply, .names = NEW_BODY(Batch, batch)));
	LL_APPEND(agent->surveys, survey);
	struct process *process = session_find_process(agent, survey->experiment, survey->pid);
	cleanup_error struct error *err =
		process ? look_at_all(survey, process, request->survey) : NULL;
	survey->reply->error = xstrdup(err ? err->message : "");
	survey->deadline = clock_now() + ANSWER_TIMEOUT;
}

static void settle(struct agent *agent, struct survey *survey, struct awaited *awaited,
		   Wire__Snapshot *whole)
{
	struct process *process = session_find_process(agent, survey->experiment, survey->pid);
	Wire__Snapshot snapshot = *(whole ?: awaited->partial);
	snapshot.kernel = awaited->partial->kernel;
	snapshot.n_kernel = awaited->partial->n_kernel;
	if (process && (whole || task_is_alive(survey->pid, awaited->tid)))
		awaited->stack->frame =
			frames_add_snapshot(&process->space, &survey->journal, &snapshot, 0);
	HASH_DEL(survey->awaited, awaited);
	message_free(awaited->partial);
	free(awaited);
}

void survey_on_sample(struct agent *agent, const Wire__Sample *sample)
{
	for (struct survey *survey = agent->surveys; survey; survey = survey->next) {
		struct awaited *awaited;
		HASH_FIND_INT(survey->awaited, &sample->tid, awaited);
		if (!awaited || (sample->address && !sample->snapshot))
			continue;
		if (*sample->refusal && !survey->reply->n_warnings)
			array_push(survey->reply->warnings, survey->reply->n_warnings,
				   xasprintf("some stacks are cut short: %s", sample->refusal));
		settle(agent, survey, awaited, sample->snapshot);
	}
}

int64_t survey_work(struct agent *agent, bool all)
{
	int64_t wake = NEVER;
	struct survey *survey, *next;
	LL_FOREACH_SAFE(agent->surveys, survey, next) {
		if (survey->awaited && !all && clock_now() < survey->deadline) {
			wake = MIN(wake, survey->deadline);
			continue;
		}
		while (survey->awaited)
			settle(agent, survey, survey->awaited, NULL);
		namer_send_stacks(agent->namer,
				  MESSAGE(REPLY, reply, survey->reply, .id = survey->request),
				  survey->journal.new_frames);
		survey->journal.new_frames = (struct new_frames){ 0 };
		journal_clear(&survey->journal);
		message_free(survey->reply);
		LL_DELETE(agent->surveys, survey);
		free(survey);
	}
	return wake;
}
