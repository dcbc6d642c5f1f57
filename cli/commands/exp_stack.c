// expStack: every thread's stack, now.
#include "cli/actions/attaching.h"
#include "cli/experiment/debuginfo.h"
#include "cli/experiment/members.h"
#include "cli/experiment/runstate.h"
#include "cli/views/profile.h"
#include "cli/views/stacks.h"

// A process that several targets choose is asked once, for the threads of them all.
static void ask(const struct invocation *call, const struct profile *profile, struct fanout *fanout)
{
	const struct experiment *experiment = call->experiment;
	cleanup_error struct error *forbidden = runstate_check_may_stop(experiment, "expStack");
	cleanup_free Wire__Survey **requests =
		xcalloc(experiment->members.count, sizeof(*requests));
	array_each(choice, profile->scope.choices, profile->query.choice_count) {
		Wire__Survey **request = &requests[choice->process.id - 1];
		if (!*request)
			*request = NEW_BODY(Survey, survey, .pid = choice->process.pid,
					    .nostop = forbidden != NULL,
					    .kernel = call_has(call, "kernel"));
		array_push((*request)->rules, (*request)->n_rules,
			   NEW_BODY(Rule, rule, .on = true,
				    .threads = selection_encode(choice->threads)));
	}
	array_each(choice, profile->scope.choices, profile->query.choice_count) {
		const struct member *member = experiment->members.items[choice->process.id - 1];
		cleanup_message Wire__Survey *request = take_ptr(requests[choice->process.id - 1]);
		if (request && member->state == MEMBER_ATTACHED &&
		    !process_is_host(&member->process))
			fanout_send(
				fanout, member->node->host,
				MESSAGE(SURVEY, survey, request, .experiment = experiment->wire_id),
				choice);
	}
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	TRY(require_attached(experiment));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, true, &picks));
	TRY(debuginfo_supply(experiment));
	cleanup_profile struct profile profile = { 0 };
	TRY(profile_begin(&profile, experiment, &call->targets));

	// One process that refuses, or one host that hangs, must not hide the others.
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->skips_silent = true;
	ask(call, &profile, fanout);
	cleanup_error struct error *missing = fanout_wait(fanout, "reading stacks");
	TRY(loop_check(experiment->fleet->loop));
	cleanup_stacks struct stacks stacks;
	stacks_begin(&stacks, call_has(call, "statements"));
	array_each(answer, fanout->calls, fanout->count)
		if ((*answer)->reply)
			TRY(stacks_add(&stacks, (*answer)->subject, (*answer)->reply));
	if (!stacks.count)
		return take_ptr(missing) ?: error_new("no thread matches the selection");
	if (missing)
		call_warn(call, "some stacks are missing: %s", missing->message);
	size_t lost = members_count(experiment, MEMBER_LOST);
	if (lost)
		call_warn(call, "this lacks %zu process%s on hosts that were lost", lost,
			  lost == 1 ? "" : "es");
	stacks_fill(&stacks, &call->table);
	return NULL;
}

const struct command cmd_exp_stack = {
	.name = "expStack",
	.position = 150,
	.usage = "[-x ID] [TARGETS] [-v statements|kernel]",
	.summary = "show every thread's stack now, merged into one tree",
	.details =
		"It works running or paused, and a running application runs on. Threads that wait "
		"are read as they are; others are stopped for some microseconds, one at a time. -v "
		"statements tells lines apart, and -v kernel adds the kernel's frames, for root.",
	.example = "expStack -h host2",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.modifiers = (const char *const[]){ "statements", "kernel", NULL },
	.run = run,
};
