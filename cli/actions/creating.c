// The last step of making an experiment.
#include "cli/actions/creating.h"

#include "cli/actions/attaching.h"

struct error *creating_finish(struct invocation *call, struct experiment *experiment,
			      struct error *err)
{
	if (err) {
		experiment->workspace->last_experiment--;
		bool has_made_file = store_is_saved(experiment->store);
		error_free(experiment_close(experiment, true));
		if (has_made_file)
			unlink(call->file);
		return err;
	}
	call->shell->focus = experiment->id;
	if (members_count_hosts(experiment, MEMBER_ATTACHED) || jobs_are_open(experiment))
		runstate_review(experiment);
	if (experiment->runstate.stop && members_count(experiment, MEMBER_ATTACHED)) {
		experiment_note(experiment, "pause", NULL, NULL);
		runstate_renew(experiment);
	}
	cleanup_free char *attached = describe_attached(experiment);
	const char *state = ", running";
	if (!strcmp(runstate_name(experiment), "waiting"))
		state = "";
	else if (!experiment->members.count)
		state = "; expAttach adds some";
	else if (experiment->runstate.stop)
		state = ", paused until expGo";
	table_add_row(&call->table, json_pack("{sI ss}", "id", (json_int_t)experiment->id, "state",
					      runstate_name(experiment)));
	call_say(call, "Experiment %u: %s%s", experiment->id, attached, state);
	return NULL;
}
