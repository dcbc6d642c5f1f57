// The lists of what is in an experiment.
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/runstate.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/transport/carrier.h"
#include "cli/lists/lists.h"

static json_t *number_or_null(int64_t number)
{
	return number < 0 ? json_null() : json_integer(number);
}

static const char *connection_state(const struct experiment *experiment,
				    const struct experiment_node *node)
{
	if (node->host)
		return "connected";
	if (fleet_find_host(experiment->fleet, node->name) && !experiment->storage.restored)
		return "lost";
	return "not connected";
}

struct error *list_hosts(struct invocation *call, struct experiment *experiment)
{
	cleanup_listing struct listing hosts = { 0 };
	TRY(experiment_list(experiment, catalog_hosts, &hosts));
	for (size_t i = 0; i < MIN(hosts.count, experiment->nodes.count); i++) {
		const struct experiment_node *node = experiment->nodes.items[i];
		const struct listed *facts = &hosts.items[i];
		const struct host *host = node->host;
		const char *transport = host ? host->carrier->via : NULL;
		int64_t clock_error = MAX(host ? host->offset.worst : 0, facts->number[2]);
		json_t *row = json_pack("{so ss ss? so so sI sf}", "host", text_to_json(node->name),
					"state", connection_state(experiment, node), "transport",
					transport, "hostname", text_to_json(facts->text[0]),
					"kernel", text_to_json(facts->text[1]), "cpus",
					(json_int_t)facts->number[1], "clock_error",
					(double)clock_error / SECOND);
		table_add_row(&call->table, row);
	}
	return NULL;
}

struct error *list_ranks(struct invocation *call, struct experiment *experiment)
{
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, false, &picks));
	array_each(pick, picks.items, picks.count) {
		const struct process *process = &pick->member->process;
		if (process->rank >= 0)
			table_add_row(&call->table,
				      json_pack("{si so si so}", "rank", process->rank, "host",
						text_to_json(pick->member->node->name), "pid",
						process->pid, "command",
						text_to_json(process->command)));
	}
	return NULL;
}

static json_t *describe_targets(const struct targets *targets)
{
	cleanup_buffer struct buffer text = { 0 };
	array_each(target, targets->items, targets->count) {
		cleanup_free char *hosts = hostlist_format(&target->hosts);
		cleanup_free char *pids = target_pids(target);
		cleanup_free char *threads = selection_format(&target->threads);
		buffer_join(&text, "; ", threads);
		if (*pids)
			buffer_printf(&text, " of pid %s", pids);
		if (*hosts)
			buffer_printf(&text, " on %s", hosts);
		if (target->names.count || target->ranks.count)
			buffer_printf(&text, " (some processes)");
	}
	return text_to_json(buffer_text(&text));
}

struct error *list_breaks(struct invocation *call, struct experiment *experiment)
{
	array_each(each, experiment->breakpoints, experiment->breakpoint_count) {
		const struct breakpoint *breakpoint = *each;
		struct standing standing = breakpoint_standing(experiment, breakpoint);
		table_add_row(&call->table,
			      json_pack("{sI so ss sI sI so so}", "id", (json_int_t)breakpoint->id,
					"location", text_to_json(breakpoint->location), "kind",
					standing.kind, "hits", (json_int_t)breakpoint->hits,
					"missed", (json_int_t)standing.missed, "threads",
					describe_targets(&breakpoint->targets), "condition",
					text_to_json(breakpoint->condition)));
	}
	cleanup_listing struct listing stored = { 0 };
	if (experiment->storage.restored)
		TRY(experiment_list(experiment, catalog_breakpoints, &stored));
	array_each(item, stored.items, stored.count)
		table_add_row(&call->table,
			      json_pack("{sI so ss sI so}", "id", (json_int_t)item->number[0],
					"location", text_to_json(item->text[0]), "kind", "not set",
					"hits", (json_int_t)item->number[1], "condition",
					text_to_json(*item->text[1] ? item->text[1] : NULL)));
	return NULL;
}

struct error *list_events(struct invocation *call, struct experiment *experiment)
{
	cleanup_listing struct listing events = { 0 };
	TRY(experiment_list(experiment, catalog_events, &events));
	array_each(event, events.items, events.count) {
		int64_t host_id = event->number[1];
		int64_t process_id = event->number[2];
		const char *host = NULL;
		if (host_id > 0 && (uint64_t)host_id <= experiment->nodes.count)
			host = experiment->nodes.items[host_id - 1]->name;
		int32_t pid = -1;
		if (process_id > 0 && (uint64_t)process_id <= experiment->members.count)
			pid = experiment->members.items[process_id - 1]->process.pid;
		json_t *row = json_pack(
			"{sf so so so so so so}", "time", (double)event->number[0] / SECOND, "kind",
			text_to_json(event->text[0]), "host", text_to_json(host), "pid",
			number_or_null(pid), "thread", number_or_null(event->number[3]),
			"breakpoint", number_or_null(event->number[4]), "detail",
			text_to_json(event->text[1]));
		table_add_row(&call->table, row);
	}
	return NULL;
}
