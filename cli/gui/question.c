// One thing that the page asks of an experiment.
#include "cli/gui/question.h"

#include "cli/actions/comparison_sides.h"
#include "cli/actions/snapshots.h"
#include "cli/actions/view_arguments.h"
#include "cli/gui/answer.h"
#include "cli/gui/overview.h"
#include "cli/views/view.h"

struct error *question_parse(struct shell *shell, struct experiment *experiment,
			     enum question_kind kind, const char *arguments, struct question *ret)
{
	*ret = (struct question){ .kind = kind,
				  .profile.display.is_for_page = true,
				  .comparison.is_for_page = true };
	if (!experiment)
		return error_new("the experiment is closed");
	const char *command = kind == QUESTION_COMPARISON ? "expCompare" : "expView";
	TRY(view_arguments_parse_text_of(shell, command, arguments, &ret->words, &ret->call));
	ret->call.experiment = experiment;
	if (kind == QUESTION_VIEW && snapshots_are_meant(&ret->call))
		ret->kind = QUESTION_SNAPSHOT;
	return NULL;
}

struct error *question_prepare(struct question *question, const struct invocation *arguments)
{
	switch (question->kind) {
	case QUESTION_COVERAGE:
		return profile_begin(&question->profile, arguments->experiment,
				     &arguments->targets);
	case QUESTION_SNAPSHOT:
		return snapshots_parse(arguments, &question->profile);
	case QUESTION_COMPARISON:
		return sides_parse(arguments, &question->comparison);
	default:
		return view_arguments_parse(arguments, arguments->experiment, &question->profile);
	}
}

struct error *question_make(struct question *question)
{
	switch (question->kind) {
	case QUESTION_COVERAGE:
		return overview_coverage(&question->profile, &question->table);
	case QUESTION_SNAPSHOT:
		return snapshots_make(&question->call, &question->profile, &question->table);
	case QUESTION_COMPARISON:
		return compare_make(&question->comparison, &question->table);
	default:
		return view_make(&question->profile, &question->table);
	}
}

bool question_needs_source(const struct question *question)
{
	return question->kind == QUESTION_VIEW && question->profile.shape->needs_source_text;
}

json_t *question_answer(const struct question *question, const struct error *err)
{
	const struct profile *profile = &question->profile;
	if (question->comparison.count)
		profile = &question->comparison.sides->profile;
	json_t *answer = answer_make(&question->table, &profile->warnings, err);
	if (!err && question->kind == QUESTION_VIEW)
		json_object_set_new(answer, "can_sort", json_boolean(profile->shape->takes_sort));
	return answer;
}

void question_clear(struct question *question)
{
	table_clear(&question->table);
	compare_clear(&question->comparison);
	profile_clear(&question->profile);
	call_clear(&question->call);
	words_clear(&question->words);
}
