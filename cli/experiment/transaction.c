// A change to an experiment that is made on all hosts or on none.
#include "cli/experiment/transaction.h"

#include "cli/experiment/collectors.h"
#include "cli/experiment/rank_arrivals.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/types.h"
#include "cli/experiment/workspace.h"

// A member as it was when the transaction began.
struct before {
	bool attached;
	bool has_spool; // it was out of reach, with an agent that went on collecting
	struct rules rules;
};

struct transaction {
	struct experiment *experiment;
	bool disabled;
	int64_t max_pause;
	struct hooking hooking;
	size_t debug_path_count, source_path_count;
	struct before *members;
	size_t member_count;
	struct collector **collectors;
	size_t collector_count;
	struct unattended_terms unattended;
	struct rules *job_rules; // of each job that there was
	size_t job_count;
};

struct error *transaction_begin(struct experiment *experiment, struct transaction **ret)
{
	TRY(experiment_claim(experiment));
	if (!experiment->unattended.is_followed)
		TRY(unattended_catch_up(experiment));
	experiment->is_changing = true;
	struct transaction *transaction = *ret =
		NEW(struct transaction, .experiment = experiment, .disabled = experiment->disabled,
		    .max_pause = experiment->settings.max_pause, .hooking = experiment->hooking,
		    .debug_path_count = experiment->debug_paths.count,
		    .source_path_count = experiment->source_paths.count,
		    .unattended = unattended_terms_copy(&experiment->unattended.wanted));
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		array_push(transaction->job_rules, transaction->job_count,
			   rules_copy(&(*job)->record.rules));
	array_each(member, experiment->members.items, experiment->members.count)
		array_push(transaction->members, transaction->member_count,
			   { (*member)->state == MEMBER_ATTACHED,
			     (*member)->state == MEMBER_LOST && streams_any_runs((*member)->node),
			     rules_copy(&(*member)->process.rules) });
	array_each(collector, experiment->collectors, experiment->collector_count)
		array_push(transaction->collectors, transaction->collector_count,
			   collector_copy(*collector));
	return NULL;
}

// A collector that the failed command added stays, with its type's default parameters.
static const struct collector *earlier_state(const struct transaction *transaction, size_t index)
{
	if (index < transaction->collector_count)
		return transaction->collectors[index];
	const struct collector *added = transaction->experiment->collectors[index];
	const struct type *type;
	cleanup_error struct error *err =
		types_find(&transaction->experiment->workspace->types, added->type, &type);
	return err || collector_is_probe(added) ? added : type->model;
}

static void restore_collectors(const struct transaction *transaction)
{
	for (size_t i = 0; i < transaction->experiment->collector_count; i++) {
		struct collector *now = transaction->experiment->collectors[i];
		const struct collector *then = earlier_state(transaction, i);
		now->covers_all = then != now && then->covers_all;
		if (then == now)
			continue;
		for (size_t j = 0; j < now->param_count; j++)
			string_set(&now->params[j].value, then->params[j].value);
	}
}

static void drop_added(struct strings *paths, size_t count_before)
{
	while (paths->count > count_before)
		free(paths->items[--paths->count]);
}

static void restore_settings(const struct transaction *transaction)
{
	struct experiment *experiment = transaction->experiment;
	experiment->disabled = transaction->disabled;
	experiment->hooking = transaction->hooking;
	drop_added(&experiment->debug_paths, transaction->debug_path_count);
	drop_added(&experiment->source_paths, transaction->source_path_count);
	free(experiment->unattended.wanted.spool_dir);
	experiment->unattended.wanted = unattended_terms_copy(&transaction->unattended);
}

// A job that the failed command has added is dropped only once its agents have been called off.
static void restore_jobs(const struct transaction *transaction)
{
	struct experiment *experiment = transaction->experiment;
	for (size_t i = 0; i < experiment->jobs.count; i++) {
		struct job *job = experiment->jobs.items[i];
		if (i >= transaction->job_count) {
			job->state = JOB_OVER;
			continue;
		}
		rules_clear(&job->record.rules);
		job->record.rules = rules_copy(&transaction->job_rules[i]);
	}
}

static void undo(const struct transaction *transaction)
{
	struct experiment *experiment = transaction->experiment;
	cleanup_members struct members attached = { 0 };
	cleanup_members struct members launched = { 0 };
	restore_settings(transaction);
	restore_collectors(transaction);
	restore_jobs(transaction);
	for (size_t i = 0; i < experiment->members.count; i++) {
		struct member *member = experiment->members.items[i];
		const struct before *before =
			i < transaction->member_count ? &transaction->members[i] : NULL;
		if (!before && member->launched && !member->program.count && !member->gate)
			continue; // it was forked meanwhile
		if (!before && member->is_adopted && transaction->job_count) {
			jobs_give_rules(experiment, member);
			member->changed = true;
			continue;
		}
		rules_clear(&member->process.rules);
		if (before)
			member->process.rules = rules_copy(&before->rules);
		member->changed = true;
		struct members *leaving = member->launched ? &launched : &attached;
		// Under unattended collection, a lost member may have come back by itself.
		bool was_with_agent = before && (before->attached || before->has_spool);
		if (!was_with_agent)
			array_push(leaving->items, leaving->count, member);
	}
	members_undo(experiment, &launched, &attached);
	jobs_drop(experiment, transaction->job_count);
	experiment_note(experiment, "undone", NULL, "the last command failed");
}

struct error *transaction_finish(struct transaction *transaction, struct error *err)
{
	struct experiment *experiment = transaction->experiment;
	// A shorter max_pause could end the pause, so it waits until the rest has succeeded.
	int64_t max_pause = experiment->settings.max_pause;
	experiment->settings.max_pause = transaction->max_pause;
	if (!err)
		err = members_sync(experiment);
	if (!err)
		err = rank_arrivals_await_programs(experiment);
	if (err) {
		undo(transaction);
	} else if (max_pause != transaction->max_pause) {
		experiment->settings.max_pause = max_pause;
		record_settings(experiment->store, &experiment->settings);
		runstate_renew(experiment);
	}
	collectors_record(experiment);
	experiment->is_changing = false;
	jobs_record(experiment);
	jobs_tell_all(experiment);
	array_each(rules, transaction->job_rules, transaction->job_count)
		rules_clear(rules);
	free(transaction->job_rules);
	free(transaction->unattended.spool_dir);
	array_each(before, transaction->members, transaction->member_count)
		rules_clear(&before->rules);
	array_each(collector, transaction->collectors, transaction->collector_count)
		collector_free(*collector);
	free(transaction->members);
	free(transaction->collectors);
	free(transaction);
	return err;
}
