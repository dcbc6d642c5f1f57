// The table of an experiment's members. members_sync.c tells the agents about them.
#include "cli/experiment/members.h"

#include "cli/experiment/experiment.h"

struct member *members_find_latest(const struct experiment_node *node, int32_t pid)
{
	struct member *member;
	HASH_FIND(hh, node->by_pid, &pid, sizeof(pid), member);
	return member;
}

static struct member *find_known(const struct experiment_node *node, const char *boot_id,
				 const Wire__Process *wanted)
{
	struct member *member = members_find_latest(node, wanted->pid);
	if (!member || member->process.ended || member->process.start != wanted->start)
		return NULL;
	return strcmp(member->process.boot_id, boot_id) ? NULL : member;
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
	struct member *earlier = members_find_latest(node, process->pid);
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

void members_lose(struct experiment *experiment, struct member *member)
{
	members_set_state(experiment, member, MEMBER_LOST);
	member->joining = false;
	message_free(take_ptr(member->placed));
	message_free(take_ptr(member->hook_states));
}

static struct member *add_new(struct experiment *experiment, const struct experiment_node *node,
			      const char *boot_id, const Wire__Process *found)
{
	struct process process = { .id = experiment->members.count + 1,
				   .host = node->id,
				   .pid = found->pid,
				   .start = found->start,
				   .boot_id = xstrdup(boot_id),
				   .name = xstrdup(found->name),
				   .command = xstrdup(found->command),
				   .job = xstrdup(found->job),
				   .rank = found->rank,
				   .status = -1 };
	struct member *member = members_add_known(experiment, &process, MEMBER_ATTACHED);
	record_process(experiment->store, &member->process);
	return member;
}

struct member *members_add_adopted(struct experiment *experiment, const struct stream *stream,
				   const Wire__Process *found)
{
	struct experiment_node *node = stream->node;
	const char *boot_id = stream->state.boot_id;
	struct member *member = NULL;
	if (found->pid)
		member = find_known(node, boot_id, found)
				 ?: add_new(experiment, node, boot_id, found);
	else
		member = members_get_host(experiment, node, false);
	member->has_run = true;
	rank_names_set(&fleet_get_host(experiment->fleet, node->name)->ranks, found->pid,
		       found->pid ? found->rank : -1);
	bool is_live = node->host && node->stream == stream;
	members_set_state(experiment, member, is_live ? MEMBER_ATTACHED : MEMBER_LOST);
	return member;
}

struct member *members_add(struct experiment *experiment, struct experiment_node *node,
			   const Wire__Process *found)
{
	const char *boot_id = node->host->hello->boot_id;
	struct member *member = find_known(node, boot_id, found);
	rank_names_set(&node->host->ranks, found->pid, found->rank);
	if (member && member->state == MEMBER_ATTACHED)
		return member;
	if (!member)
		member = add_new(experiment, node, boot_id, found);
	else if (!member->known)
		member->known = NEW_BODY(Configure, configure);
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
	message_free(member->hook_states);
	free(member);
}

struct member *members_find_attached(const struct experiment_node *node, int32_t pid)
{
	struct member *member = node ? members_find_latest(node, pid) : NULL;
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
