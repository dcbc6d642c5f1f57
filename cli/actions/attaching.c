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
	if (jobs_are_open(experiment))
		return NULL;
	if (!picks->count && members_count_processes(experiment))
		return require_attached(experiment);
	if (!picks->count && call->targets.count)
		return error_new("there is no process whose threads these could be\n  Name one "
				 "with -p or -n, or launch one with -f.");
	return NULL;
}

// Makes rules of the targets' jobs, and puts the collectors on the tasks that are yet to start.
static struct error *add_jobs(struct invocation *call, struct experiment *experiment,
			      struct collector *const *collectors)
{
	// Whether collection is unattended decides how a job's nodes get their agents.
	TRY(unattended_apply(experiment));
	TRY(jobs_add(experiment, &call->targets));
	array_each(collector, collectors, call->operands.count)
		jobs_switch(experiment, *collector, &call->targets, true);
	return unattended_apply(experiment);
}

static void warn_of_idle_rules(struct invocation *call, const struct picks *picks)
{
	array_each(target, call->targets.items, call->targets.count) {
		bool is_picked = false;
		array_each(pick, picks->items, picks->count)
			is_picked |= pick->target == target;
		bool is_running = target->rule_count && target->hosts.count;
		if (is_running && !is_picked)
			call_warn(call, "no task of job %s matches now; one that starts later may",
				  target->rules[0]->record.job);
	}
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
	TRY(add_jobs(call, experiment, collectors));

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
	TRY(transaction_begin(experiment, &transaction));
	TRY(transaction_finish(transaction, attach(call, experiment, &picks)));
	warn_of_idle_rules(call, &picks);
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
	cleanup_free char *jobs = jobs_describe(experiment);
	if (!attached.count && jobs)
		return xasprintf("waiting for the tasks of %s", jobs);
	if (!hosts.count)
		return xstrdup("0 processes");
	if (!attached.count)
		return take_ptr(where);
	return xasprintf("%zu process%s on %s", attached.count, attached.count == 1 ? "" : "es",
			 where);
}

struct error *require_attached(const struct experiment *experiment)
{
	if (members_count(experiment, MEMBER_ATTACHED))
		return NULL;
	const char *state = runstate_name(experiment);
	if (!strcmp(state, "exited"))
		return error_new("the application of experiment %u has exited", experiment->id);
	cleanup_free char *jobs = jobs_describe(experiment);
	if (jobs && !strcmp(state, "waiting"))
		return error_new(
			"experiment %u has no process attached: it is waiting for the tasks "
			"of %s",
			experiment->id, jobs);
	return error_new(
		"experiment %u has no process attached: it is %s\n  %s", experiment->id, state,
		members_count_processes(experiment) ? "expEnable attaches to those that still run."
						    : "Add one with expAttach -p, -n or -f.");
}
