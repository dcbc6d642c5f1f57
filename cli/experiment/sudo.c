// The parameter sudo.
#include "cli/experiment/sudo.h"

#include <strings.h>

#include "cli/experiment/join.h"
#include "cli/experiment/transaction.h"
#include "cli/fleet/hostlist.h"

#define PREFIX "sudo="

bool sudo_is_param(const char *assignment)
{
	return !strncasecmp(assignment, PREFIX, strlen(PREFIX));
}

struct error *sudo_parse(const char *assignment, bool *ret)
{
	const char *value = assignment + strlen(PREFIX);
	if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
		return error_new("sudo is 0 or 1, not '%s'", value);
	*ret = !strcmp(value, "1");
	return NULL;
}

// Between two agents nobody holds the application.
static struct error *check_can_let_go(const struct experiment *experiment)
{
	if (experiment->unattended.is_followed)
		return error_new("changing sudo would lose the agents that collect unattended for "
				 "experiment %u\n  Set unattended=off first.",
				 experiment->id);
	array_each(member, experiment->members.items, experiment->members.count) {
		if ((*member)->state != MEMBER_ATTACHED)
			continue;
		if ((*member)->launched)
			return error_new(
				"changing sudo would let go of the program that "
				"experiment %u has launched\n  Close that experiment first.",
				experiment->id);
		if (experiment->runstate.stop)
			return error_new("changing sudo would end the pause of experiment %u\n"
					 "  Continue it with expGo first.",
					 experiment->id);
	}
	return NULL;
}

// Notes the experiment's attached members and their hosts.
static void list_attached(const struct experiment *experiment, struct members *members,
			  struct strings *hosts)
{
	array_each(member, experiment->members.items, experiment->members.count) {
		if ((*member)->state != MEMBER_ATTACHED)
			continue;
		array_push(members->items, members->count, *member);
		strings_add(hosts, (*member)->node->name);
	}
}

static void end_agents(struct workspace *workspace, bool next_use_sudo)
{
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		array_each(node, (*experiment)->nodes.items, (*experiment)->nodes.count)
			(*node)->host = NULL;
	fleet_disconnect(workspace->fleet);
	workspace->fleet->transport.uses_sudo = next_use_sudo;
}

static struct error *attach_again(struct experiment *experiment, const struct members *members)
{
	if (!members->count)
		return NULL;
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	return transaction_finish(transaction, join_again(experiment, members));
}

// `attached` has a list of members for each experiment.
static struct error *replace_agents(struct workspace *workspace, bool on,
				    const struct members *attached, const struct strings *hosts)
{
	struct error *err = NULL;
	for (size_t i = 0; i < workspace->experiment_count; i++)
		err = error_first(err,
				  members_release(workspace->experiments[i], &attached[i], false));
	if (!err) {
		end_agents(workspace, on);
		err = fleet_connect(workspace->fleet, hosts);
		if (err)
			end_agents(workspace, !on);
	}
	for (size_t i = 0; i < workspace->experiment_count; i++) {
		struct experiment *experiment = workspace->experiments[i];
		cleanup_error struct error *failure = attach_again(experiment, &attached[i]);
		if (failure)
			strings_addf(
				&workspace->fleet->warnings,
				"experiment %u is detached: %s\n  expEnable attaches it again.",
				experiment->id, failure->message);
	}
	return err;
}

struct error *sudo_switch(struct workspace *workspace, bool on)
{
	if (workspace->fleet->transport.uses_sudo == on)
		return NULL;
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		TRY(check_can_let_go(*experiment));

	size_t count = workspace->experiment_count;
	cleanup_free struct members *attached = xcalloc(count, sizeof(*attached));
	cleanup_strings struct strings hosts = { 0 };
	for (size_t i = 0; i < count; i++)
		list_attached(workspace->experiments[i], &attached[i], &hosts);
	hostlist_drop_repeats(&hosts);
	struct error *err = replace_agents(workspace, on, attached, &hosts);
	array_each(members, attached, count)
		members_clear(members);
	return err;
}
