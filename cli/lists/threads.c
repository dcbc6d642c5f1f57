// list -v threads: an experiment's threads, with the state that each host's scheduler has for them.
#include "cli/experiment/runstate.h"
#include "cli/fleet/fanout.h"
#include "cli/lists/lists.h"

// Asks once for each picked process that is attached. The calls are indexed by process id.
static void ask_for_states(struct experiment *experiment, const struct picks *picks,
			   struct fanout *fanout, const struct call **calls)
{
	array_each(pick, picks->items, picks->count) {
		struct member *member = pick->member;
		if (member->state != MEMBER_ATTACHED || process_is_host(&member->process) ||
		    calls[member->process.id])
			continue;
		Wire__Survey *request =
			BODY(Survey, survey, .pid = member->process.pid, .only_states = true);
		fanout_send(fanout, member->node->host,
			    MESSAGE(SURVEY, survey, request, .experiment = experiment->wire_id),
			    member);
		calls[member->process.id] = fanout->calls[fanout->count - 1];
	}
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE((*(Wire__Stack *const *)a)->thread, (*(Wire__Stack *const *)b)->thread);
}

// Sorts each reply by thread number. A host that does not answer only leaves its states unknown:
// gathering the threads has already warned of it.
static struct error *await_states(struct fanout *fanout)
{
	fanout->bears_losses = true;
	fanout->skips_silent = true;
	error_free(fanout_wait(fanout, "reading threads' states"));
	array_each(answer, fanout->calls, fanout->count) {
		Wire__Reply *reply = (*answer)->reply;
		if (reply)
			array_sort(reply->stacks, reply->n_stacks, sizeof(*reply->stacks),
				   compare_numbers);
	}
	return loop_check(fanout->fleet->loop);
}

// NULL if the host was not asked or has not answered, or the thread has ended.
static const char *scheduler_state(const struct call *answer, const struct thread *thread)
{
	if (!answer || !answer->reply || !answer->reply->n_stacks)
		return NULL;
	Wire__Stack *key = BODY(Stack, stack, .thread = thread->number);
	Wire__Stack **found = bsearch(&key, answer->reply->stacks, answer->reply->n_stacks,
				      sizeof(key), compare_numbers);
	return found ? (*found)->state : NULL;
}

static const char *experiment_state(const struct experiment *experiment,
				    const struct member *member, const struct thread *thread)
{
	if (thread->ended || member->state == MEMBER_ENDED)
		return "ended";
	if (member->state != MEMBER_ATTACHED)
		return "detached";
	return runstate_holder(experiment->workspace, member) ? "paused" : "running";
}

static json_t *describe_thread(const struct experiment *experiment, const struct member *member,
			       const struct thread *thread, const char *scheduler)
{
	json_t *collectors = json_array();
	if (member->state == MEMBER_ATTACHED)
		array_each(collector, experiment->collectors, experiment->collector_count)
			if (idset_contains(&thread->collectors, (*collector)->id))
				json_array_append_new(collectors, text_to_json((*collector)->name));
	return json_pack("{so si si si so ss so so}", "host", text_to_json(member->node->name),
			 "pid", member->process.pid, "thread", thread->number, "tid", thread->tid,
			 "name", text_to_json(thread->name), "state",
			 experiment_state(experiment, member, thread), "collectors", collectors,
			 "scheduler", text_to_json(scheduler));
}

// Returns the thread's process if a target picks the thread, or else NULL.
static const struct member *find_picked(const struct picks *picks, const struct thread *thread)
{
	if (thread->number < 0) // it stands for ended threads, or for the host
		return NULL;
	array_each(pick, picks->items, picks->count)
		if (pick->member->process.id == thread->process &&
		    selection_matches(&pick->target->threads, thread->number, thread->tid,
				      thread->name))
			return pick->member;
	return NULL;
}

// Lists the living threads while the application is attached, and afterwards all that there were.
struct error *list_threads(struct invocation *call, struct experiment *experiment)
{
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, false, &picks));
	cleanup_threads struct threads threads = { 0 };
	TRY(experiment_threads(experiment, &threads));

	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	cleanup_free const struct call **answers =
		xcalloc(experiment->members.count + 1, sizeof(*answers));
	ask_for_states(experiment, &picks, fanout, answers);
	TRY(await_states(fanout));

	bool is_live = members_count(experiment, MEMBER_ATTACHED);
	array_each(thread, threads.items, threads.count) {
		const struct member *member = find_picked(&picks, thread);
		if (!member || (is_live && (thread->ended || member->state != MEMBER_ATTACHED)))
			continue;
		const char *scheduler = scheduler_state(answers[member->process.id], thread);
		table_add_row(&call->table, describe_thread(experiment, member, thread, scheduler));
	}
	return NULL;
}
