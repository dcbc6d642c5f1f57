// setProbe: count and measure functions' calls, in DTrace's language.
#include "cli/actions/attaching.h"
#include "cli/actions/probe_ticks.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/transaction.h"
#include "collectors/builtin.h"

static bool is_for(const struct program *program, const struct member *member)
{
	array_each(clause, program->clauses, program->clause_count)
		array_each(point, clause->points, clause->point_count)
			if (point->kind != POINT_TICK &&
			    (!point->pid || (int32_t)point->pid == member->process.pid))
				return true;
	return false;
}

static struct error *pick(const struct invocation *call, const struct program *program,
			  struct picks *ret)
{
	cleanup_picks struct picks all = { 0 };
	cleanup_idset struct idset pids = { 0 };
	TRY(targets_pick(call->experiment, &call->targets, true, &all));
	array_each(each, all.items, all.count) {
		idset_add(&pids, each->member->process.pid, each->member->process.pid);
		if (is_for(program, each->member))
			array_push(ret->items, ret->count, *each);
	}
	array_each(clause, program->clauses, program->clause_count)
		array_each(point, clause->points, clause->point_count)
			if (point->pid && !idset_contains(&pids, point->pid))
				return error_new("no process %u is among the targets in experiment "
						 "%u\n  Add it with expAttach -p.",
						 point->pid, call->experiment->id);
	return NULL;
}

static struct error *attach(const struct invocation *call, const struct picks *picks,
			    struct collector **ret)
{
	struct experiment *experiment = call->experiment;
	cleanup_free char *name = xasprintf("%s@%u", builtin_default(USE_PROBES),
					    experiment->workspace->last_probe + 1);
	TRY(collectors_get(experiment, name, ret));
	string_set(&(*ret)->params->value, call->operands.items->text);
	array_each(param, call->params.items, call->params.count)
		TRY(error_at(collectors_set_param(experiment, param->text, ret, 1), param->offset));
	jobs_switch(experiment, *ret, &call->targets, true);
	return collectors_switch(experiment, *ret, picks, true);
}

// Makes an error's column count from the start of the command. That is exact if the program was
// typed in one pair of quotes.
static struct error *parse(const struct invocation *call, struct program **ret)
{
	const struct operand *operand = call->operands.items;
	struct error *err = program_parse(operand->text, ret);
	if (err && err->column)
		err->column += (int)operand->offset + 1;
	return err;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (call->operands.count != 1)
		return error_new("setProbe needs one program, in single quotes\n  For example: %s",
				 call->command->example);
	cleanup_program struct program *program = NULL;
	cleanup_picks struct picks picks = { 0 };
	TRY(parse(call, &program));
	TRY(require_attached(experiment));
	TRY(pick(call, program, &picks));

	struct transaction *transaction;
	struct collector *probe = NULL;
	TRY(transaction_begin(experiment, &transaction));
	struct error *err = transaction_finish(transaction, attach(call, &picks, &probe));
	if (probe) // it stays in the experiment even if the command fails
		experiment->workspace->last_probe++;
	TRY(err);
	ticks_start(call->shell, experiment, probe, take_ptr(program));
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)collector_probe_id(probe)));
	call_say(call, "Probe #%u defined", collector_probe_id(probe));
	error_free(targets_warn_of_threads(experiment, &picks));
	return NULL;
}

const struct command cmd_set_probe = {
	.name = "setProbe",
	.position = 130,
	.usage = "[-x ID] [TARGETS] [max_cost=PERCENT] 'PROGRAM'",
	.summary = "count and measure calls, in a subset of DTrace's language",
	.details = "A clause fires on LIBRARY:FUNCTION:entry or :return, which may be globs, or on "
		   "a marker of sys/sdt.h. It may have a /predicate/, set self->NAME, and fill "
		   "aggregations with count, sum, min, max, avg, quantize, lquantize or "
		   "llquantize. A tick-5s clause can printa, clear and trunc. expView probe shows "
		   "the aggregations. A probe switches itself off after five seconds over "
		   "max_cost, by default 25 percent of a thread's time.",
	.example = "setProbe 'libc:malloc:entry { @[ufunc(ucaller)] = quantize(arg0) }'",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_PARAMS,
	.most_operands = ANY_NUMBER,
	.run = run,
};
