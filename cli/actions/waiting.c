// Waits for the application to stop or end.
#include "cli/actions/waiting.h"

#include "cli/experiment/reports.h"

static json_t *describe_stop(const struct experiment *experiment, const char *reason)
{
	json_t *row =
		json_pack("{ss sI}", "reason", reason, "experiment", (json_int_t)experiment->id);
	if (experiment->runstate.hit_count)
		json_object_update_new(row, runstate_describe_hit(experiment->runstate.hits));
	if (!strcmp(reason, "exited"))
		reports_add_status(row, members_exit_status(experiment));
	return row;
}

// Returns the first experiment that has stopped. One that has ended counts only if none still runs.
static const struct experiment *find_stopped(const struct invocation *call)
{
	const struct experiment *over = NULL;
	bool any_running = false;
	array_each(experiment, call->experiments, call->experiment_count) {
		bool is_attached = members_count(*experiment, MEMBER_ATTACHED);
		if (runstate_reason(*experiment) && is_attached)
			return *experiment;
		any_running |= is_attached || runstate_expects_processes(*experiment);
		if (runstate_reason(*experiment))
			over = *experiment;
	}
	return any_running ? NULL : over;
}

static const char *sentence_for(const char *reason)
{
	if (!strcmp(reason, "breakpoint"))
		return "The application is stopped at a breakpoint.";
	if (!strcmp(reason, "paused"))
		return "The application is paused.";
	if (!strcmp(reason, "exited"))
		return "The application has exited.";
	return "The application is out of reach.";
}

struct error *await_stop(struct invocation *call, int64_t deadline)
{
	struct loop *loop = &call->shell->loop;
	const struct experiment *stopped = find_stopped(call);
	while (!stopped && clock_now() < deadline && !loop->cancelled) {
		if (!call->shell->fleet.direct_output) // a program may be using the terminal
			loop_progress(loop, "waiting; Ctrl-C ends the wait");
		loop_turn(loop, deadline);
		stopped = find_stopped(call);
	}

	if (stopped) {
		const char *reason = runstate_reason(stopped);
		table_add_row(&call->table, describe_stop(stopped, reason));
		call->table.has_exact_numbers = true;
		if (!stopped->runstate.stop && !strcmp(reason, "paused"))
			call_warn(call, "another experiment holds the application paused");
		call_say(call, "%s", sentence_for(reason));
	} else if (loop->cancelled) {
		table_add_row(&call->table, json_pack("{ss}", "reason", "interrupted"));
		call_say(call, "The wait was interrupted.");
	} else {
		table_add_row(&call->table, json_pack("{ss}", "reason", "timeout"));
		call_say(call, "The time is up (timeout).");
	}
	return NULL;
}
