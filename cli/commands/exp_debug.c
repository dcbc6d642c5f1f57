// expDebug: hand one process to gdb on its host, and take it back.
#include "cli/actions/attaching.h"
#include "cli/actions/remote_terminal.h"
#include "cli/experiment/join.h"
#include "cli/experiment/workspace.h"
#include "cli/shell/shell.h"

static struct error *pick_one(const struct invocation *call, struct member **ret)
{
	struct experiment *experiment = call->experiment;
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, true, &picks));
	*ret = NULL;
	array_each(pick, picks.items, picks.count) {
		if (!member_is_application(pick->member) || pick->member == *ret)
			continue;
		if (*ret)
			return error_new(
				"gdb takes one process, and the targets choose several\n  Name "
				"one, as in -r 3 or -h node1 -p 4121.");
		*ret = pick->member;
	}
	if (!*ret)
		return error_new("the targets choose no process");
	const struct workspace *workspace = experiment->workspace;
	array_each(other, workspace->experiments, workspace->experiment_count)
		if (*other != experiment && members_twin(*other, *ret))
			return error_new(
				"experiment %u has pid %d too, and gdb needs it for itself\n  "
				"expDetach -x %u -v release lets it go there.",
				(*other)->id, (*ret)->process.pid, (*other)->id);
	return NULL;
}

// The process joins before it is continued, so that a pause holds it again without a gap.
static struct error *take_back(struct experiment *experiment, struct member *member,
			       struct host *host)
{
	struct error *err = join_again(experiment, &(struct members){ &member, 1 });
	if (!err)
		err = members_sync(experiment);
	cleanup_message Wire__Reply *reply = NULL;
	err = error_first(err, fanout_ask(host,
					  MESSAGE(RECLAIM, reclaim, member->process.pid,
						  .experiment = experiment->wire_id),
					  "taking the process back", &reply));
	runstate_review(experiment);
	return err;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || call->shell->console.json)
		return error_new("expDebug needs a terminal, for gdb");
	TRY(require_attached(experiment));
	TRY(runstate_check_may_stop(experiment, "gdb"));
	struct member *member;
	TRY(pick_one(call, &member));
	struct host *host = member->node->host;
	int32_t pid = member->process.pid;
	cleanup_message Wire__Reply *reply = NULL;
	TRY(fanout_ask(host,
		       MESSAGE(DEBUGGER, debugger, BODY(Debugger, debugger, .only_checks = true)),
		       "looking for gdb", &reply));

	struct error *err = members_lend(experiment, member);
	if (!err)
		err = remote_terminal_run(call->shell, host, BODY(Debugger, debugger, .pid = pid));
	TRY(error_first(err, take_back(experiment, member, host)));
	if (member->state == MEMBER_ATTACHED)
		call_say(call, "Pid %d on %s is back in experiment %u, and %s.", pid, host->name,
			 experiment->id, experiment->runstate.stop ? "is paused" : "runs");
	return NULL;
}

const struct command cmd_exp_debug = {
	.name = "expDebug",
	.position = 154,
	.usage = "[-x ID] TARGETS",
	.summary = "hand one process to gdb on its host, and take it back",
	.details = "gdb runs on the process's host, at this terminal. The process does not run in "
		   "between, and the others stay as they are. Leaving gdb brings it back, with its "
		   "collectors and breakpoints. It is handed over with SIGSTOP and taken back with "
		   "SIGCONT, which its parent may notice. What gdb does to it is up to you.",
	.example = "expDebug -r 3",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.run = run,
};
