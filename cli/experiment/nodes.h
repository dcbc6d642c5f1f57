// The hosts that an experiment uses, and its requests to them.
#pragma once

#include "cli/experiment/budget.h"
#include "cli/experiment/links.h"
#include "cli/fleet/fanout.h"

struct experiment;

// One host's part in an experiment.
struct experiment_node {
	uint32_t id;
	char *name;
	struct host *host;	// NULL unless the host is connected for this experiment
	struct stream *stream;	// of the agent that was last connected, or NULL
	struct stream *streams; // of all its agents so far
	struct link link;
	struct job *job; // one of those that run on the host now, or NULL
	bool has_had_job;
	bool adopts;		      // its agent has been told to attach to a job's tasks
	struct offset clock_recorded; // the host's clock offset as last written to the file
	struct member *itself;	      // the member that stands for the host, or NULL
	struct member *by_pid;	      // the latest member with each pid
	struct strings sought;	      // the debug information that has been looked for already
	struct host_budget budget;
	UT_hash_handle hh;
};

struct node_table {
	struct experiment_node **items; // a node's id is its index plus 1
	size_t count;
	struct experiment_node *by_name;
};

// Adds a node that is not connected, and does not write it to the experiment's file.
struct experiment_node *nodes_add(struct node_table *nodes, const char *name);
// Call before the members are freed: the nodes' hash tables run through them.
void nodes_clear(struct node_table *nodes);
void nodes_record(struct experiment *experiment, const struct experiment_node *node,
		  const Wire__Hello *hello);
void nodes_record_unreached(struct experiment *experiment, const struct experiment_node *node,
			    const char *failure);
// Has a host that is up take part. Without a stream, its agent is taken to be a new one.
void nodes_take_connection(struct experiment *experiment, struct host *host, struct stream *stream);
// Writes down the clock offset of each host whose last record is old or was more exact.
void nodes_record_clocks(struct experiment *experiment);

struct experiment_node *experiment_find_node(const struct experiment *experiment, const char *name);
// Finds the node, or adds one that is not connected.
struct experiment_node *experiment_get_node(struct experiment *experiment, const char *name);
// Connects to the hosts, and gives each a node.
struct error *experiment_connect(struct experiment *experiment, const struct strings *hosts);
// Like experiment_connect, but while any host is up, those that are down are only a warning.
struct error *experiment_reach(struct experiment *experiment, const struct strings *hosts);
// Sends a request to every connected node. Each call's subject is its node.
struct fanout *experiment_broadcast(struct experiment *experiment, const Wire__Message *request);
