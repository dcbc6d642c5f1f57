// expStack: every thread's stack, now.
#include "cli/actions/snapshots.h"
#include "cli/actions/survey.h"
#include "cli/views/wait_graph.h"

// Ranks that exchange messages are often seen to wait for one another. A cycle in a job that runs
// is a deadlock only if it is the same at each of these further looks.
#define LOOK_INTERVAL (60 * MILLISECOND)
enum {
	FURTHER_LOOKS = 8
};

// The first look has the number 0.
static struct error *take(struct invocation *call, struct survey *survey, int look,
			  struct snapshot *ret)
{
	Wire__Survey *request =
		BODY(Survey, survey, .kernel = call_has(call, "kernel"),
		     .arguments = call_has(call, "arguments") || call_has(call, "locals"),
		     .locals = call_has(call, "locals"), .waits = call_has(call, "waits"),
		     .checks_cycle = look > 0, .is_last_look = look == FURTHER_LOOKS);
	TRY(survey_ask(survey, call->experiment, request));
	array_each(answer, survey->answers, survey->count)
		TRY(snapshot_add_reply(ret, answer->choice, answer->reply));
	return NULL;
}

static bool has_deadlock(const struct snapshot *snapshot)
{
	cleanup_waits struct waits waits = wait_graph_analyse(snapshot);
	return waits_have_deadlock(&waits);
}

static struct error *confirm_deadlock(struct invocation *call, struct survey *survey,
				      struct snapshot *snapshot)
{
	struct loop *loop = call->experiment->fleet->loop;
	for (int look = 1; look <= FURTHER_LOOKS && has_deadlock(snapshot); look++) {
		int64_t due = clock_now() + LOOK_INTERVAL;
		while (clock_now() < due)
			loop_turn(loop, due);
		cleanup_snapshot struct snapshot later = { 0 };
		TRY(take(call, survey, look, &later));
		wait_graph_mark_moved(snapshot, &later);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (call_has(call, "waits") && call->modifiers.count > 1)
		return error_new("-v waits is a table of its own, and goes with no other modifier");
	cleanup_survey struct survey survey = { 0 };
	TRY(survey_begin(&survey, experiment, &call->targets));

	int64_t time = experiment_now(experiment);
	cleanup_snapshot struct snapshot snapshot = { .was_paused = runstate_reason(experiment) };
	array_each(modifier, call->modifiers.items, call->modifiers.count)
		strings_add(&snapshot.modifiers, *modifier);
	TRY(take(call, &survey, 0, &snapshot));
	if (!snapshot_count_threads(&snapshot))
		return take_ptr(survey.missing) ?: error_new("no thread matches the selection");
	struct strings *warnings = &experiment->fleet->warnings;
	survey_warn_of_gaps(&survey, experiment, "stacks", warnings);
	if (!snapshot.was_paused)
		TRY(confirm_deadlock(call, &survey, &snapshot));

	snapshots_keep(experiment, time, &snapshot, warnings);
	return snapshot_show(&snapshot, &call->table, warnings);
}

const struct command cmd_exp_stack = {
	.name = "expStack",
	.position = 150,
	.usage = "[-x ID] [TARGETS] [-v statements|kernel|native|arguments|locals|waits]",
	.summary = "show every thread's stack now, merged into one tree",
	.details =
		"It works running or paused, and a running application runs on. Threads that wait "
		"are read as they are; others are stopped for some microseconds, one at a time. -v "
		"statements tells lines apart, and -v kernel adds the kernel's frames, for root. "
		"-v native shows the Python interpreter's own frames. "
		"-v "
		"arguments adds the frames' arguments, and -v locals their other variables too. -v "
		"waits shows who holds the lock that a thread waits for, or the rank and tag of "
		"its "
		"MPI call, and calls a cycle a deadlock. Each snapshot is kept, for expView "
		"snapshot.",
	.example = "expStack -h host2",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.modifiers = (const char *const[]){ "statements", "kernel", "native", "arguments", "locals",
					    "waits", NULL },
	.run = run,
};
