// What several commands do alike.
#include "cli/actions/shared.h"

#include "base/file.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/join.h"
#include "cli/experiment/reports.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/transaction.h"
#include "cli/experiment/types.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/slurm.h"

struct error *attaching_check(const struct invocation *call)
{
	const struct type *type;
	array_each(operand, call->operands.items, call->operands.count)
		if (!call->experiment || !collectors_find(call->experiment, operand->text))
			TRY(error_at(
				collectors_check_not_probe(call->experiment, operand->text)
					?: types_find(&call->shell->fleet, operand->text, &type),
				operand->offset));
	return NULL;
}

static struct error *check_has_processes(const struct invocation *call,
					 const struct experiment *experiment,
					 const struct picks *picks)
{
	array_each(target, call->targets.items, call->targets.count) {
		struct error *err = target->program.count
					    ? NULL
					    : join_check(experiment->fleet, target, picks,
							 " is named or attached");
		if (err) {
			cleanup_error struct error *plain = err;
			return error_new("%s\n  Name one with -p or -n, or launch one with -f.",
					 plain->message);
		}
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
	for (size_t i = 0; i < call->operands.count; i++)
		TRY(collectors_get(experiment, call->operands.items[i].text, &collectors[i])
			    ?: types_check(experiment->fleet, collectors[i]));
	array_each(param, call->params.items, call->params.count)
		TRY(error_at(collectors_set_param(experiment, param->text, collectors,
						  call->operands.count),
			     param->offset));
	bool for_hosts = false, for_processes = false, names_processes = !call->operands.count;
	array_each(collector, collectors, call->operands.count)
		*((*collector)->for_hosts ? &for_hosts : &for_processes) = true;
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
	TRY(slurm_resolve(experiment->fleet, &call->targets));
	TRY(transaction_begin(experiment, &transaction));
	TRY(transaction_finish(transaction, attach(call, experiment, &picks)));
	if (experiment->disabled && call->operands.count)
		call_warn(call, "collection is disabled until expEnable");
	error_free(targets_warn_of_threads(experiment, &picks)); // Ctrl-C comes too late by now
	return NULL;
}

struct error *failed_among_experiments(struct invocation *call, const struct experiment *failed,
				       struct error *err)
{
	array_each(experiment, call->experiments, call->experiment_count) {
		if (*experiment == failed)
			break;
		call_warn(call, "%s has taken effect in experiment %u, and failed in experiment %u",
			  call->command->name, (*experiment)->id, failed->id);
	}
	return err;
}

char *describe_attached(const struct experiment *experiment)
{
	cleanup_members struct members attached = members_in_state(experiment, MEMBER_ATTACHED);
	cleanup_strings struct strings hosts = { 0 };
	array_each(member, attached.items, attached.count)
		strings_add(&hosts, (*member)->node->name);
	array_each(node, experiment->nodes, attached.count ? 0 : experiment->node_count)
		if ((*node)->itself && (*node)->itself->state == MEMBER_ATTACHED)
			strings_add(&hosts, (*node)->name);
	cleanup_free char *where = hostlist_format(&hosts);
	if (!attached.count && hosts.count)
		return take_ptr(where);
	return xasprintf("%zu process%s%s%s", attached.count, attached.count == 1 ? "" : "es",
			 *where ? " on " : "", where);
}

struct error *creating_finish(struct invocation *call, struct experiment *experiment,
			      struct error *err)
{
	if (err) {
		experiment->fleet->last_experiment--;
		error_free(experiment_close(experiment, true));
		return err;
	}
	call->shell->focus = experiment->id;
	if (members_count_hosts(experiment, MEMBER_ATTACHED))
		runstate_review(experiment);
	if (experiment->stop && members_count(experiment, MEMBER_ATTACHED)) {
		experiment_note(experiment, "pause", NULL, NULL);
		runstate_renew(experiment);
	}
	cleanup_free char *attached = describe_attached(experiment);
	const char *state = !experiment->member_count ? "; expAttach adds some"
			    : experiment->stop	      ? ", paused until expGo"
						      : ", running";
	table_add_row(&call->table, json_pack("{sI ss}", "id", (json_int_t)experiment->id, "state",
					      runstate_name(experiment)));
	call_say(call, "Experiment %u: %s%s", experiment->id, attached, state);
	return NULL;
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

static json_t *describe_stop(const struct experiment *experiment, const char *reason)
{
	json_t *row =
		json_pack("{ss sI}", "reason", reason, "experiment", (json_int_t)experiment->id);
	if (experiment->hit_count)
		json_object_update_new(row, runstate_describe_hit(experiment->hits));
	if (!strcmp(reason, "exited"))
		reports_add_status(row, members_exit_status(experiment));
	return row;
}

// One experiment that stops is a reason; one that has ended is only when all have.
static const struct experiment *find_stopped(const struct invocation *call)
{
	const struct experiment *over = NULL;
	bool any_running = false;
	array_each(experiment, call->experiments, call->experiment_count) {
		bool is_attached = members_count(*experiment, MEMBER_ATTACHED);
		if (runstate_reason(*experiment) && is_attached)
			return *experiment;
		any_running |= is_attached;
		over = runstate_reason(*experiment) ? *experiment : over;
	}
	return any_running ? NULL : over;
}

struct error *await_stop(struct invocation *call, int64_t deadline)
{
	struct loop *loop = &call->shell->loop;
	const struct experiment *stopped;
	while (!(stopped = find_stopped(call)) && clock_now() < deadline && !loop->cancelled) {
		if (!call->shell->fleet.direct_output) // a program may be using the terminal
			loop_progress(loop, "waiting; Ctrl-C ends the wait");
		loop_turn(loop, deadline);
	}
	const char *reason = stopped	       ? runstate_reason(stopped)
			     : loop->cancelled ? "interrupted"
					       : "timeout";
	table_add_row(&call->table, stopped ? describe_stop(stopped, reason)
					    : json_pack("{ss}", "reason", reason));
	if (stopped && !stopped->stop && !strcmp(reason, "paused"))
		call_warn(call, "another experiment holds the application paused");
	call_say(call, "%s",
		 !stopped			 ? (loop->cancelled ? "The wait was interrupted."
								    : "The time is up (timeout).")
		 : !strcmp(reason, "breakpoint") ? "The application is stopped at a breakpoint."
		 : !strcmp(reason, "paused")	 ? "The application is paused."
		 : !strcmp(reason, "exited")	 ? "The application has exited."
						 : "The application is out of reach.");
	return NULL;
}

struct error *file_and_host(const struct invocation *call, const char *operand, char **path,
			    const char **host)
{
	const char *file = call->options['f'].text;
	if (!file == !operand)
		return error_new("%s needs one file\n  Usage: %s %s", call->command->name,
				 call->command->name, call->command->usage);
	*host = call->options['h'].text;
	if (*host && !strcmp(*host, LOCAL_HOST))
		*host = NULL;
	*path = *host ? xstrdup(file ?: operand) : file_expand_home(file ?: operand);
	return NULL;
}

struct error *ask_symbols(struct experiment *experiment, const struct picks *picks,
			  Wire__Symbols__Kind kind, const char *pattern, struct fanout **ret)
{
	struct fanout *fanout = *ret = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	// A job's ranks are one program, so one of them on each host will do.
	cleanup_strings struct strings asked = { 0 };
	array_each(pick, picks->items, picks->count) {
		struct member *member = pick->member;
		cleanup_free char *key = xasprintf("%u %s", member->node->id, member->process.name);
		if (member->state != MEMBER_ATTACHED || strings_contain(&asked, key))
			continue;
		strings_add(&asked, key);
		Wire__Symbols *request = BODY(Symbols, symbols, .pid = member->process.pid,
					      .kind = kind, .pattern = (char *)pattern);
		fanout_send(fanout, member->node->host,
			    MESSAGE(SYMBOLS, symbols, request, .experiment = experiment->wire_id),
			    member);
	}
	return fanout_wait(fanout, "reading symbols");
}

struct error *choose_numbers(const struct invocation *call, const char *noun,
			     const struct idset *existing, struct idset *ret)
{
	if (!call->operands.count)
		return error_new("%s needs the %ss' numbers, or *\n  list -v %ss shows them.",
				 call->command->name, noun, noun);
	array_each(operand, call->operands.items, call->operands.count) {
		cleanup_idset struct idset these = { 0 };
		TRY(error_at(idset_parse(&these, operand->text + (*operand->text == '#')),
			     operand->offset));
		bool exists = idset_is_all(&these);
		array_each(range, existing->ranges, existing->count)
			exists |= range->first <= these.ranges->last &&
				  these.ranges->first <= range->last;
		if (!exists)
			return error_at(error_new("there is no %s #%s", noun, operand->text),
					operand->offset);
		idset_add_all(ret, &these);
	}
	return NULL;
}
