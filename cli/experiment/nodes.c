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

static void take_connection(struct experiment *experiment, struct host *host)
{
	struct experiment_node *node = experiment_find_node(experiment, host->name);
	if (!node)
		node = nodes_add(&experiment->nodes, host->name);
	if (node->host)
		return;
	node->host = host;
	// Each connection has a new agent, which numbers everything afresh.
	node->texts = node->labels = node->frames = node->threads = node->metrics = 0;
	strings_clear(&node->sought);
	node->feed = storage_add_feed(&experiment->storage, node->id);
	record_host(experiment->store, node->id,
		    &(struct host_facts){ host->name, host->hello->hostname, host->hello->kernel,
					  host->hello->cpus });
	note_clock(experiment, node);
	backpressure_tell_host(experiment, host);
}

static void take_connections(struct experiment *experiment, const struct strings *hosts)
{
	array_each(name, hosts->items, hosts->count) {
		struct host *host = fleet_find_host(experiment->fleet, *name);
		if (host->state == HOST_UP)
			take_connection(experiment, host);
	}
}

struct error *experiment_connect(struct experiment *experiment, const struct strings *hosts)
{
	struct error *err = fleet_connect(experiment->fleet, hosts);
	take_connections(experiment, hosts);
	return err;
}

struct error *experiment_reach(struct experiment *experiment, const struct strings *hosts)
{
	TRY(fleet_reach(experiment->fleet, hosts));
	take_connections(experiment, hosts);
	array_each(name, hosts->items, hosts->count) {
		const struct host *host = fleet_find_host(experiment->fleet, *name);
		if (host->state == HOST_UP || experiment_find_node(experiment, *name))
			continue;
		const struct experiment_node *node = experiment_get_node(experiment, *name);
		struct event event = { .time = experiment_now(experiment),
				       .kind = "unreached",
				       .detail = host->failure,
				       .host = node->id };
		record_event(experiment->store, &event);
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
