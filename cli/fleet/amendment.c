// A change to an experiment that is made on all hosts or on none.
#include "cli/fleet/amendment.h"

#include "cli/fleet/collectors.h"
#include "cli/fleet/muster.h"
#include "cli/fleet/runstate.h"
#include "cli/fleet/types.h"

struct before {
	bool attached;
	struct rules rules;
};

struct amendment {
	struct experiment *experiment;
	bool disabled;
	int64_t max_pause;
	size_t debug_path_count, source_path_count;
	struct before *members;
	size_t member_count;
	struct collector **collectors;
	size_t collector_count;
};

struct error *amendment_begin(struct experiment *experiment, struct amendment **ret)
{
	TRY(experiment_claim(experiment));
	struct amendment *amendment = *ret =
		NEW(struct amendment, .experiment = experiment, .disabled = experiment->disabled,
		    .max_pause = experiment->settings.max_pause,
		    .debug_path_count = experiment->debug_paths.count,
		    .source_path_count = experiment->source_paths.count);
	array_each(member, experiment->members, experiment->member_count)
		array_push(amendment->members, amendment->member_count,
			   { (*member)->state == MEMBER_ATTACHED,
			     rules_copy(&(*member)->process.rules) });
	array_each(collector, experiment->collectors, experiment->collector_count)
		array_push(amendment->collectors, amendment->collector_count,
			   collector_copy(*collector));
	return NULL;
}

// A collector that the failed command added stays, with its type's default parameters.
static const struct collector *earlier_state(const struct amendment *amendment, size_t index)
{
	if (index < amendment->collector_count)
		return amendment->collectors[index];
	const struct collector *added = amendment->experiment->collectors[index];
	const struct type *type;
	cleanup_error struct error *err =
		types_find(amendment->experiment->fleet, added->type, &type);
	return err || collector_is_probe(added) ? added : type->model;
}

static void restore_collectors(const struct amendment *amendment)
{
	for (size_t i = 0; i < amendment->experiment->collector_count; i++) {
		struct collector *now = amendment->experiment->collectors[i];
		const struct collector *then = earlier_state(amendment, i);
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

static void restore_settings(const struct amendment *amendment)
{
	struct experiment *experiment = amendment->experiment;
	experiment->disabled = amendment->disabled;
	drop_added(&experiment->debug_paths, amendment->debug_path_count);
	drop_added(&experiment->source_paths, amendment->source_path_count);
}

static void undo(const struct amendment *amendment)
{
	struct experiment *experiment = amendment->experiment;
	cleanup_members struct members attached = { 0 }, launched = { 0 };
	restore_settings(amendment);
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
	members_undo(experiment, &launched, &attached);
	experiment_note(experiment, "undone", NULL, "the last command failed");
}

struct error *amendment_finish(struct amendment *amendment, struct error *err)
{
	struct experiment *experiment = amendment->experiment;
	// A shorter max_pause could end the pause, so it waits until the rest has succeeded.
	int64_t max_pause = experiment->settings.max_pause;
	experiment->settings.max_pause = amendment->max_pause;
	if (!err)
		err = members_sync(experiment);
	if (!err)
		err = muster_await_programs(experiment);
	if (err) {
		undo(amendment);
	} else if (max_pause != amendment->max_pause) {
		experiment->settings.max_pause = max_pause;
		record_settings(experiment->store, &experiment->settings);
		runstate_renew(experiment);
	}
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
