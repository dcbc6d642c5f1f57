// expSetArgs: other arguments for a launched program.
#include "cli/experiment/join.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/transaction.h"
#include "cli/shell/shell.h"

// A program has its arguments from the moment of exec, so it is launched anew.
static struct error *relaunch(struct experiment *experiment, const struct members *old,
			      const struct strings *arguments)
{
	runstate_begin_pause(experiment, STOP_PAUSED);
	array_each(member, old->items, old->count) {
		cleanup_strings struct strings program = { 0 };
		strings_add(&program, (*member)->program.items[0]);
		array_each(argument, arguments->items, arguments->count)
			strings_add(&program, *argument);
		struct member *fresh;
		TRY(join_launch(experiment, (*member)->node->name, &program, &fresh));
		rules_clear(&fresh->process.rules);
		fresh->process.rules = rules_copy(&(*member)->process.rules);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	const struct operand *value = &call->options['a'];
	if (!value->text)
		return error_new("expSetArgs needs -a \"ARGS\"");
	cleanup_strings struct strings arguments = { 0 };
	TRY(error_at(words_split_program(value->text, &arguments), value->offset));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, false, &picks));
	cleanup_members struct members old = { 0 };
	array_each(pick, picks.items, picks.count) {
		struct member *member = pick->member;
		if (!member->program.count)
			continue;
		if (member->has_run && member->state != MEMBER_ENDED)
			return error_new("pid %d has begun to run, so its arguments are fixed",
					 member->process.pid);
		array_push(old.items, old.count, member);
	}
	if (!old.count)
		return error_new(
			"experiment %u has no launched program\n  Launch one with expCreate -f.",
			experiment->id);
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	TRY(transaction_finish(transaction, relaunch(experiment, &old, &arguments)));
	array_each(member, old.items, old.count)
		strings_clear(&(*member)->program);
	return members_release(experiment, &old, true);
}

const struct command cmd_exp_set_args = {
	.name = "expSetArgs",
	.position = 70,
	.usage = "[-x ID] [TARGETS] -a \"ARGS\"",
	.summary = "set the arguments of a launched program",
	.details = "It works before the first expGo, and after the program has exited. The program "
		   "is launched again, under a new pid, and held until expGo.",
	.example = "expSetArgs -a \"--threads 4 input.dat\"",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.options = "a",
	.run = run,
};
