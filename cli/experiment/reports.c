// What agents report unasked.
#include "cli/experiment/reports.h"

#include <sys/wait.h>

#include "base/file.h"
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
	return xasprintf("was killed by signal %d (SIG%s)", WTERMSIG(status),
			 sigabbrev_np(WTERMSIG(status)) ?: "RT");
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

// A launched script's children come and go by the hundred, so people only hear of those that a
// signal has killed.
static void on_ended(struct experiment *experiment, struct member *member, int status)
{
	cleanup_free char *fate = reports_describe_status(status);
	cleanup_free char *text = xasprintf("%s: pid %d (%s) %s", member->node->name,
					    member->process.pid, member->process.name, fate);
	experiment_note(experiment, "exit", member, fate);
	members_on_ended(experiment, member, status);
	json_t *event = event_of("exited", experiment, member);
	reports_add_status(event, status);
	bool is_quiet = member->launched && !member->program.count &&
			(WIFEXITED(status) || WTERMSIG(status) == SIGPIPE);
	fleet_event(experiment->fleet, event, is_quiet ? NULL : text);
}

static void lose_member(struct experiment *experiment, struct member *member)
{
	members_set_state(experiment, member, MEMBER_LOST);
	member->joining = false;
	message_free(take_ptr(member->placed));
	message_free(take_ptr(member->hook_states));
}

// The agent has let the process go, as an exec has made it one that is not supported.
static void on_refused(struct experiment *experiment, struct member *member, const char *refusal)
{
	lose_member(experiment, member);
	experiment_note(experiment, "refused", member, refusal);
	cleanup_free char *text =
		xasprintf(": after an exec, %s\n  It runs on by itself.", refusal);
	fleet_warn_of(experiment->fleet, member->node->name, text);
	runstate_review(experiment);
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
	json_t *event = event_of("forked", experiment, child);
	json_object_set_new(event, "parent", json_integer(forked->parent));
	fleet_event(experiment->fleet, event, NULL);
}

static void on_replaced(struct experiment *experiment, struct member *member,
			const Wire__Process *now)
{
	string_set(&member->process.name, now->name);
	string_set(&member->process.command, now->command);
	member->process.rank = now->rank;
	rank_names_set(&member->node->host->ranks, now->pid, now->rank);
	member->gate = 0;
	record_process(experiment->store, &member->process);
	experiment_note(experiment, "exec", member, now->command);
}

static void handle(struct experiment *experiment, struct experiment_node *node,
		   Wire__Message *message)
{
	struct fleet *fleet = experiment->fleet;
	cleanup_error struct error *err = NULL;
	cleanup_free char *notice = NULL;
	struct member *member;
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_BATCH:
		node->host->alive_at = MAX(node->host->alive_at, message->batch->time);
		budget_on_batch(experiment, node, message->batch);
		err = ingest_batch(experiment, node, take_ptr(message->batch));
		if (err)
			host_lose(node->host, err->message);
		break;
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
	case WIRE__MESSAGE__BODY_REPLACED:
		member = members_find_attached(node, message->replaced->pid);
		if (member)
			on_replaced(experiment, member, message->replaced);
		break;
	case WIRE__MESSAGE__BODY_ENDED:
		member = members_find_attached(node, message->ended->pid);
		if (member && *message->ended->refusal)
			on_refused(experiment, member, message->ended->refusal);
		else if (member)
			on_ended(experiment, member, message->ended->status);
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
	case WIRE__MESSAGE__BODY_NOTICE:
		notice = xasprintf(": %s", message->notice->text);
		fleet_warn_of(fleet, node->name, notice);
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
		if (node && node->host)
			handle(*experiment, node, message);
	}
	message_free(message);
}

// Returns how many members were lost with the host.
static size_t lose_node(struct experiment *experiment, struct experiment_node *node)
{
	size_t lost = 0;
	hash_each(member, node->by_pid) {
		if (member->state != MEMBER_ATTACHED)
			continue;
		lose_member(experiment, member);
		lost++;
	}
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
	node->host = NULL;
	runstate_review(experiment);
	return lost;
}

void reports_host_lost(struct workspace *workspace, struct host *host)
{
	struct fleet *fleet = host->fleet;
	size_t processes = 0;
	array_each(experiment, workspace->experiments, workspace->experiment_count) {
		struct experiment_node *node = experiment_find_node(*experiment, host->name);
		if (node && node->host)
			processes += lose_node(*experiment, node);
	}
	cleanup_free char *text =
		xasprintf("%s is lost: %s%s", host->name, host->failure,
			  processes ? "\n  Its processes run on by themselves, and its data so far "
				      "is kept. expEnable attaches to them again."
				    : "");
	fleet_warning_event(fleet,
			    json_pack("{ss so so}", "event", "host_lost", "host",
				      text_to_json(host->name), "message",
				      text_to_json(host->failure)),
			    text);
}
