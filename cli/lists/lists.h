// The lists of `list -v KEY`. Each fills the invocation's table.
#pragma once

#include "cli/shell/shell.h"

// What is on the hosts.
struct error *list_pids(struct invocation *call);
struct error *list_objects(struct invocation *call);
struct error *list_sources(struct invocation *call);
struct error *list_functions(struct invocation *call);

// What is in one experiment.
struct error *list_hosts(struct invocation *call, struct experiment *experiment);
struct error *list_threads(struct invocation *call, struct experiment *experiment);
struct error *list_ranks(struct invocation *call, struct experiment *experiment);
struct error *list_breaks(struct invocation *call, struct experiment *experiment);
struct error *list_events(struct invocation *call, struct experiment *experiment);
struct error *list_probes(struct invocation *call, struct experiment *experiment);
struct error *list_lanes(struct invocation *call, struct experiment *experiment);
struct error *list_styles(struct invocation *call, struct experiment *experiment);
// Adds state, hits, cost and cost_percent to a row.
struct error *list_describe_probe(struct experiment *experiment, const struct collector *probe,
				  json_t *row);

// What collectors offer: the experiment's, or with none, those that there are.
struct error *list_types(struct invocation *call);
struct error *list_params(struct invocation *call);
struct error *list_metrics(struct invocation *call);
struct error *list_fields(struct invocation *call);
struct error *list_views(struct invocation *call);
