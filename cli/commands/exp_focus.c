// expFocus: choose the experiment that commands mean.
#include "cli/experiment/runstate.h"
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	const struct operand *operand = call->operands.items;
	const struct experiment *experiment = call->experiment;
	if (operand) {
		uint32_t id;
		experiment = NULL;
		if (id_parse(operand->text, &id))
			experiment = experiment_find(&call->shell->workspace, id);
		if (!experiment)
			return error_at(error_new("there is no experiment %s", operand->text),
					operand->offset);
	}
	call->shell->focus = experiment->id;
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)experiment->id));
	call_say(call, "Experiment %u has the focus: %s", experiment->id,
		 runstate_name(experiment));
	return NULL;
}

const struct command cmd_exp_focus = {
	.name = "expFocus",
	.position = 340,
	.usage = "[-x ID]",
	.summary = "choose the experiment that commands mean, or show it",
	.example = "expFocus -x 1",
	.takes = TAKES_EXPERIMENT,
	.most_operands = 1,
	.run = run,
};
