// One experiment's part on this host.
#include "hostd/agent/session.h"

#include <utlist.h>

#include "hostd/agent/adoption.h"
#include "hostd/agent/attach.h"
#include "hostd/agent/breakpoints.h"
#include "hostd/agent/output.h"
#include "hostd/agent/unattended.h"
#include "hostd/collect/run.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"
#include "hostd/process/cputime.h"
#include "hostd/sources/jumps/jumps.h"

// With the shell's commits, this keeps what a crash can lose under a second.
#define BATCH_INTERVAL (2 * SLICE - 10 * MILLISECOND)

struct session *session_find(const struct agent *agent, uint32_t experiment)
{
	struct session *session;
	LL_SEARCH_SCALAR(agent->sessions, session, experiment, experiment);
	return session;
}

struct session *session_get(struct agent *agent, uint32_t experiment)
{
	struct session *session = session_find(agent, experiment);
	if (!session) {
		session = NEW(struct session, .experiment = experiment,
			      .journal = { .clock_offset = &agent->clock_offset });
		LL_APPEND(agent->sessions, session);
	}
	return session;
}

struct process *session_find_process(const struct agent *agent, uint32_t experiment, pid_t pid)
{
	const struct session *session = session_find(agent, experiment);
	struct process *process = NULL;
	if (session)
		LL_SEARCH_SCALAR(session->processes, process, pid, pid);
	return process;
}

void session_remove_process(struct session *session, struct process *process, bool has_ended)
{
	LL_DELETE(session->processes, process);
	breakpoints_drop_watchpoints(process);
	process_free(process, has_ended);
}

static void remove_all(struct agent *agent, struct session *session)
{
	adoption_end(session);
	while (session->processes)
		session_remove_process(session, session->processes, false);
	free(take_ptr(session->held_children));
	session->held_child_count = 0;
	channel_send(&agent->tracer,
		     MESSAGE(FORGET, forget, EMPTY, .experiment = session->experiment));
}

void session_let_go(struct agent *agent, struct session *session)
{
	session_flush(agent, session, true);
	remove_all(agent, session);
	session_flush(agent, session, false);
}

void session_notify(struct agent *agent, uint32_t experiment, const char *text)
{
	namer_send(agent->namer, MESSAGE(NOTICE, notice, BODY(Notice, notice, .text = (char *)text),
					 .experiment = experiment));
}

void session_close(struct agent *agent, uint32_t experiment)
{
	struct session *session = session_get(agent, experiment);
	remove_all(agent, session);
	output_close_all(session, unattended_is_alone(agent, experiment));
	journal_clear(&session->journal);
	namer_forget(agent->namer, experiment);
	LL_DELETE(agent->sessions, session);
	free(session);
}

// Whether a reply about the process is still to come. Its warnings then go with that reply, so that
// the shell can fold equal warnings from many hosts.
static bool owes_reply(const struct agent *agent, const struct process *process)
{
	for (const struct tracer_request *tracer_request = agent->tracer_requests; tracer_request;
	     tracer_request = tracer_request->next)
		if (tracer_request->for_request && tracer_request->pid == process->pid)
			return true;
	return false;
}

static bool is_being_planned(const struct agent *agent, const struct process *process)
{
	const struct tracer_request *tracer_request;
	DL_SEARCH_SCALAR(agent->tracer_requests, tracer_request, pid, process->pid);
	return tracer_request;
}

void session_send(struct agent *agent, struct session *session, enum journal_extent extent)
{
	struct new_frames frames;
	Wire__Batch *batch = journal_take(&session->journal, extent, &frames);
	if (batch)
		namer_send_batch(agent->namer, session->experiment, batch, frames);
	for (struct process *process = session->processes; process; process = process->next) {
		if (process->warnings.count && owes_reply(agent, process))
			continue;
		warnings_take(&agent->facilities.objects.warnings, &process->warnings);
		array_each(text, process->warnings.items, process->warnings.count)
			session_notify(agent, session->experiment, *text);
		strings_clear(&process->warnings);
	}
}

// The end of a launched process is taken from the tracer, which knows its status.
static bool has_ended(const struct process *process)
{
	return !process_is_host(process) &&
	       (!process->wanted->launched || process->exit_status >= 0) &&
	       !task_process_runs(process->pid, process->start);
}

static bool has_application(const struct session *session)
{
	for (const struct process *process = session->processes; process; process = process->next)
		if (!process_is_host(process) && !process->wanted->is_launcher)
			return true;
	return false;
}

// Frees the process and tells the shell. With a refusal, the process has not ended but is let go.
static void report_end(struct agent *agent, struct session *session, struct process *process,
		       char *refusal)
{
	Wire__Ended *ended = BODY(Ended, ended, .pid = process->pid, .status = process->exit_status,
				  .refusal = refusal);
	Wire__Release *release = BODY(Release, release, .pids = &ended->pid, .n_pids = 1);
	session_remove_process(session, process, !refusal);
	if (refusal)
		output_on_release(agent, session, ended->pid, false);
	channel_send(&agent->tracer,
		     MESSAGE(RELEASE, release, release, .experiment = session->experiment));
	// A script's children end by the hundred, so only the last process overrides the budget.
	session_send(agent, session,
		     has_application(session) ? TAKE_WITHIN_BUDGET : TAKE_EVERYTHING);
	output_relay(agent, session, true);
	namer_send(agent->namer, MESSAGE(ENDED, ended, ended, .experiment = session->experiment));
}

bool session_drop_if_foreign(struct agent *agent, struct session *session, struct process *process)
{
	if (process_is_host(process))
		return false;
	cleanup_error struct error *refusal = access_check_architecture(process->pid);
	if (refusal)
		report_end(agent, session, process, refusal->message);
	return refusal != NULL;
}

static void update_process(struct process *process, bool exact)
{
	process_update(process, exact);
	const char *gap = jumps_review(process);
	if (!gap)
		return;
	process_note_gap(process, gap);
	process->needs_new_plan = true;
}

static void update(struct agent *agent, struct session *session, bool exact)
{
	struct process *process, *next;
	LL_FOREACH_SAFE(session->processes, process, next) {
		if (!exact && cputime_is_idle(process))
			continue;
		if (has_ended(process))
			report_end(agent, session, process, NULL);
		else if (!session_drop_if_foreign(agent, session, process))
			update_process(process, exact);
	}
	output_relay(agent, session, false);
}

static void send_hook_states(struct agent *agent, const struct session *session,
			     struct process *process)
{
	cleanup_message Wire__HookStates *states =
		NEW_BODY(HookStates, hook_states, .pid = process->pid);
	process_describe_hooks(process, states);
	if (states->n_states || process->has_hook_states)
		channel_send(&agent->shell, MESSAGE(HOOK_STATES, hook_states, states,
						    .experiment = session->experiment));
	process->has_hook_states = states->n_states > 0;
}

void session_flush_as(struct agent *agent, struct session *session, const Wire__Flush *request)
{
	if (request->kept_too)
		for (struct process *process = session->processes; process; process = process->next)
			process_notify(process, &(struct notice){ .kind = NOTICE_FLUSH_KEPT });
	update(agent, session, true);
	for (struct process *process = session->processes; process; process = process->next)
		send_hook_states(agent, session, process);
	if (journal_is_holding(&session->journal))
		journal_batch(&session->journal); // which tells the shell how many rows are held
	session_send(agent, session, request->within_budget ? TAKE_WITHIN_BUDGET : TAKE_EVERYTHING);
}

void session_flush(struct agent *agent, struct session *session, bool kept_too)
{
	session_flush_as(agent, session, BODY(Flush, flush, .kept_too = kept_too));
}

void session_on_ended(struct agent *agent, const Wire__Ended *ended)
{
	for (struct session *session = agent->sessions; session; session = session->next) {
		struct process *process =
			session_find_process(agent, session->experiment, ended->pid);
		if (!process)
			continue;
		if (ended->is_guest) {
			cputime_add_guest(process, ended->cpu_time);
			continue;
		}
		cputime_finish(process, ended->cpu_time);
		process->exit_status = ended->status;
	}
}

static void tick(struct agent *agent, struct session *session, int64_t now)
{
	struct journal *journal = &session->journal;
	update(agent, session, false);
	journal_set_congested(journal, namer_is_behind(agent->namer));
	if (now >= session->next_batch && !journal->congested) {
		session_send(agent, session, TAKE_FINISHED);
		session->next_batch = now + BATCH_INTERVAL;
	}
	// The next tick comes just after the current time slice has ended.
	now = clock_now();
	int64_t into_slice =
		((journal_time(journal, now) - journal->origin) % SLICE + SLICE) % SLICE;
	session->next_tick = now + SLICE - into_slice + MILLISECOND;
}

// With only the host to watch, the agent sleeps until a collector needs it.
static int64_t work_for_host(struct agent *agent, struct session *session)
{
	struct journal *journal = &session->journal;
	int64_t wake = NEVER;
	journal_set_congested(journal, namer_is_behind(agent->namer));
	for (struct run *run = session->processes->runs; run; run = run->next) {
		int64_t next = run_work(run, false);
		wake = MIN(wake, next);
	}
	if (!journal->batch && !journal_row_count(journal) && !journal_is_holding(journal) &&
	    !session->processes->warnings.count)
		return wake;
	int64_t now = clock_now();
	if (journal->congested || now < session->next_batch)
		return MIN(wake, MAX(session->next_batch, now + SLICE));
	session_send(agent, session, TAKE_WITHIN_BUDGET);
	session->next_batch = now + BATCH_INTERVAL;
	return journal_is_holding(journal) ? MIN(wake, session->next_batch) : wake;
}

int64_t session_work(struct agent *agent, struct session *session)
{
	if (session->processes && !session->processes->next &&
	    process_is_host(session->processes) && !session->outputs)
		return work_for_host(agent, session);
	int64_t now = clock_now();
	if (now >= session->next_tick)
		tick(agent, session, now);
	bool drains = now >= session->next_drain;
	int64_t wake = session->next_tick;
	int64_t interval = SLICE;
	struct process *process, *next;
	LL_FOREACH_SAFE(session->processes, process, next) {
		if (process->exit_status >= 0 && has_ended(process)) {
			report_end(agent, session, process, NULL);
			continue;
		}
		if (process->exit_status >= 0) // it is exiting, and will be gone in a moment
			wake = MIN(wake, now + MILLISECOND);
		for (struct run *run = process->runs; run; run = run->next) {
			bool had_failed = run->has_failed;
			int64_t work = run_work(run, false);
			wake = MIN(wake, work);
			if (run->has_failed && !had_failed)
				attach_review(agent, session->experiment, process);
		}
		if (process->needs_new_plan && !is_being_planned(agent, process))
			attach_review(agent, session->experiment, process);
		interval = MIN(interval, process_drain_interval(process));
		if (drains && interval < SLICE)
			process_drain(process);
	}
	if (drains || now + interval < session->next_drain)
		session->next_drain = now + interval;
	return interval < SLICE ? MIN(wake, session->next_drain) : wake;
}
