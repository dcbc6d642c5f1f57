// The processes of an experiment.
#include "cli/experiment/members.h"

#include <utlist.h>

#include "cli/experiment/breakpoints.h"
#include "cli/experiment/debuginfo.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/types.h"
#include "cli/experiment/workspace.h"

#define UNDO_PATIENCE SECOND

// A forked child's first Configure, which nobody waits for.
struct join {
	struct experiment *experiment;
	struct fanout *fanout;
	struct join *prev, *next;
};

static struct member *find_latest(const struct experiment_node *node, int32_t pid)
{
	struct member *member;
	HASH_FIND(hh, node->by_pid, &pid, sizeof(pid), member);
	return member;
}

static struct member *find_known(const struct experiment_node *node, const Wire__Process *wanted)
{
	struct member *member = find_latest(node, wanted->pid);
	if (!member || member->process.ended || member->process.start != wanted->start)
		return NULL;
	return strcmp(member->process.boot_id, node->host->hello->boot_id) ? NULL : member;
}

void members_set_state(struct experiment *experiment, struct member *member,
		       enum member_state state)
{
	if (!process_is_host(&member->process)) {
		experiment->members.processes_in_state[member->state]--;
		experiment->members.processes_in_state[state]++;
	}
	member->state = state;
}

struct member *members_add_known(struct experiment *experiment, const struct process *process,
				 enum member_state state)
{
	struct experiment_node *node = experiment->nodes.items[process->host - 1];
	struct member *member = NEW(struct member, .process = *process, .node = node,
				    .state = state, .has_run = true);
	array_push(experiment->members.items, experiment->members.count, member);
	if (process_is_host(process))
		node->itself = member;
	else
		experiment->members.processes_in_state[state]++;
	// A process that is known only from an imported file must not hide one that runs.
	struct member *earlier = find_latest(node, process->pid);
	if (earlier && state == MEMBER_ENDED && !*process->boot_id)
		return member;
	if (earlier)
		HASH_DEL(node->by_pid, earlier);
	HASH_ADD(hh, node->by_pid, process.pid, sizeof(process->pid), member);
	return member;
}

static void mark_to_join(struct experiment *experiment, struct member *member)
{
	members_set_state(experiment, member, MEMBER_ATTACHED);
	member->joining = true;
	member->changed = true;
}

struct member *members_add(struct experiment *experiment, struct experiment_node *node,
			   const Wire__Process *found)
{
	struct member *member = find_known(node, found);
	rank_names_set(&node->host->ranks, found->pid, found->rank);
	if (member && member->state == MEMBER_ATTACHED)
		return member;
	if (member) {
		if (!member->known)
			member->known = NEW_BODY(Configure, configure);
	} else {
		struct process process = { .id = experiment->members.count + 1,
					   .host = node->id,
					   .pid = found->pid,
					   .start = found->start,
					   .boot_id = xstrdup(node->host->hello->boot_id),
					   .name = xstrdup(found->name),
					   .command = xstrdup(found->command),
					   .job = xstrdup(found->job),
					   .rank = found->rank,
					   .status = -1 };
		member = members_add_known(experiment, &process, MEMBER_ATTACHED);
		record_process(experiment->store, &member->process);
	}
	mark_to_join(experiment, member);
	member->launched = false;
	return member;
}

struct member *members_add_ended(struct experiment *experiment, struct experiment_node *node,
				 int32_t pid, const char *name)
{
	struct process process = { .id = experiment->members.count + 1,
				   .host = node->id,
				   .pid = pid,
				   .boot_id = xstrdup(""),
				   .name = xstrdup(name),
				   .command = xstrdup(name),
				   .job = xstrdup(""),
				   .rank = -1,
				   .ended = true,
				   .status = -1 };
	record_process(experiment->store, &process);
	return members_add_known(experiment, &process, MEMBER_ENDED);
}

struct member *members_get_host(struct experiment *experiment, struct experiment_node *node,
				bool attaches)
{
	struct member *member = node->itself;
	if (!member) {
		member = members_add_ended(experiment, node, 0, HOST_PROCESS);
		member->process.ended = false;
		members_set_state(experiment, member, MEMBER_RELEASED);
		record_process(experiment->store, &member->process);
	}
	if (attaches && node->host && member->state != MEMBER_ATTACHED)
		mark_to_join(experiment, member);
	return member;
}

bool member_is_application(const struct member *member)
{
	return !member->is_launcher && !process_is_host(&member->process);
}

void member_free(struct member *member)
{
	process_clear(&member->process);
	rules_clear(&member->detached_rules);
	strings_clear(&member->program);
	strings_clear(&member->found_as);
	message_free(member->known);
	message_free(member->placed);
	free(member);
}

struct member *members_find_attached(const struct experiment_node *node, int32_t pid)
{
	struct member *member = node ? find_latest(node, pid) : NULL;
	return member && member->state == MEMBER_ATTACHED ? member : NULL;
}

size_t members_count(const struct experiment *experiment, enum member_state state)
{
	return experiment->members.processes_in_state[state];
}

size_t members_count_hosts(const struct experiment *experiment, enum member_state state)
{
	size_t count = 0;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->itself && (*node)->itself->state == state)
			count++;
	return count;
}

struct members members_in_state(const struct experiment *experiment, enum member_state state)
{
	struct members members = { 0 };
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->state == state && member_is_application(*member))
			array_push(members.items, members.count, *member);
	return members;
}

int members_exit_status(const struct experiment *experiment)
{
	int status = -1;
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->program.count && (*member)->process.status >= 0 && status <= 0)
			status = (*member)->process.status;
	return status;
}

struct member *members_twin(const struct experiment *other, const struct member *member)
{
	if (process_is_host(&member->process))
		return NULL;
	const struct experiment_node *node = experiment_find_node(other, member->node->name);
	return members_find_attached(node, member->process.pid);
}

void members_mark_changed(struct experiment *experiment)
{
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->state == MEMBER_ATTACHED)
			(*member)->changed = true;
}

static void add_collections(const struct experiment *experiment, const struct member *member,
			    Wire__Configure *wanted)
{
	array_each(each, experiment->collectors, experiment->collector_count) {
		const struct collector *collector = *each;
		cleanup_message Wire__Collection *collection =
			NEW_BODY(Collection, collection, .id = collector->id,
				 .type = xstrdup(collector->type), .name = xstrdup(collector->name),
				 .fields = collector->field_count);
		array_each(rule, member->process.rules.items, member->process.rules.count)
			if (rule->collector == collector->id)
				array_push(collection->rules, collection->n_rules,
					   NEW_BODY(Rule, rule, .on = rule->on,
						    .threads = xstrdup(rule->threads)));
		array_each(param, collector->params, collector->param_count)
			array_push(collection->params, collection->n_params,
				   xasprintf("%s=%s", param->name, param->value));
		if (collection->n_rules &&
		    types_send(&experiment->workspace->types, member->node->host, collector))
			array_push(wanted->collections, wanted->n_collections,
				   take_ptr(collection));
	}
}

// Sends the member's agent all that is wanted of the process.
static void configure(struct experiment *experiment, struct member *member, struct fanout *fanout)
{
	cleanup_message Wire__Configure *wanted =
		take_ptr(member->known) ?: NEW_BODY(Configure, configure);
	wanted->process = member->process.id;
	wanted->pid = member->process.pid;
	wanted->start = member->process.start;
	wanted->origin = experiment->settings.origin;
	wanted->nostop = experiment->settings.nostop;
	wanted->nopatch = experiment->settings.nopatch;
	wanted->launched = member->launched;
	wanted->joins = member->joining;
	wanted->is_newborn =
		member->joining && member->launched && !member->program.count && !member->gate;
	wanted->is_launcher = member->is_launcher;
	wanted->gate = member->gate;
	if (!experiment->disabled)
		add_collections(experiment, member, wanted);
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

static void send_release(struct experiment *experiment, struct member *member, bool kill,
			 struct fanout *fanout)
{
	Wire__Release *release =
		BODY(Release, release, .pids = &member->process.pid, .n_pids = 1, .kill = kill);
	fanout_send(fanout, member->node->host,
		    MESSAGE(RELEASE, release, release, .experiment = experiment->wire_id), member);
	members_set_state(experiment, member, kill ? MEMBER_ENDED : MEMBER_RELEASED);
	member->joining = false;
	member->changed = false;
	message_free(take_ptr(member->placed));
	experiment_note(experiment, kill ? "kill" : "release", member, NULL);
	member->process.ended = kill;
	record_process(experiment->store, &member->process);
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

void members_on_ended(struct experiment *experiment, struct member *member, int status)
{
	members_set_state(experiment, member, MEMBER_ENDED);
	member->process.ended = true;
	member->process.status = status;
	record_process(experiment->store, &member->process);
	runstate_review(experiment);
}

size_t members_count_processes(const struct experiment *experiment)
{
	size_t count = 0;
	for (int state = 0; state < MEMBER_STATES; state++)
		count += experiment->members.processes_in_state[state];
	return count;
}
