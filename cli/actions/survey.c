// Asks the agents to look at the chosen threads as they are now.
#include "cli/actions/survey.h"

#include "cli/actions/attaching.h"
#include "cli/experiment/debuginfo.h"
#include "cli/experiment/symbols.h"
#include "cli/shell/shell.h"

enum {
	PROCESSES_FOR_COMPLETION = 4
};

struct error *survey_begin(struct survey *survey, struct experiment *experiment,
			   const struct targets *targets)
{
	TRY(require_attached(experiment));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, targets, true, &picks));
	TRY(debuginfo_supply(experiment));
	return profile_begin(&survey->profile, experiment, targets);
}

// A process that several targets choose is asked once, for the threads of them all.
static void send_requests(struct survey *survey, const struct experiment *experiment,
			  const Wire__Survey *request)
{
	const struct profile *profile = &survey->profile;
	cleanup_error struct error *forbidden = runstate_check_may_stop(experiment, "this");
	cleanup_free Wire__Survey **requests =
		xcalloc(experiment->members.count, sizeof(*requests));
	array_each(choice, profile->scope.choices, profile->query.choice_count) {
		Wire__Survey **own = &requests[choice->process.id - 1];
		if (!*own)
			*own = message_copy(request);
		(*own)->pid = choice->process.pid;
		(*own)->nostop = forbidden != NULL;
		array_push((*own)->rules, (*own)->n_rules,
			   NEW_BODY(Rule, rule, .on = true,
				    .threads = selection_encode(choice->threads)));
	}
	array_each(choice, profile->scope.choices, profile->query.choice_count) {
		const struct member *member = experiment->members.items[choice->process.id - 1];
		cleanup_message Wire__Survey *own = take_ptr(requests[choice->process.id - 1]);
		// A launcher has none of the program's variables.
		if (!own || member->state != MEMBER_ATTACHED || process_is_host(&member->process) ||
		    (request->question && member->is_launcher))
			continue;
		fanout_send(survey->fanout, member->node->host,
			    MESSAGE(SURVEY, survey, own, .experiment = experiment->wire_id),
			    choice);
	}
}

static void drop_answers(struct survey *survey)
{
	fanout_free_at_exit(&survey->fanout);
	error_free(survey->missing);
	free(take_ptr(survey->answers));
	survey->count = 0;
}

struct error *survey_ask(struct survey *survey, struct experiment *experiment,
			 const Wire__Survey *request)
{
	drop_answers(survey);
	survey->fanout = fanout_new(experiment->fleet);
	survey->fanout->skips_silent = true;
	send_requests(survey, experiment, request);
	survey->missing = fanout_wait(survey->fanout, "reading stacks");
	TRY(loop_check(experiment->fleet->loop));
	bool is_any_whole = false;
	array_each(call, survey->fanout->calls, survey->fanout->count) {
		const Wire__Reply *reply = (*call)->reply;
		if (!reply)
			continue;
		array_push(survey->answers, survey->count, { (*call)->subject, reply });
		is_any_whole |= !*reply->error || reply->n_stacks;
	}
	return is_any_whole ? NULL : take_ptr(survey->missing);
}

void survey_warn_of_gaps(const struct survey *survey, const struct experiment *experiment,
			 const char *what, struct strings *warnings)
{
	if (survey->missing)
		strings_addf(warnings, "some %s are missing: %s", what, survey->missing->message);
	size_t lost = members_count(experiment, MEMBER_LOST);
	if (lost)
		strings_addf(warnings, "this lacks %zu process%s on hosts that were lost", lost,
			     lost == 1 ? "" : "es");
}

void survey_clear(struct survey *survey)
{
	drop_answers(survey);
	profile_clear(&survey->profile);
}

void survey_complete_expression(struct shell *shell, const char *prefix, struct strings *ret)
{
	struct experiment *experiment = shell_focused(shell);
	cleanup_survey struct survey survey = { 0 };
	if (!experiment || !*prefix)
		return;
	cleanup_error struct error *err = survey_begin(&survey, experiment, &(struct targets){ 0 });
	// A job's ranks are one program, so a few of them will do.
	while (survey.profile.query.choice_count > PROCESSES_FOR_COMPLETION)
		profile_drop_choice(&survey.profile, survey.profile.query.choice_count - 1);
	Wire__Question *question =
		BODY(Question, question, .kind = WIRE__QUESTION__KIND__COMPLETIONS,
		     .expressions = (char **)&prefix, .n_expressions = 1);
	if (!err)
		err = survey_ask(&survey, experiment, BODY(Survey, survey, .question = question));
	array_each(answer, survey.answers, survey.count)
		array_each(completion, answer->reply->completions, answer->reply->n_completions)
			strings_add(ret, *completion);
}

void survey_complete_function(struct shell *shell, const char *prefix, struct strings *ret)
{
	struct experiment *experiment = shell_focused(shell);
	cleanup_picks struct picks picks = { 0 };
	cleanup_fanout struct fanout *fanout = NULL;
	cleanup_free char *pattern = xasprintf("%s*", prefix);
	if (!experiment || !*prefix)
		return;
	error_free(targets_pick(experiment, &(struct targets){ 0 }, true, &picks));
	error_free(
		ask_symbols(experiment, &picks, WIRE__SYMBOLS__KIND__FUNCTIONS, pattern, &fanout));
	array_each(call, fanout->calls, fanout->count)
		if ((*call)->reply)
			array_each(symbol, (*call)->reply->symbols, (*call)->reply->n_symbols)
				strings_add(ret, (*symbol)->name);
}
