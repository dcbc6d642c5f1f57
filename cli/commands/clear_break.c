// clearBreak: remove breakpoints by number.
#include "cli/actions/operands.h"
#include "cli/experiment/breakpoints.h"
#include "cli/shell/shell.h"

static void complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	const struct experiment *experiment = shell_focused(shell);
	if (experiment)
		array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
			strings_addf(ret, "%u", (*breakpoint)->id);
}

// Numbers are unique in the shell, so a number finds its experiment. * means the focused one's.
static bool is_meant(const struct invocation *call, const struct idset *ids,
		     const struct experiment *experiment, uint32_t id)
{
	bool is_local = call->experiment_id || (idset_is_all(ids) && !call->all);
	return idset_contains(ids, id) && (!is_local || experiment == call->experiment);
}

static struct error *add_existing(const struct invocation *call, const struct operand *operand,
				  struct idset *ids)
{
	const struct workspace *workspace = &call->shell->workspace;
	cleanup_idset struct idset these = { 0 };
	TRY(parse_numbers(operand->text, &these));
	idset_add_all(ids, &these);
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		array_each(breakpoint, (*experiment)->breakpoints, (*experiment)->breakpoint_count)
			if (is_meant(call, &these, *experiment, (*breakpoint)->id))
				return NULL;
	if (idset_is_all(&these))
		return NULL;
	return error_new("there is no breakpoint #%s", operand->text);
}

static struct error *run(struct invocation *call)
{
	const struct workspace *workspace = &call->shell->workspace;
	cleanup_idset struct idset ids = { 0 };
	array_each(operand, call->operands.items, call->operands.count)
		TRY(error_at(add_existing(call, operand, &ids), operand->offset));
	if (!ids.count && !call->all)
		return error_new("clearBreak needs the breakpoints' numbers, or *\n  list -v "
				 "breaks shows them.");
	if (!ids.count)
		idset_add(&ids, 0, ID_MAX);
	array_each(each, workspace->experiments, workspace->experiment_count) {
		struct experiment *experiment = *each;
		for (size_t i = experiment->breakpoint_count; i--;)
			if (is_meant(call, &ids, experiment, experiment->breakpoints[i]->id))
				breakpoints_remove(experiment, experiment->breakpoints[i]);
		struct error *err = members_sync(experiment);
		if (err) {
			call_warn(call,
				  "experiment %u's breakpoints are cleared here, and on a host "
				  "that is slow when it gets there",
				  experiment->id);
			return err;
		}
	}
	return NULL;
}

const struct command cmd_clear_break = {
	.name = "clearBreak",
	.position = 120,
	.usage = "[-x ID] N... | * | all",
	.summary = "remove breakpoints",
	.details = "* is all of the experiment's, and all is every experiment's.",
	.example = "clearBreak 1",
	.takes = TAKES_EXPERIMENT | TAKES_ALL | TAKES_LIST,
	.most_operands = ANY_NUMBER,
	.complete = complete,
	.run = run,
};
