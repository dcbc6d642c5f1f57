// Processes joining and leaving an experiment, and the plans that the tracer gets for them.
#include "hostd/agent/attach.h"

#include <utlist.h>

#include "hostd/agent/adoption.h"
#include "hostd/agent/breakpoints.h"
#include "hostd/agent/gate.h"
#include "hostd/agent/output.h"
#include "hostd/agent/session.h"
#include "hostd/agent/unattended.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/find.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"
#include "hostd/sources/jumps/jumps.h"
#include "hostd/stacks/python/interpreter.h"
#include "hostd/symbols/locate.h"

static void plan_hooks_and_breakpoints(struct process *process, Wire__Plan *plan)
{
	process_drain(process);
	facilities_notify(process->facilities, &(struct notice){ .kind = NOTICE_BREAKPOINTS });
	space_refresh(&process->space);
	jumps_begin_plan(process);
	bool may_change = breakpoints_plan(process, plan);
	struct source_plan asked = { .plan = plan };
	process_plan(process, &asked);
	struct sites loaders = { 0 };
	if ((may_change || asked.may_change || asked.waits.may_change) && !process->wanted->nostop)
		locate_loader(&process->space, &loaders);
	jumps_finish_plan(process, &asked, &loaders);
	array_each(site, asked.waits.items, asked.waits.count)
		array_push(loaders.items, loaders.count, *site);
	free(asked.waits.items);
	sites_clear(&asked.points);
	plan->loaders = loaders.items;
	plan->n_loaders = loaders.count;
	ProtobufCBinaryData python = python_layout_bytes(&process->space);
	if (python.len)
		plan->python =
			(ProtobufCBinaryData){ python.len, xmemdup(python.data, python.len) };
}

// Works out all that the experiment needs of the tracer for this process.
static Wire__Plan *make_plan(struct process *process)
{
	const Wire__Configure *wanted = process->wanted;
	Wire__Plan *plan =
		NEW_BODY(Plan, plan, .follow = wanted->launched, .nopatch = wanted->nopatch,
			 .stands_aside = wanted->is_launcher || process->is_at_gate);
	plan->only_software = wanted->hooking == WIRE__HOOKING__SOFTWARE;
	process->needs_new_plan = false;
	if (wanted->n_breakpoints || process_needs_plan(process))
		plan_hooks_and_breakpoints(process, plan);
	else
		jumps_plan_nothing(process);
	plan->births |= process_needs_births(process);
	return plan;
}

// Sends the tracer the plan if it has changed, and returns whether it has. tracer_request->done is
// then called once the plan is in force.
static bool send_plan(struct agent *agent, struct process *process,
		      const struct tracer_request *tracer_request)
{
	if (process_is_host(process))
		return false;
	cleanup_message Wire__Watch *watch =
		NEW_BODY(Watch, watch, .pid = process->pid, .start = process->start,
			 .plan = make_plan(process));
	if (message_equal(watch->plan, process->plan))
		return false;
	if (watch->plan->n_breakpoints) {
		watch->rank = ranks_look_up(process->pid).rank;
		hash_each(thread, process->threads)
			array_push(watch->threads, watch->n_threads,
				   NEW_BODY(Thread, thread, .tid = thread->tid,
					    .number = thread->number));
	}
	agent_ask_tracer(agent, MESSAGE(WATCH, watch, watch), tracer_request);
	message_free(process->plan);
	process->plan = take_ptr(watch->plan);
	return true;
}

static void proceed(struct agent *agent, const struct tracer_request *tracer_request,
		    int32_t number)
{
	Wire__Proceed *body = BODY(Proceed, proceed, .pid = tracer_request->pid,
				   .tid = tracer_request->tid, .number = number);
	channel_send(&agent->tracer,
		     MESSAGE(PROCEED, proceed, body, .experiment = tracer_request->experiment));
}

static void finish_configure(struct agent *agent, const struct tracer_request *tracer_request,
			     Wire__Reply *reply)
{
	struct process *process =
		session_find_process(agent, tracer_request->experiment, tracer_request->pid);
	cleanup_strings struct strings warnings = { 0 };
	const char *refusal = reply && *reply->error ? reply->error : NULL;
	struct error *err = NULL;
	// Apply the request even after a refusal, since it may be the one that withdraws what the
	// tracer refuses. Only a process that was refused as it joined is left alone.
	if (process && !(refusal && process->wanted->joins)) {
		err = process_apply(process);
		// The plan may have changed again: collectors that have just started may want the
		// tracer, and libraries may have been loaded before the tracer watched for them.
		if (!err && send_plan(agent, process, tracer_request))
			return;
	}
	if (process && !refusal)
		process_notify(process, &(struct notice){ .kind = NOTICE_PLAN_IN_FORCE });
	if (refusal)
		err = error_first(error_new("%s", refusal), err);
	if (refusal && process)
		message_free(take_ptr(process->plan));
	if (process) {
		warnings = process->warnings;
		process->warnings = (struct strings){ 0 };
	}
	if (reply)
		array_each(warning, reply->warnings, reply->n_warnings)
			strings_add(&warnings, *warning);
	proceed(agent, tracer_request, 0);
	if (process && !err && process->is_at_gate)
		gate_open(process->pid, process->wanted->gate);
	session_send(agent, session_get(agent, tracer_request->experiment), TAKE_WITHIN_BUDGET);
	if (!tracer_request->for_request) { // the agent has acted by itself
		if (err && process && task_process_runs(process->pid, process->start))
			strings_add(&warnings, err->message);
		array_each(warning, warnings.items, warnings.count)
			session_notify(agent, tracer_request->experiment, *warning);
	}
	agent_reply_after_data(
		agent, tracer_request->for_request,
		BODY(Reply, reply, .warnings = warnings.items, .n_warnings = warnings.count), err);
}

static struct error *add_process(struct agent *agent, struct session *session,
				 const Wire__Configure *wanted, struct process **ret)
{
	if (wanted->pid && !task_process_runs(wanted->pid, wanted->start))
		return error_new("no process %d", wanted->pid);
	if (wanted->pid) // 0 stands for the host itself
		TRY(access_check(wanted->pid));
	if (wanted->gate)
		gate_get_consent(wanted->pid, wanted->gate);
	session->journal.origin = wanted->origin;
	*ret = process_new(wanted, &session->journal, &agent->facilities);
	(*ret)->is_at_gate = wanted->gate;
	LL_APPEND(session->processes, *ret);
	return NULL;
}

static void forget_held_child(struct session *session, pid_t pid)
{
	for (size_t i = session->held_child_count; i--;)
		if (session->held_children[i] == pid)
			array_remove(session->held_children, session->held_child_count, i);
}

void attach_configure(struct agent *agent, const Wire__Message *request)
{
	const Wire__Configure *wanted = request->configure;
	struct session *session = session_get(agent, request->experiment);
	struct process *process = session_find_process(agent, request->experiment, wanted->pid);
	forget_held_child(session, wanted->pid);
	if (process) {
		message_free(process->wanted);
		process->wanted = message_copy(wanted);
	} else if (!wanted->joins) { // it has ended, and the shell is about to hear of that
		agent_reply_after_data(agent, request->id, NULL, NULL);
		return;
	} else {
		struct error *err = add_process(agent, session, wanted, &process);
		if (err) {
			agent_reply(agent, request->id, NULL, err);
			return;
		}
	}
	struct tracer_request tracer_request = { .for_request = request->id,
						 .experiment = request->experiment,
						 .pid = wanted->pid,
						 .done = finish_configure };
	if (!send_plan(agent, process, &tracer_request))
		finish_configure(agent, &tracer_request, NULL);
}

static void finish_launch(struct agent *agent, const struct tracer_request *tracer_request,
			  Wire__Reply *reply)
{
	cleanup_message Wire__Process *process = NULL;
	if (reply->n_processes)
		process = find_describe(reply->processes[0]->pid);
	if (!process) {
		const char *cause = *reply->error ? reply->error : "the program ended at once";
		agent_reply(agent, tracer_request->for_request, NULL, error_new("%s", cause));
		return;
	}
	struct session *session = session_get(agent, tracer_request->experiment);
	output_started(session, process);
	array_push(session->held_children, session->held_child_count, process->pid);
	if (unattended_is_alone(agent, session->experiment))
		attach_let_run(agent, session);
	agent_reply(agent, tracer_request->for_request,
		    BODY(Reply, reply, .processes = &process, .n_processes = 1), NULL);
}

static struct error *start_launch(struct agent *agent, const Wire__Message *request)
{
	Wire__Launch launch = *request->launch;
	if (!launch.n_argv)
		return error_new("no program is named");
	cleanup_strings struct strings gated = { 0 };
	if (*launch.gate_mark) {
		TRY(gate_insert(&launch, &gated));
		launch.argv = gated.items;
		launch.n_argv = gated.count;
	}
	char *paths[2];
	if (!launch.direct_output) {
		TRY(output_open(agent, session_get(agent, request->experiment), paths));
		launch.output_paths = paths;
		launch.n_output_paths = LENGTH(paths);
	}
	agent_ask_tracer(agent, MESSAGE(LAUNCH, launch, &launch),
			 &(struct tracer_request){ .for_request = request->id,
						   .experiment = request->experiment,
						   .done = finish_launch });
	return NULL;
}

void attach_launch(struct agent *agent, const Wire__Message *request)
{
	struct error *err = start_launch(agent, request);
	if (err)
		agent_reply(agent, request->id, NULL, err);
}

static void finish_release(struct agent *agent, const struct tracer_request *tracer_request,
			   Wire__Reply *reply)
{
	agent_reply_after_data(agent, tracer_request->for_request, reply, NULL);
}

void attach_release(struct agent *agent, const Wire__Message *request)
{
	struct session *session = session_get(agent, request->experiment);
	const Wire__Release *release = request->release;
	array_each(pid, release->pids, release->n_pids) {
		struct process *process = session_find_process(agent, request->experiment, *pid);
		if (process)
			session_remove_process(session, process, release->kill);
		forget_held_child(session, *pid);
		output_on_release(agent, session, *pid, release->kill);
	}
	session_send(agent, session, TAKE_EVERYTHING);
	agent_ask_tracer(agent, request,
			 &(struct tracer_request){ .for_request = request->id,
						   .experiment = request->experiment,
						   .done = finish_release });
}

static void finish_consult(struct agent *agent, const struct tracer_request *tracer_request,
			   Wire__Reply *reply)
{
	(void)reply;
	struct process *process =
		session_find_process(agent, tracer_request->experiment, tracer_request->pid);
	if (process && process->needs_new_plan && send_plan(agent, process, tracer_request))
		return;
	const struct thread *thread =
		process ? process_find_thread(process, tracer_request->tid) : NULL;
	proceed(agent, tracer_request, thread ? thread->number : -1);
}

static void on_exec(struct agent *agent, uint32_t experiment, struct process *process, pid_t tid)
{
	facilities_notify_of_thread(process->facilities, process->pid, tid, NOTICE_EXEC);
	jumps_on_exec(process);
	breakpoints_drop_watchpoints(process);
	process->is_at_gate = false;
	process_on_exec(process);
	cleanup_message Wire__Process *now = find_describe(process->pid);
	if (now)
		namer_send(agent->namer,
			   MESSAGE(REPLACED, replaced, now, .experiment = experiment));
}

// Returns whether the process's code has changed, so that it may need a new plan.
static bool note_event(struct agent *agent, struct process *process, const Wire__Message *report)
{
	process_drain(process);
	struct thread *thread = process_meet_thread(process, report->consult->tid, clock_now());
	switch (report->consult->why) {
	case WIRE__CONSULT__WHY__EXIT:
		process_close_thread(process, thread);
		return false;
	case WIRE__CONSULT__WHY__BORN:
		facilities_notify_of_thread(process->facilities, process->pid, thread->tid,
					    NOTICE_THREAD_BORN);
		return false;
	case WIRE__CONSULT__WHY__LIBRARIES:
		process_notify(process, &(struct notice){ .kind = NOTICE_LIBRARIES });
		return true;
	case WIRE__CONSULT__WHY__EXEC:
		on_exec(agent, report->experiment, process, thread->tid);
		return true;
	case WIRE__CONSULT__WHY__CRASH:
		process_on_report(process, report);
		// The agent may be killed together with the job.
		session_flush(agent, session_get(agent, report->experiment), true);
		return false;
	default:
		return false;
	}
}

// The tracer holds the thread until finish_consult.
void attach_on_consult(struct agent *agent, const Wire__Message *report)
{
	const Wire__Consult *consult = report->consult;
	struct tracer_request tracer_request = { .experiment = report->experiment,
						 .pid = consult->pid,
						 .tid = consult->tid,
						 .done = finish_consult };
	struct process *process = session_find_process(agent, report->experiment, consult->pid);
	if (process && consult->why == WIRE__CONSULT__WHY__EXEC &&
	    session_drop_if_foreign(agent, session_get(agent, report->experiment), process))
		process = NULL;
	if (process) {
		bool has_new_code = note_event(agent, process, report);
		if (has_new_code && send_plan(agent, process, &tracer_request))
			return;
	}
	finish_consult(agent, &tracer_request, NULL);
}

void attach_let_child_go(struct agent *agent, uint32_t experiment, pid_t pid)
{
	Wire__Release *release = BODY(Release, release, .pids = &pid, .n_pids = 1);
	channel_send(&agent->tracer, MESSAGE(RELEASE, release, release, .experiment = experiment));
}

// Only the shell knows which breakpoints a child is to get.
static void take_child(struct agent *agent, uint32_t experiment, const struct process *parent,
		       Wire__Process *child)
{
	struct session *session = session_get(agent, experiment);
	bool is_unattended = unattended_find(agent, experiment);
	if (is_unattended && !parent->wanted->n_breakpoints) {
		adoption_take_child(agent, session, parent, child);
		return;
	}
	array_push(session->held_children, session->held_child_count, child->pid);
	if (is_unattended) { // a later shell must hear of the child too
		Wire__Adopted *adopted = BODY(Adopted, adopted, .process = child,
					      .parent = parent->pid, .is_held = true);
		namer_send(agent->namer,
			   MESSAGE(ADOPTED, adopted, adopted, .experiment = experiment));
		return;
	}
	Wire__Forked *forked = BODY(Forked, forked, .parent = parent->pid, .child = child);
	channel_send(&agent->shell, MESSAGE(FORKED, forked, forked, .experiment = experiment));
}

void attach_on_forked(struct agent *agent, const Wire__Message *report)
{
	pid_t pid = report->forked->child->pid;
	cleanup_message Wire__Process *child = find_describe(pid);
	bool is_refused = child && child->refusal && *child->refusal;
	const struct process *parent =
		session_find_process(agent, report->experiment, report->forked->parent);
	if (child && !is_refused && parent) {
		take_child(agent, report->experiment, parent, child);
		return;
	}
	if (is_refused) {
		cleanup_free char *text =
			xasprintf("a child process is left out: %s", child->refusal);
		session_notify(agent, report->experiment, text);
	}
	attach_let_child_go(agent, report->experiment, pid);
}

void attach_let_run(struct agent *agent, struct session *session)
{
	uint32_t experiment = session->experiment;
	for (const struct process *process = session->processes; process; process = process->next) {
		if (!process->wanted->n_breakpoints)
			continue;
		cleanup_message Wire__Configure *wanted = message_copy(process->wanted);
		array_each(breakpoint, wanted->breakpoints, wanted->n_breakpoints)
			message_free(*breakpoint);
		wanted->n_breakpoints = 0;
		wanted->joins = false;
		attach_configure(agent,
				 MESSAGE(CONFIGURE, configure, wanted, .experiment = experiment));
	}
	array_each(pid, session->held_children, session->held_child_count) {
		cleanup_free char *text =
			xasprintf("pid %d is left out: it started as the shell went", *pid);
		session_notify(agent, experiment, text);
		attach_let_child_go(agent, experiment, *pid);
	}
	session->held_child_count = 0;
	channel_send(&agent->tracer, MESSAGE(RESUME, resume, EMPTY, .experiment = experiment));
}

void attach_review(struct agent *agent, uint32_t experiment, struct process *process)
{
	send_plan(agent, process,
		  &(struct tracer_request){ .experiment = experiment, .done = finish_release });
}
