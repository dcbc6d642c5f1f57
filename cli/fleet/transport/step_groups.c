// Gathers the nodes that will share a Slurm step.
#include "cli/fleet/transport/step_groups.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <utlist.h>

// A group closes when no node has joined for this long; or for longer, while others are expected.
#define QUIET_TIME (100 * MILLISECOND)
#define QUIET_TIME_IF_EXPECTING (2 * SECOND)
#define CHECK_INTERVAL (10 * MILLISECOND)

enum {
	// Every node receives the input of all, so a step's traffic grows with the square of its
	// size.
	MOST_NODES = 1024
};

struct step_group {
	char *name;
	struct step_node *nodes;
	size_t count;
	size_t users;
	int64_t last_joined;
	int started; // an eventfd: the leader has finished with the nodes
	struct step_group *next;
};

// Two accounts on one node need two steps, since a step has one relay on each node.
static bool can_join(const struct step_group *group, const char *name, const char *node)
{
	if (strcmp(group->name, name) != 0 || group->count == MOST_NODES)
		return false;
	array_each(member, group->nodes, group->count)
		if (!strcmp(member->name, node))
			return false;
	return true;
}

static struct step_group *find_or_open(struct step_groups *groups, const char *name,
				       const char *node)
{
	for (struct step_group *group = groups->open; group; group = group->next)
		if (can_join(group, name, node))
			return group;
	int started = eventfd(0, EFD_CLOEXEC);
	if (started < 0)
		return NULL;
	struct step_group *group =
		NEW(struct step_group, .name = xstrdup(name), .started = started);
	LL_PREPEND(groups->open, group);
	return group;
}

// Returns the group and the node's index in it, or NULL if no group can be made.
static struct step_group *enter(struct step_groups *groups, const char *name, const char *node,
				size_t *index)
{
	pthread_mutex_lock(&groups->lock);
	struct step_group *group = find_or_open(groups, name, node);
	if (group) {
		*index = group->count;
		array_push(group->nodes, group->count, (struct step_node){ .name = xstrdup(node) });
		group->users++;
		group->last_joined = clock_now();
	}
	pthread_mutex_unlock(&groups->lock);
	return group;
}

// The last thread to leave also frees what was made for nodes whose threads were cancelled.
static void leave(struct step_groups *groups, struct step_group *group)
{
	pthread_mutex_lock(&groups->lock);
	group->users--;
	bool was_last = !group->users;
	pthread_mutex_unlock(&groups->lock);
	if (!was_last)
		return;
	array_each(node, group->nodes, group->count) {
		if (node->carrier)
			carrier_free(node->carrier);
		error_free(node->error);
		free(node->name);
	}
	close(group->started);
	free(group->nodes);
	free(group->name);
	free(group);
}

static bool is_complete(struct step_groups *groups, const struct step_group *group)
{
	bool is_expecting = groups->expected;
	pthread_mutex_lock(&groups->lock);
	int64_t quiet = clock_now() - group->last_joined;
	pthread_mutex_unlock(&groups->lock);
	return quiet >= (is_expecting ? QUIET_TIME_IF_EXPECTING : QUIET_TIME);
}

static struct error *lead(struct step_groups *groups, struct step_group *group, int cancel,
			  step_starter *start, void *context)
{
	struct error *err = NULL;
	while (!err && !is_complete(groups, group))
		err = carrier_pause(cancel, CHECK_INTERVAL);
	pthread_mutex_lock(&groups->lock);
	LL_DELETE(groups->open, group);
	pthread_mutex_unlock(&groups->lock);
	if (!err && group->count > 1)
		start(context, group->nodes, group->count);
	// The lock orders what `start` has written before the other threads' reading of it.
	pthread_mutex_lock(&groups->lock);
	eventfd_write(group->started, 1);
	pthread_mutex_unlock(&groups->lock);
	return err;
}

struct error *step_groups_join(struct step_groups *groups, const char *name, const char *node,
			       int cancel, step_starter *start, void *context, struct carrier **ret)
{
	size_t index = 0;
	struct step_group *group = enter(groups, name, node, &index);
	if (!group)
		return NULL;
	struct error *err;
	if (index == 0)
		err = lead(groups, group, cancel, start, context);
	else
		err = carrier_await(group->started, POLLIN, cancel, NEVER);
	if (!err) {
		pthread_mutex_lock(&groups->lock);
		*ret = take_ptr(group->nodes[index].carrier);
		err = take_ptr(group->nodes[index].error);
		pthread_mutex_unlock(&groups->lock);
	}
	leave(groups, group);
	return err;
}
