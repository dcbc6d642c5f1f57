// A change to an experiment that is made on all hosts or on none.
#include "cli/fleet/amendment.h"

#include "cli/fleet/collectors.h"
#include "cli/fleet/muster.h"

struct before {
	bool attached;
	struct rules rules;
};

struct amendment {
	struct experiment *experiment;
	bool disabled;
	struct before *members;
	size_t member_count;
	struct collector **collectors;
	size_t collector_count;
};

struct error *amendment_begin(struct experiment *experiment, struct amendment **ret)
{
	TRY(experiment_claim(experiment));
	struct amendment *amendment = *ret =
		NEW(struct amendment, .experiment = experiment, .disabled = experiment->disabled);
	array_each(member, experiment->members, experiment->member_count)
		array_push(amendment->members, amendment->member_count,
			   { (*member)->state == MEMBER_ATTACHED,
			     rules_copy(&(*member)->process.rules) });
	array_each(collector, experiment->collectors, experiment->collector_count)
		array_push(amendment->collectors, amendment->collector_count,
			   collector_copy(*collector));
	return NULL;
}

static void restore_collectors(const struct amendment *amendment)
{
	for (size_t i = 0; i < amendment->experiment->collector_count; i++) {
		struct collector *now = amendment->experiment->collectors[i];
		const struct collector *then =
			i < amendment->collector_count ? amendment->collectors[i] : NULL;
		now->covers_all = then && then->covers_all;
		for (size_t j = 0; then && j < now->param_count; j++)
			string_set(&now->params[j].value, then->params[j].value);
	}
}

static void undo(const struct amendment *amendment)
{
	struct experiment *experiment = amendment->experiment;
	cleanup_members struct members attached = { 0 }, launched = { 0 };
	experiment->disabled = amendment->disabled;
	restore_collectors(amendment);
	for (size_t i = 0; i < experiment->member_count; i++) {
		struct member *member = experiment->members[i];
		const struct before *before =
			i < amendment->member_count ? &amendment->members[i] : NULL;
		if (!before && member->launched && !member->program.count && !member->gate)
			continue; // it was forked meanwhile
		rules_clear(&member->process.rules);
		if (before)
			member->process.rules = rules_copy(&before->rules);
		member->changed = true;
		struct members *leaving = member->launched ? &launched : &attached;
		if (!before || !before->attached)
			array_push(leaving->items, leaving->count, member);
	}
	// Ctrl-C may be the very reason for this, and only a second one should cut it short.
	struct fleet *fleet = experiment->fleet;
	bool cancelled = atomic_exchange(&fleet->loop->cancelled, false);
	error_free(members_release(experiment, &launched, true));
	error_free(members_release(experiment, &attached, false));
	error_free(members_sync(experiment));
	fleet->loop->cancelled |= cancelled;
	experiment_note(experiment, "undone", NULL, "the last command failed");
}

struct error *amendment_finish(struct amendment *amendment, struct error *err)
{
	err = err ?: members_sync(amendment->experiment) ?: muster_await_programs(amendment->experiment);
	if (err)
		undo(amendment);
	collectors_record(amendment->experiment);
	array_each(before, amendment->members, amendment->member_count)
		rules_clear(&before->rules);
	array_each(collector, amendment->collectors, amendment->collector_count)
		collector_free(*collector);
	free(amendment->members);
	free(amendment->collectors);
	free(amendment);
	return err;
}
