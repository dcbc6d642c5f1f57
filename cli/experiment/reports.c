// What agents report unasked.
#include "cli/experiment/reports.h"

#include <sys/wait.h>

#include "base/file.h"
#include "base/signals.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/ingest.h"
#include "cli/experiment/rank_arrivals.h"
#include "cli/experiment/runstate.h"

char *reports_describe_status(int status)
{
	if (status < 0)
		return xstrdup("has ended");
	if (WIFEXITED(status))
		return xasprintf("exited with status %d", WEXITSTATUS(status));
	cleanup_free char *name = signal_name(WTERMSIG(status));
	return xasprintf("was killed by signal %d (%s)", WTERMSIG(status), name);
}

void reports_add_status(json_t *object, int status)
{
	if (status < 0)
		return;
	if (WIFEXITED(status))
		json_object_set_new(object, "status", json_integer(WEXITSTATUS(status)));
	else
		json_object_set_new(object, "signal", json_integer(WTERMSIG(status)));
}

static json_t *event_of(const char *kind, const struct experiment *experiment,
			const struct member *member)
{
	return json_pack("{ss sI so si}", "event", kind, "experiment", (json_int_t)experiment->id,
			 "host", text_to_json(member->node->name), "pid", member->process.pid);
}

// A launched script's children come and go by the hundred, as do a job's tasks, so people only hear
// of those that a signal has killed.
static void on_ended(struct experiment *experiment, struct member *member, int status, int64_t time)
{
	cleanup_free char *fate = reports_describe_status(status);
	cleanup_free char *text = xasprintf("%s: pid %d (%s) %s", member->node->name,
					    member->process.pid, member->process.name, fate);
	experiment_note_at(experiment, time, "exit", member, fate);
	members_on_ended(experiment, member, status);
	json_t *event = event_of("exited", experiment, member);
	reports_add_status(event, status);
	bool is_quiet = member->launched && !member->program.count &&
			(WIFEXITED(status) || WTERMSIG(status) == SIGPIPE);
	bool is_task = !member->launched && *member->process.job && jobs_are_open(experiment);
	fleet_event(experiment->fleet, event, is_quiet || is_task ? NULL : text);
}

// The agent has let the process go, as an exec has made it one that is not supported.
static void on_refused(struct experiment *experiment, struct member *member, const char *refusal,
		       int64_t time)
{
	members_lose(experiment, member);
	experiment_note_at(experiment, time, "refused", member, refusal);
	cleanup_free char *text =
		xasprintf(": after an exec, %s\n  It runs on by itself.", refusal);
	fleet_warn_of(experiment->fleet, member->node->name, text);
	runstate_review(experiment);
}

// A child of vfork is first heard of when it has executed its own program.
static void announce_child(struct experiment *experiment, struct member *child,
			   const Wire__Process *now, int32_t parent)
{
	const struct member *known_parent = members_find_latest(child->node, parent);
	if (known_parent && strcmp(known_parent->process.name, now->name) != 0)
		jobs_on_exec(experiment, child, now);
	json_t *event = event_of("forked", experiment, child);
	json_object_set_new(event, "parent", json_integer(parent));
	fleet_event(experiment->fleet, event, NULL);
}

static void on_forked(struct experiment *experiment, struct experiment_node *node,
		      const Wire__Forked *forked)
{
	const struct member *parent = members_find_attached(node, forked->parent);
	if (!forked->child)
		return;
	if (!parent) { // it was released meanwhile
		Wire__Release *release =
			BODY(Release, release, .pids = &forked->child->pid, .n_pids = 1);
		host_send(node->host,
			  MESSAGE(RELEASE, release, release, .experiment = experiment->wire_id));
		return;
	}
	struct member *child = members_add(experiment, node, forked->child);
	child->launched = true;
	collectors_give_to_child(experiment, parent, child);
	members_sync_child(experiment, child);
	announce_child(experiment, child, forked->child, forked->parent);
}

static void announce_task(struct experiment *experiment, const struct member *task)
{
	const char *step = task->process.job;
	json_t *event = event_of("joined", experiment, task);
	json_object_set_new(event, "step", text_to_json(step));
	cleanup_free char *text = NULL;
	if (!strings_contain(&experiment->jobs.steps, step)) {
		strings_add(&experiment->jobs.steps, step);
		text = xasprintf("Step %s has joined experiment %u: %s", step, experiment->id,
				 task->process.name);
	}
	fleet_event(experiment->fleet, event, text);
}

static void on_adopted(struct experiment *experiment, const struct stream *stream,
		       const Wire__Adopted *adopted, int64_t time)
{
	struct experiment_node *node = stream->node;
	if (!adopted->process)
		return;
	if (adopted->is_held && node->host) {
		on_forked(
			experiment, node,
			BODY(Forked, forked, .parent = adopted->parent, .child = adopted->process));
		return;
	}
	const struct member *known = members_find_attached(node, adopted->process->pid);
	if (known && known->process.start == adopted->process->start)
		return; // a command has found it at the same time

	const struct member *parent = members_find_latest(node, adopted->parent);
	struct member *member = members_add_adopted(experiment, stream, adopted->process);
	if (adopted->parent) {
		member->launched = true;
		if (parent)
			collectors_give_to_child(experiment, parent, member);
		announce_child(experiment, member, adopted->process, adopted->parent);
	} else {
		member->is_adopted = true;
		jobs_give_rules(experiment, member);
	}
	member->changed = false;
	record_process(experiment->store, &member->process);
	experiment_note_at(experiment, time, "join", member, member->process.command);
	if (member->is_adopted && member_is_application(member))
		announce_task(experiment, member);
	if (experiment->breakpoint_count && member->state == MEMBER_ATTACHED)
		members_sync_in_background(experiment, member);
}

static void on_replaced(struct experiment *experiment, struct member *member,
			const Wire__Process *now, int64_t time)
{
	string_set(&member->process.name, now->name);
	string_set(&member->process.command, now->command);
	member->process.rank = now->rank;
	rank_names_set(&fleet_get_host(experiment->fleet, member->node->name)->ranks, now->pid,
		       now->rank);
	member->gate = 0;
	record_process(experiment->store, &member->process);
	experiment_note_at(experiment, time, "exec", member, now->command);
	jobs_on_exec(experiment, member, now);
}

// A message from a spool may be about a member that counts as lost for now.
static struct member *find_subject(const struct stream *stream, int32_t pid)
{
	struct member *member = members_find_latest(stream->node, pid);
	if (member && member->state == MEMBER_LOST && stream->state.id)
		return member;
	return members_find_attached(stream->node, pid);
}

static void on_batch(struct experiment *experiment, struct stream *stream, Wire__Batch *batch)
{
	struct experiment_node *node = stream->node;
	if (node->host)
		node->host->alive_at = MAX(node->host->alive_at, batch->time);
	budget_on_batch(experiment, node, batch);
	cleanup_error struct error *err = ingest_batch(experiment, stream, batch);
	if (!err)
		return;
	if (stream->state.id) {
		stream->is_broken = true;
		streams_stop(experiment, stream, err->message, true);
	}
	if (node->host && node->stream == stream)
		host_lose(node->host, err->message);
}

// Handles the messages that a spool can keep, and returns false for any other. `time` is when the
// agent sent the message.
static bool handle_data(struct experiment *experiment, struct stream *stream,
			Wire__Message *message, int64_t time)
{
	cleanup_free char *notice = NULL;
	struct member *member;
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_BATCH:
		on_batch(experiment, stream, take_ptr(message->batch));
		return true;
	case WIRE__MESSAGE__BODY_ADOPTED:
		on_adopted(experiment, stream, message->adopted, time);
		return true;
	case WIRE__MESSAGE__BODY_REPLACED:
		member = find_subject(stream, message->replaced->pid);
		if (member)
			on_replaced(experiment, member, message->replaced, time);
		return true;
	case WIRE__MESSAGE__BODY_ENDED:
		member = find_subject(stream, message->ended->pid);
		if (member && *message->ended->refusal)
			on_refused(experiment, member, message->ended->refusal, time);
		else if (member)
			on_ended(experiment, member, message->ended->status, time);
		return true;
	case WIRE__MESSAGE__BODY_NOTICE:
		notice = xasprintf(": %s", message->notice->text);
		fleet_warn_of(experiment->fleet, stream->node->name, notice);
		return true;
	case WIRE__MESSAGE__BODY_STOPPED:
		streams_stop(experiment, stream, message->stopped->reason,
			     message->stopped->is_early);
		return true;
	default:
		return false;
	}
}

// The message may have come from its own agent, or from another that has read its spool.
static void handle_numbered(struct experiment *experiment, Wire__Message *message)
{
	struct stream *stream = streams_admit(experiment, message);
	if (!stream)
		return;
	bool is_batch = message->body_case == WIRE__MESSAGE__BODY_BATCH;
	handle_data(experiment, stream, message, experiment_time_of(experiment, message->time));
	if (!is_batch)
		streams_record(experiment, stream);
}

static void handle(struct experiment *experiment, struct experiment_node *node,
		   Wire__Message *message)
{
	struct fleet *fleet = experiment->fleet;
	if (handle_data(experiment, node->stream, message, experiment_now(experiment)))
		return;
	struct member *member;
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_STOPPING:
		if (members_count(experiment, MEMBER_ATTACHED))
			runstate_begin_pause(experiment, STOP_BREAKPOINT);
		break;
	case WIRE__MESSAGE__BODY_HIT:
		member = members_find_attached(node, message->hit->pid);
		if (member)
			runstate_on_hit(experiment, member, take_ptr(message->hit));
		break;
	case WIRE__MESSAGE__BODY_RESUMED:
		runstate_expire(experiment);
		break;
	case WIRE__MESSAGE__BODY_PLACED:
		member = members_find_attached(node, message->placed->pid);
		if (member)
			breakpoints_on_placed(experiment, member, take_ptr(message->placed));
		break;
	case WIRE__MESSAGE__BODY_HOOK_STATES:
		member = members_find_attached(node, message->hook_states->pid);
		if (member) {
			message_free(member->hook_states);
			member->hook_states = take_ptr(message->hook_states);
		}
		break;
	case WIRE__MESSAGE__BODY_FORKED:
		on_forked(experiment, node, message->forked);
		break;
	case WIRE__MESSAGE__BODY_OUTPUT:
		if (experiment->members.rank_arrivals)
			rank_arrivals_take_output(experiment, message->output->is_error,
						  message->output->data.data,
						  message->output->data.len);
		else
			fleet->listener.on_output(
				fleet->listener.context, message->output->is_error,
				message->output->data.data, message->output->data.len);
		break;
	default:
		break;
	}
}

void reports_handle(struct workspace *workspace, struct host *host, Wire__Message *message)
{
	if (message->body_case == WIRE__MESSAGE__BODY_TERMINAL && host == workspace->terminal_host)
		error_free(file_write_all(STDOUT_FILENO, message->terminal->data.data,
					  message->terminal->data.len));
	array_each(experiment, workspace->experiments, workspace->experiment_count) {
		if ((*experiment)->wire_id != message->experiment)
			continue;
		struct experiment_node *node = experiment_find_node(*experiment, host->name);
		if (message->stream)
			handle_numbered(*experiment, message);
		else if (node && node->host)
			handle(*experiment, node, message);
	}
	message_free(message);
}

static void record_gap(struct experiment *experiment, const struct experiment_node *node,
		       size_t lost)
{
	record_silence(experiment->store, node->id);
	// The gap in the data begins when the host fell silent, and not when that was noticed.
	int64_t silent_since = MIN(node->host->alive_at, fleet_now(experiment->fleet));
	if (node->budget.held_since) // the sums that the host was holding are lost with it
		silent_since = MIN(silent_since, node->budget.held_since);
	int64_t time = MAX(silent_since - experiment->settings.origin, 0);
	if (lost)
		record_event(experiment->store, &(struct event){ .time = time,
								 .kind = "lost",
								 .detail = node->host->failure,
								 .host = node->id });
}

// What the loss of a host means to the user, from the least to the most.
enum consequence {
	LOSS_OF_IDLE_JOB_NODE, // as at the end of every job
	LOSS_OF_NOTHING,
	LOSS_FOR_NOW,
	LOSS_OF_PROCESSES,
};

static enum consequence lose_node(struct experiment *experiment, struct experiment_node *node)
{
	size_t lost = 0;
	hash_each(member, node->by_pid) {
		if (member->state != MEMBER_ATTACHED)
			continue;
		members_lose(experiment, member);
		lost++;
	}
	bool goes_on = streams_any_runs(node);
	if (!goes_on)
		record_gap(experiment, node, lost);
	node->host = NULL;
	node->adopts = false;
	runstate_review(experiment);
	if (lost)
		return goes_on ? LOSS_FOR_NOW : LOSS_OF_PROCESSES;
	if (node->job)
		jobs_on_node_lost(node);
	return node->has_had_job ? LOSS_OF_IDLE_JOB_NODE : LOSS_OF_NOTHING;
}

void reports_host_lost(struct workspace *workspace, struct host *host)
{
	static const char *const remarks[] = {
		[LOSS_OF_NOTHING] = "",
		[LOSS_FOR_NOW] = "\n  Its agent collects on into a spool, and the shell connects "
				 "again by itself.",
		[LOSS_OF_PROCESSES] = "\n  Its processes run on by themselves, and its data so far "
				      "is kept. expEnable attaches to them again.",
	};
	bool is_used = false;
	enum consequence worst = LOSS_OF_IDLE_JOB_NODE;
	array_each(experiment, workspace->experiments, workspace->experiment_count) {
		struct experiment_node *node = experiment_find_node(*experiment, host->name);
		if (!node)
			continue;
		links_on_lost(node);
		if (!node->host)
			continue;
		enum consequence consequence = lose_node(*experiment, node);
		worst = MAX(worst, consequence);
		is_used = true;
	}
	if (!is_used)
		worst = LOSS_OF_NOTHING;
	cleanup_free char *text = NULL;
	if (worst != LOSS_OF_IDLE_JOB_NODE)
		text = xasprintf("%s is lost: %s%s", host->name, host->failure, remarks[worst]);
	fleet_warning_event(host->fleet,
			    json_pack("{ss so so}", "event", "host_lost", "host",
				      text_to_json(host->name), "message",
				      text_to_json(host->failure)),
			    text);
}
