// Puts collectors on a command's targets.
#include "cli/actions/attaching.h"

#include "cli/experiment/collectors.h"
#include "cli/experiment/join.h"
#include "cli/experiment/transaction.h"
#include "cli/fleet/hostlist.h"

struct error *attaching_check(const struct invocation *call)
{
	array_each(operand, call->operands.items, call->operands.count) {
		if (call->experiment && collectors_find(call->experiment, operand->text))
			continue;
		const struct type *type;
		struct error *err = collectors_check_not_probe(call->experiment, operand->text);
		if (!err)
			err = types_find(&call->shell->workspace.types, operand->text, &type);
		TRY(error_at(err, operand->offset));
	}
	return NULL;
}

static struct error *check_has_processes(const struct invocation *call,
					 const struct experiment *experiment,
					 const struct picks *picks)
{
	array_each(target, call->targets.items, call->targets.count) {
		if (target->program.count)
			continue;
		cleanup_error struct error *err =
			join_check(experiment->fleet, target, picks, " is named or attached");
		if (err)
			return error_new("%s\n  Name one with -p or -n, or launch one with -f.",
					 err->message);
	}
	if (!picks->count && members_count_processes(experiment))
		return require_attached(experiment);
	if (!picks->count && call->targets.count)
		return error_new("there is no process whose threads these could be\n  Name one "
				 "with -p or -n, or launch one with -f.");
	return NULL;
}

static struct error *attach(struct invocation *call, struct experiment *experiment,
			    struct picks *picks)
{
	cleanup_free struct collector **collectors =
		xcalloc(call->operands.count, sizeof(struct collector *));
	for (size_t i = 0; i < call->operands.count; i++) {
		TRY(collectors_get(experiment, call->operands.items[i].text, &collectors[i]));
		TRY(types_check(&experiment->workspace->types, collectors[i]));
	}
	array_each(param, call->params.items, call->params.count)
		TRY(error_at(collectors_set_param(experiment, param->text, collectors,
						  call->operands.count),
			     param->offset));

	bool for_hosts = false;
	bool for_processes = false;
	array_each(collector, collectors, call->operands.count) {
		if ((*collector)->for_hosts)
			for_hosts = true;
		else
			for_processes = true;
	}
	bool names_processes = !call->operands.count;
	array_each(target, call->targets.items, call->targets.count)
		names_processes |= target_names_processes(target) || target->program.count;
	if (for_processes || names_processes)
		TRY(join_targets(experiment, &call->targets, picks));
	if (for_processes)
		TRY(check_has_processes(call, experiment, picks));
	cleanup_picks struct picks hosts = { 0 };
	if (for_hosts)
		TRY(join_hosts_themselves(experiment, &call->targets, &hosts));
	array_each(collector, collectors, call->operands.count)
		TRY(collectors_switch(experiment, *collector,
				      (*collector)->for_hosts ? &hosts : picks, true));
	return NULL;
}

struct error *attaching_apply(struct invocation *call, struct experiment *experiment)
{
	struct transaction *transaction;
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_resolve_jobs(experiment->fleet, &call->targets));
	TRY(transaction_begin(experiment, &transaction));
	TRY(transaction_finish(transaction, attach(call, experiment, &picks)));
	if (experiment->disabled && call->operands.count)
		call_warn(call, "collection is disabled until expEnable");
	error_free(targets_warn_of_threads(experiment, &picks)); // Ctrl-C comes too late by now
	return NULL;
}

char *describe_attached(const struct experiment *experiment)
{
	cleanup_members struct members attached = members_in_state(experiment, MEMBER_ATTACHED);
	cleanup_strings struct strings hosts = { 0 };
	array_each(member, attached.items, attached.count)
		strings_add(&hosts, (*member)->node->name);
	if (!attached.count)
		array_each(node, experiment->nodes.items, experiment->nodes.count)
			if ((*node)->itself && (*node)->itself->state == MEMBER_ATTACHED)
				strings_add(&hosts, (*node)->name);
	cleanup_free char *where = hostlist_format(&hosts);
	if (!hosts.count)
		return xstrdup("0 processes");
	if (!attached.count)
		return take_ptr(where);
	return xasprintf("%zu process%s on %s", attached.count, attached.count == 1 ? "" : "es",
			 where);
	return xasprintf("%zu process%s%s%s", attached.count, attached.count == 1 ? "" : "es",
			 *where ? " on " : "", where);
}

struct error *require_attached(const struct experiment *experiment)
{
	if (members_count(experiment, MEMBER_ATTACHED))
		return NULL;
	const char *state = runstate_name(experiment);
	if (!strcmp(state, "exited"))
		return error_new("the application of experiment %u has exited", experiment->id);
	return error_new(
		"experiment %u has no process attached: it is %s\n  %s", experiment->id, state,
		members_count_processes(experiment) ? "expEnable attaches to those that still run."
						    : "Add one with expAttach -p, -n or -f.");
}
