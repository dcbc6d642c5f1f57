// The hosts that an experiment uses.
#include "cli/experiment/nodes.h"

#include "cli/experiment/experiment.h"

#define CLOCK_INTERVAL (10 * SECOND)

struct experiment_node *nodes_add(struct node_table *nodes, const char *name)
{
	struct experiment_node *node =
		NEW(struct experiment_node, .id = nodes->count + 1, .name = xstrdup(name));
	array_push(nodes->items, nodes->count, node);
	HASH_ADD_STR(nodes->by_name, name, node);
	return node;
}

void nodes_clear(struct node_table *nodes)
{
	HASH_CLEAR(hh, nodes->by_name);
	array_each(node, nodes->items, nodes->count) {
		HASH_CLEAR(hh, (*node)->by_pid);
		free((*node)->name);
		strings_clear(&(*node)->sought);
		free(*node);
	}
	free(nodes->items);
}

static void note_clock(struct experiment *experiment, struct experiment_node *node)
{
	const struct host *host = node->host;
	node->clock_recorded = host->offset;
	record_clock(experiment->store, node->id, host->offset.time - experiment->settings.origin,
		     host->offset.value + experiment->settings.origin, host->offset.worst);
}

void nodes_record_clocks(struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		const struct host *host = (*node)->host;
		const struct offset *recorded = &(*node)->clock_recorded;
		if (host && (host->offset.time > recorded->time + CLOCK_INTERVAL ||
			     host->offset.worst > recorded->worst))
			note_clock(experiment, *node);
	}
}

struct experiment_node *experiment_find_node(const struct experiment *experiment, const char *name)
{
	struct experiment_node *node;
	HASH_FIND_STR(experiment->nodes.by_name, name, node);
	return node;
}

struct experiment_node *experiment_get_node(struct experiment *experiment, const char *name)
{
	struct experiment_node *node = experiment_find_node(experiment, name);
	if (!node) {
		node = nodes_add(&experiment->nodes, name);
		record_host(experiment->store, node->id, &(struct host_facts){ name, name, "", 0 });
	}
	return node;
}

void nodes_record(struct experiment *experiment, const struct experiment_node *node,
		  const Wire__Hello *hello)
{
	record_host(
		experiment->store, node->id,
		&(struct host_facts){ node->name, hello->hostname, hello->kernel, hello->cpus });
}

void nodes_record_unreached(struct experiment *experiment, const struct experiment_node *node,
			    const char *failure)
{
	record_event(experiment->store, &(struct event){ .time = experiment_now(experiment),
							 .kind = "unreached",
							 .detail = failure,
							 .host = node->id });
}

void nodes_take_connection(struct experiment *experiment, struct host *host, struct stream *stream)
{
	struct experiment_node *node = experiment_get_node(experiment, host->name);
	if (!stream)
		nodes_record(experiment, node, host->hello);
	node->host = host;
	node->stream = stream ?: streams_add(experiment, node, host->hello->boot_id);
	strings_clear(&node->sought);
	note_clock(experiment, node);
	backpressure_tell_host(experiment, host);
}

// Under unattended collection, a host takes part once its spool has been read.
static struct error *take_connections(struct experiment *experiment, const struct strings *hosts)
{
	bool is_unattended = experiment->unattended.record.key;
	array_each(name, hosts->items, hosts->count) {
		struct host *host = fleet_find_host(experiment->fleet, *name);
		if (host->state != HOST_UP)
			continue;
		struct experiment_node *node = experiment_get_node(experiment, *name);
		if (node->host)
			continue;
		if (is_unattended)
			links_ask(node);
		else
			nodes_take_connection(experiment, host, NULL);
	}
	return is_unattended ? links_settle(experiment) : NULL;
}

struct error *experiment_connect(struct experiment *experiment, const struct strings *hosts)
{
	struct error *err = fleet_connect(experiment->fleet, hosts);
	return error_first(err, take_connections(experiment, hosts));
}

struct error *experiment_reach(struct experiment *experiment, const struct strings *hosts)
{
	TRY(fleet_reach(experiment->fleet, hosts));
	TRY(take_connections(experiment, hosts));
	array_each(name, hosts->items, hosts->count) {
		const struct host *host = fleet_find_host(experiment->fleet, *name);
		const struct experiment_node *known = experiment_find_node(experiment, *name);
		bool is_new = !known || (known->job && !known->streams);
		if (host->state != HOST_UP && is_new)
			nodes_record_unreached(experiment, experiment_get_node(experiment, *name),
					       host->failure);
	}
	return NULL;
}

struct fanout *experiment_broadcast(struct experiment *experiment, const Wire__Message *request)
{
	struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	Wire__Message addressed = *request;
	addressed.experiment = experiment->wire_id;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->host)
			fanout_send(fanout, (*node)->host, &addressed, *node);
	return fanout;
}
