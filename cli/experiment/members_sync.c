// Tells the agents what is wanted of each member, and lets members go.
#include <utlist.h>

#include "cli/experiment/breakpoints.h"
#include "cli/experiment/debuginfo.h"
#include "cli/experiment/workspace.h"

#define UNDO_PATIENCE SECOND

// A forked child's first Configure request, which no command waits for.
struct join {
	struct experiment *experiment;
	struct fanout *fanout;
	struct join *prev, *next;
};

static void add_collections(const struct experiment *experiment, const struct rules *rules,
			    struct host *host, Wire__Configure *wanted)
{
	array_each(each, experiment->collectors, experiment->collector_count) {
		const struct collector *collector = *each;
		cleanup_message Wire__Collection *collection = NEW_BODY(
			Collection, collection, .id = collector->id,
			.type = xstrdup(collector->type), .name = xstrdup(collector->name),
			.fields = collector->field_count, .hooking = experiment->hooking.best,
			.trusts_seccomp = experiment->hooking.trusts_seccomp,
			.is_plugin = types_is_plugin(&experiment->workspace->types, collector));
		array_each(rule, rules->items, rules->count)
			if (rule->collector == collector->id)
				array_push(collection->rules, collection->n_rules,
					   NEW_BODY(Rule, rule, .on = rule->on,
						    .threads = xstrdup(rule->threads)));
		array_each(param, collector->params, collector->param_count)
			array_push(collection->params, collection->n_params,
				   xasprintf("%s=%s", param->name, param->value));
		if (collection->n_rules &&
		    types_send(&experiment->workspace->types, host, collector))
			array_push(wanted->collections, wanted->n_collections,
				   take_ptr(collection));
	}
}

void members_describe_wanted(const struct experiment *experiment, const struct rules *rules,
			     struct host *host, Wire__Configure *wanted)
{
	wanted->origin = experiment->settings.origin;
	wanted->nostop = experiment->settings.nostop;
	wanted->nopatch = experiment->settings.nopatch;
	wanted->hooking = experiment->hooking.best;
	wanted->trusts_seccomp = experiment->hooking.trusts_seccomp;
	if (!experiment->disabled)
		add_collections(experiment, rules, host, wanted);
}

// Sends the member's agent all that is wanted of the process.
static void configure(struct experiment *experiment, struct member *member, struct fanout *fanout)
{
	cleanup_message Wire__Configure *wanted =
		take_ptr(member->known) ?: NEW_BODY(Configure, configure);
	wanted->process = member->process.id;
	wanted->pid = member->process.pid;
	wanted->start = member->process.start;
	wanted->launched = member->launched;
	wanted->joins = member->joining;
	wanted->is_newborn =
		member->joining && member->launched && !member->program.count && !member->gate;
	wanted->is_launcher = member->is_launcher;
	wanted->gate = member->gate;
	// A child's id is not in the file yet, and a later shell might give it another.
	if (wanted->is_newborn && experiment->unattended.record.key)
		wanted->process = ADOPTED_PROCESS | (uint32_t)wanted->pid;
	members_describe_wanted(experiment, &member->process.rules, member->node->host, wanted);
	breakpoints_add_to(experiment, member, wanted);
	if (member->joining) {
		runstate_extend_to(experiment, member->node);
		experiment_note(experiment, "join", member, member->process.command);
	}
	member->joining = false;
	fanout_send(fanout, member->node->host,
		    MESSAGE(CONFIGURE, configure, wanted, .experiment = experiment->wire_id),
		    member);
}

// A process that joins again keeps its threads' numbers.
static struct error *recall_threads(struct experiment *experiment)
{
	bool is_needed = false;
	array_each(member, experiment->members.items, experiment->members.count)
		is_needed |= (*member)->known && (*member)->joining;
	if (!is_needed)
		return NULL;
	cleanup_threads struct threads threads = { 0 };
	TRY(experiment_commit(experiment));
	TRY(experiment_threads(experiment, &threads));
	array_each(thread, threads.items, threads.count) {
		if (thread->process == 0 || thread->process > experiment->members.count)
			continue;
		Wire__Configure *known = experiment->members.items[thread->process - 1]->known;
		if (!known || thread->number < 0)
			continue;
		known->next_number = (uint32_t)thread->number + 1;
		if (!thread->ended)
			array_push(known->known, known->n_known,
				   NEW_BODY(Thread, thread, .tid = thread->tid,
					    .number = thread->number,
					    .alive_at = thread->alive_at));
	}
	return NULL;
}

// A restored experiment may have a collector whose plugin is not at hand. The others go on.
static void check_types(struct experiment *experiment)
{
	cleanup_idset struct idset used = { 0 };
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->changed)
			array_each(rule, (*member)->process.rules.items,
				   (*member)->process.rules.count)
				idset_add(&used, rule->collector, rule->collector);
	array_each(collector, experiment->collectors, experiment->collector_count) {
		if (!idset_contains(&used, (*collector)->id))
			continue;
		cleanup_error struct error *err =
			types_check(&experiment->workspace->types, *collector);
		if (err)
			strings_addf(&experiment->fleet->warnings, "%s is not collecting: %s",
				     (*collector)->name, err->message);
	}
}

struct error *members_sync(struct experiment *experiment)
{
	TRY(unattended_apply(experiment));
	jobs_tell_all(experiment);
	TRY(debuginfo_supply(experiment));
	TRY(recall_threads(experiment));
	check_types(experiment);
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		if (!member->changed)
			continue;
		member->changed = false;
		record_process(experiment->store, &member->process);
		if (member->joining)
			fanout->bears_losses = false;
		if (member->state == MEMBER_ATTACHED)
			configure(experiment, member, fanout);
	}
	return fanout_wait(fanout, "attaching");
}

void members_undo(struct experiment *experiment, const struct members *to_end,
		  const struct members *to_release)
{
	struct fleet *fleet = experiment->fleet;
	bool was_cancelled = atomic_exchange(&fleet->loop->cancelled, false);
	if (was_cancelled)
		fleet->replies_due = clock_now() + UNDO_PATIENCE;
	cleanup_error struct error *err = members_release(experiment, to_end, true);
	err = error_first(err, members_release(experiment, to_release, false));
	err = error_first(err, members_sync(experiment));
	if (err)
		strings_addf(&fleet->warnings,
			     "not every host has confirmed that the command is undone: %s\n"
			     "  A host that is slow undoes it when it gets there.",
			     err->message);
	fleet->replies_due = 0;
	fleet->loop->cancelled |= was_cancelled;
}

struct error *members_sync_one(struct experiment *experiment, struct member *member)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	member->changed = false;
	configure(experiment, member, fanout);
	return fanout_wait(fanout, "attaching");
}

static void send_release_as(struct experiment *experiment, struct member *member,
			    Wire__Release *release, struct fanout *fanout)
{
	bool kill = release->kill;
	release->pids = &member->process.pid;
	release->n_pids = 1;
	fanout_send(fanout, member->node->host,
		    MESSAGE(RELEASE, release, release, .experiment = experiment->wire_id), member);
	members_set_state(experiment, member, kill ? MEMBER_ENDED : MEMBER_RELEASED);
	member->joining = false;
	member->changed = false;
	message_free(take_ptr(member->placed));
	message_free(take_ptr(member->hook_states));
	experiment_note(experiment, kill ? "kill" : "release", member, NULL);
	member->process.ended = kill;
	record_process(experiment->store, &member->process);
}

static void send_release(struct experiment *experiment, struct member *member, bool kill,
			 struct fanout *fanout)
{
	send_release_as(experiment, member, BODY(Release, release, .kill = kill), fanout);
}

struct error *members_lend(struct experiment *experiment, struct member *member)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	send_release_as(experiment, member, BODY(Release, release, .for_debugger = true), fanout);
	return fanout_wait(fanout, "handing the process over");
}

static void finish_join(struct fanout *fanout)
{
	struct join *join = fanout->context;
	struct experiment *experiment = join->experiment;
	struct member *child = fanout->calls[0]->subject;
	cleanup_strings struct strings repeated = {
		0
	}; // warnings that the parent has caused already
	cleanup_error struct error *err = fanout_outcome(fanout, &repeated);
	if (err && child->state == MEMBER_ATTACHED) {
		fleet_warn_now(experiment->fleet, "a child process is left out: %s", err->message);
		send_release(experiment, child, false, fanout);
	}
	DL_DELETE(experiment->members.joins, join);
	fanout_free(fanout);
	free(join);
}

void members_sync_child(struct experiment *experiment, struct member *child)
{
	struct join *join =
		NEW(struct join, .experiment = experiment, .fanout = fanout_new(experiment->fleet));
	DL_APPEND(experiment->members.joins, join);
	child->changed = false;
	record_process(experiment->store, &child->process);
	configure(experiment, child, join->fanout);
	fanout_then(join->fanout, finish_join, join);
}

void members_sync_in_background(struct experiment *experiment, struct member *member)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	configure(experiment, member, fanout);
}

void members_release_in_background(struct experiment *experiment, struct member *member)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	if (member->state == MEMBER_ATTACHED)
		send_release(experiment, member, false, fanout);
	else if (member->state == MEMBER_LOST)
		members_set_state(experiment, member, MEMBER_RELEASED);
}

void members_abandon_joins(struct experiment *experiment)
{
	struct join *join, *next;
	DL_FOREACH_SAFE(experiment->members.joins, join, next) {
		fanout_free(join->fanout);
		free(join);
	}
}

struct error *members_release(struct experiment *experiment, const struct members *members,
			      bool kill)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	array_each(member, members->items, members->count)
		if ((*member)->state == MEMBER_ATTACHED)
			send_release(experiment, *member,
				     kill && !process_is_host(&(*member)->process), fanout);
	runstate_review(experiment);
	return fanout_wait(fanout, "letting go");
}
