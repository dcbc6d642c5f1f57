// Whether an experiment's application runs.
#include "cli/experiment/runstate.h"

#include "base/signals.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/workspace.h"
#include "cli/fleet/folded.h"

struct error *runstate_check_may_stop(const struct experiment *experiment, const char *what)
{
	if (experiment->settings.nostop)
		return error_new("%s would stop threads, and this experiment has -v nostop", what);
	const struct workspace *workspace = experiment->workspace;
	array_each(other, workspace->experiments, workspace->experiment_count) {
		if (!(*other)->settings.nostop)
			continue;
		array_each(member, experiment->members.items, experiment->members.count)
			if ((*member)->state == MEMBER_ATTACHED && members_twin(*other, *member))
				return error_new("%s would stop pid %d on %s, which experiment %u "
						 "has with -v nostop",
						 what, (*member)->process.pid,
						 (*member)->node->name, (*other)->id);
	}
	return NULL;
}

static void add_value(json_t *row, const char *key, const Wire__Value *value)
{
	if (value)
		json_object_set_new(row, key, text_parse_json(value->json));
}

static void add_fault(json_t *row, const Wire__Fault *fault)
{
	if (!fault)
		return;
	cleanup_free char *name = signal_name(fault->signal);
	cleanup_free char *address = fault->has_address ? xasprintf("0x%jx", fault->address) : NULL;
	json_object_set_new(row, "signal", json_string(name));
	json_object_set_new(row, "address", text_to_json(address));
}

// Appends the signal or the change that the thread has stopped at.
static void write_cause(const struct breakpoint *breakpoint, const Wire__Hit *report,
			struct buffer *text)
{
	if (report->fault) {
		cleanup_free char *name = signal_name(report->fault->signal);
		buffer_printf(text, ": %s", name);
	}
	if (report->fault && report->fault->has_address)
		buffer_printf(text, " at address 0x%jx", report->fault->address);
	if (report->old_value && report->new_value && breakpoint && breakpoint->watched)
		buffer_printf(text, ": %s was %s, and is now %s", breakpoint->watched,
			      report->old_value->text, report->new_value->text);
}

json_t *runstate_describe_hit(const struct hit *hit)
{
	const Wire__Hit *report = hit->report;
	json_t *row = json_pack("{sI so si si si so so so}", "id", (json_int_t)report->breakpoint,
				"host", text_to_json(hit->member->node->name), "pid", report->pid,
				"thread", report->thread, "tid", report->tid, "function",
				text_to_json(report->function), "file",
				text_to_json(*report->file ? report->file : NULL), "line",
				report->line ? json_integer(report->line) : json_null());
	int32_t rank = hit->member->process.rank;
	json_object_set_new(row, "rank", rank < 0 ? json_null() : json_integer(rank));
	add_fault(row, report->fault);
	add_value(row, "old", report->old_value);
	add_value(row, "new", report->new_value);
	return row;
}

static void announce_hits(struct experiment *experiment)
{
	struct runstate *state = &experiment->runstate;
	for (; state->hits_announced < state->hit_count; state->hits_announced++) {
		const struct hit *hit = &state->hits[state->hits_announced];
		const Wire__Hit *report = hit->report;
		const struct breakpoint *breakpoint =
			breakpoints_find(experiment, report->breakpoint);
		if (breakpoint && !breakpoint->is_reported)
			return;
		json_t *event = json_pack("{ss}", "event", "breakpoint");
		json_object_update_new(event, runstate_describe_hit(hit));
		json_object_set_new(event, "experiment", json_integer(experiment->id));
		cleanup_buffer struct buffer text = { 0 };
		buffer_printf(&text, "Breakpoint #%u encountered: %s pid %d thread %d in %s",
			      report->breakpoint, hit->member->node->name, report->pid,
			      report->thread, report->function);
		if (*report->file)
			buffer_printf(&text, " at %s:%u", path_base(report->file), report->line);
		if (hit->member->process.rank >= 0)
			buffer_printf(&text, ", rank %d", hit->member->process.rank);
		write_cause(breakpoint, report, &text);
		if (*report->remark) {
			buffer_printf(&text, " (%s)", report->remark);
			json_object_set_new(event, "remark", text_to_json(report->remark));
		}
		fleet_event(experiment->fleet, event, buffer_text(&text));
	}
}

static void finish_pause(struct fanout *fanout)
{
	struct experiment *experiment = fanout->context;
	struct fleet *fleet = experiment->fleet;
	cleanup_strings struct strings warnings = { 0 };
	struct error *err = fanout_outcome(fanout, &warnings);
	fanout_free(take_ptr(experiment->runstate.pausing));
	if (members_count(experiment, MEMBER_ATTACHED))
		experiment_note(experiment, "pause", NULL,
				experiment->runstate.stop == STOP_BREAKPOINT ? "breakpoint" : NULL);
	if (experiment->runstate.stop == STOP_BREAKPOINT)
		fanout_free(experiment_broadcast(
			experiment,
			MESSAGE(FLUSH, flush,
				BODY(Flush, flush, .kept_too = true, .within_budget = true))));
	announce_hits(experiment);
	if (experiment->runstate.stop == STOP_PAUSED) {
		experiment->runstate.pause_failure =
			error_first(experiment->runstate.pause_failure, err);
		array_each(warning, warnings.items, warnings.count)
			strings_add(&fleet->warnings, *warning);
		return;
	}
	if (err)
		strings_addf(&warnings, "not all of the application has stopped: %s", err->message);
	array_each(warning, warnings.items, warnings.count)
		fleet_warn_now(fleet, "%s", *warning);
	error_free(err);
}

// The request to stop. It carries the time that is left of max_pause, with 0 for no limit.
static Wire__Hold make_hold(const struct experiment *experiment)
{
	int64_t limit = experiment->settings.max_pause;
	int64_t left = limit - (clock_now() - experiment->runstate.paused_at);
	return *BODY(Hold, hold, .max_pause = limit ? MAX(left, 1) : 0);
}

void runstate_begin_pause(struct experiment *experiment, enum stop_reason reason)
{
	if (experiment->runstate.stop)
		return;
	experiment->runstate.stop = reason;
	experiment->runstate.paused_at = clock_now();
	Wire__Hold hold = make_hold(experiment);
	experiment->runstate.pausing = experiment_broadcast(experiment, MESSAGE(HOLD, hold, &hold));
	fanout_then(experiment->runstate.pausing, finish_pause, experiment);
}

void runstate_extend_to(struct experiment *experiment, struct experiment_node *node)
{
	Wire__Hold hold = make_hold(experiment);
	if (experiment->runstate.stop)
		host_send(node->host,
			  MESSAGE(HOLD, hold, &hold, .experiment = experiment->wire_id));
}

void runstate_renew(struct experiment *experiment)
{
	experiment->runstate.paused_at = clock_now();
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->host)
			runstate_extend_to(experiment, *node);
}

void runstate_after_command(struct experiment *experiment)
{
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
		(*breakpoint)->is_reported = true;
	if (!experiment->runstate.pausing)
		announce_hits(experiment);
}

void runstate_clear(struct experiment *experiment)
{
	struct runstate *state = &experiment->runstate;
	if (state->pausing)
		fanout_free(take_ptr(state->pausing));
	runstate_after_command(experiment);
	array_each(hit, state->hits, state->hit_count)
		message_free(hit->report);
	free(take_ptr(state->hits));
	state->hit_count = 0;
	state->hits_announced = 0;
	error_free(take_ptr(state->pause_failure));
	state->stop = STOP_NONE;
}

static struct fanout *begin_resume(struct experiment *experiment, const char *detail)
{
	experiment->runstate.resumed = experiment_now(experiment);
	if (experiment->runstate.stop && members_count(experiment, MEMBER_ATTACHED))
		record_event(experiment->store,
			     &(struct event){ .time = experiment->runstate.resumed,
					      .kind = "resume",
					      .detail = detail });
	runstate_clear(experiment);
	array_each(member, experiment->members.items, experiment->members.count)
		(*member)->has_run = true;
	return experiment_broadcast(experiment, MESSAGE(RESUME, resume, EMPTY));
}

static struct error *await_pause(struct experiment *experiment)
{
	struct loop *loop = experiment->fleet->loop;
	while (experiment->runstate.pausing) {
		TRY(loop_check(loop));
		loop_progress(loop, "pausing: waiting for %zu host%s",
			      experiment->runstate.pausing->pending,
			      plural(experiment->runstate.pausing->pending));
		loop_turn(loop, NEVER);
	}
	return take_ptr(experiment->runstate.pause_failure);
}

struct error *runstate_pause(struct experiment *experiment)
{
	bool was_running = !experiment->runstate.stop;
	runstate_begin_pause(experiment, STOP_PAUSED);
	struct error *err = await_pause(experiment);
	if (err && was_running)
		fanout_free(begin_resume(experiment, "the pause failed"));
	return err;
}

// A lost host's processes run on once its agent or tracer notices, which can take a while. That is
// an error if no host at all has resumed.
static struct error *await_resume(struct fanout *fanout)
{
	TRY(fanout_wait(fanout, "resuming"));
	struct folded unconfirmed = { 0 };
	bool has_any_resumed = false;
	array_each(each, fanout->calls, fanout->count) {
		const struct call *call = *each;
		has_any_resumed |= call->reply != NULL;
		if (!call->reply)
			folded_add(&unconfirmed, call->host->name,
				   "the host was lost before it confirmed that its processes run");
	}
	if (!has_any_resumed)
		return folded_error(&unconfirmed);
	folded_take(&unconfirmed, &fanout->fleet->warnings);
	return NULL;
}

struct error *runstate_resume(struct experiment *const *experiments, size_t count)
{
	cleanup_free struct fanout **fanouts = NULL;
	size_t resumed = 0;
	array_each(experiment, experiments, count)
		// A stop that the user has yet to hear of is not theirs to end.
		if ((*experiment)->runstate.stop && !(*experiment)->runstate.pausing)
			array_push(fanouts, resumed, begin_resume(*experiment, NULL));
	struct error *err = NULL;
	array_each(fanout, fanouts, resumed) {
		if (!err)
			err = await_resume(*fanout);
		fanout_free(*fanout);
	}
	return err;
}

void runstate_review(struct experiment *experiment)
{
	if (!members_count(experiment, MEMBER_ATTACHED) && !experiment->storage.restored)
		fanout_free(begin_resume(experiment, NULL));
}

void runstate_expire(struct experiment *experiment)
{
	if (!experiment->runstate.stop)
		return;
	fanout_free(begin_resume(experiment, "max_pause"));
	cleanup_free char *limit = duration_format(experiment->settings.max_pause);
	cleanup_free char *text = xasprintf(
		"Experiment %u runs again: its pause reached max_pause=%s", experiment->id, limit);
	fleet_event(experiment->fleet,
		    json_pack("{ss ss sI}", "event", "resumed", "reason", "max_pause", "experiment",
			      (json_int_t)experiment->id),
		    text);
}

void runstate_tick(struct experiment *experiment)
{
	int64_t limit = experiment->settings.max_pause;
	if (limit && experiment->runstate.stop &&
	    clock_now() - experiment->runstate.paused_at >= limit)
		runstate_expire(experiment);
}

void runstate_on_hit(struct experiment *experiment, const struct member *member, Wire__Hit *report)
{
	runstate_begin_pause(experiment, STOP_BREAKPOINT);
	struct breakpoint *breakpoint = breakpoints_find(experiment, report->breakpoint);
	if (breakpoint)
		breakpoint->hits++;
	// The error of the host's clock may not put the hit before its cause, or after its effect.
	int64_t time = (int64_t)((uint64_t)report->time - experiment->settings.origin);
	int64_t now = experiment_now(experiment);
	time = MAX(time, experiment->runstate.resumed);
	struct event event = {
		.time = MIN(time, now),
		.kind = "breakpoint",
		.detail = report->function,
		.host = member->node->id,
		.process = member->process.id,
		.breakpoint = report->breakpoint,
		.has_thread = true,
		.thread = report->thread,
	};
	record_event(experiment->store, &event);
	array_push(experiment->runstate.hits, experiment->runstate.hit_count, { member, report });
	if (!experiment->runstate.pausing)
		announce_hits(experiment);
}

const struct experiment *runstate_holder(const struct workspace *workspace,
					 const struct member *member)
{
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		if ((*experiment)->runstate.stop && members_twin(*experiment, member))
			return *experiment;
	return NULL;
}

// The state of an experiment that only measures hosts.
static const char *state_of_hosts(const struct experiment *experiment)
{
	if (members_count_hosts(experiment, MEMBER_ATTACHED))
		return "running";
	if (members_count_hosts(experiment, MEMBER_LOST))
		return "lost";
	return "detached";
}

const char *runstate_name(const struct experiment *experiment)
{
	if (experiment->storage.restored)
		return "restored";
	if (members_count(experiment, MEMBER_ATTACHED))
		return experiment->runstate.stop ? "paused" : "running";
	if (jobs_are_open(experiment) && !members_count(experiment, MEMBER_LOST))
		return "waiting";
	if (!members_count_processes(experiment) && experiment->members.count)
		return state_of_hosts(experiment);
	if (members_count(experiment, MEMBER_LOST))
		return "lost";
	if (members_count(experiment, MEMBER_RELEASED))
		return "detached";
	return experiment->members.count ? "exited" : "empty";
}

static bool is_held_by_others(const struct experiment *experiment)
{
	bool is_any = false;
	array_each(member, experiment->members.items, experiment->members.count) {
		if ((*member)->state != MEMBER_ATTACHED || !member_is_application(*member))
			continue;
		const struct experiment *holder = runstate_holder(experiment->workspace, *member);
		if (!holder || holder->runstate.pausing)
			return false;
		is_any = true;
	}
	return is_any;
}

bool runstate_expects_processes(const struct experiment *experiment)
{
	return jobs_are_open(experiment) || unattended_is_reconnecting(experiment);
}

const char *runstate_reason(const struct experiment *experiment)
{
	if (experiment->storage.restored || experiment->runstate.pausing)
		return NULL;
	if (!members_count(experiment, MEMBER_ATTACHED)) {
		if (runstate_expects_processes(experiment))
			return NULL;
		if (!strcmp(runstate_name(experiment), "lost"))
			return "lost";
		bool has_ended =
			members_count(experiment, MEMBER_ENDED) || jobs_are_over(experiment);
		return has_ended ? "exited" : NULL;
	}
	if (experiment->runstate.stop)
		return experiment->runstate.hit_count ? "breakpoint" : "paused";
	return is_held_by_others(experiment) ? "paused" : NULL;
}
