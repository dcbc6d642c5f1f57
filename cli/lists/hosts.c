// The lists that ask the hosts: processes, and the code in them.
#include <fnmatch.h>

#include "cli/experiment/join.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/symbols.h"
#include "cli/lists/lists.h"

static struct error *list_members(struct invocation *call)
{
	static const char *const states[] = {
		[MEMBER_ATTACHED] = "running",
		[MEMBER_RELEASED] = "released",
		[MEMBER_LOST] = "lost",
		[MEMBER_ENDED] = "ended",
	};
	table_add_columns(&call->table, "host #pid state command");
	array_each(experiment, call->experiments, call->experiment_count) {
		array_each(each, (*experiment)->members.items, (*experiment)->members.count) {
			const struct member *member = *each;
			bool is_paused = member->state == MEMBER_ATTACHED &&
					 runstate_holder(&call->shell->workspace, member);
			if (member->state == MEMBER_ENDED && !member->has_run)
				continue; // replaced by expSetArgs
			if (!member_is_application(member))
				continue;
			table_add_row(&call->table,
				      json_pack("{so si ss so so}", "host",
						text_to_json(member->node->name), "pid",
						member->process.pid, "state",
						is_paused ? "paused" : states[member->state],
						"name", text_to_json(member->process.name),
						"command", text_to_json(member->process.command)));
		}
	}
	return NULL;
}

static void add_found(struct invocation *call, const struct call *answer)
{
	const struct target *target = answer->subject;
	array_each(each, answer->reply->processes, answer->reply->n_processes) {
		const Wire__Process *process = *each;
		if (target->ranks.count && !idset_contains(&target->ranks, process->rank))
			continue;
		table_add_row(
			&call->table,
			json_pack("{so si so si so so so}", "host",
				  text_to_json(answer->host->name), "pid", process->pid, "user",
				  text_to_json(process->user), "threads", (int)process->threads,
				  "name", text_to_json(process->name), "command",
				  text_to_json(process->command), "rank",
				  process->rank < 0 ? json_null() : json_integer(process->rank)));
	}
}

struct error *list_pids(struct invocation *call)
{
	struct fleet *fleet = &call->shell->fleet;
	struct targets *targets = &call->targets;
	const char *name = call_f_or_operand(call);
	if (!targets->count && !name && call->experiment_count)
		return list_members(call);
	if (!targets->count)
		array_push(targets->items, targets->count, { 0 });
	TRY(targets_resolve_jobs(fleet, targets));
	cleanup_fanout struct fanout *fanout = fanout_new(fleet);
	fanout->bears_losses = true;
	array_each(target, targets->items, targets->count) {
		cleanup_strings struct strings hosts = { 0 };
		if (name)
			strings_add(&target->names, name);
		join_hosts_of(call->experiment, target, &hosts);
		TRY(fleet_reach(fleet, &hosts));
		array_each(host, hosts.items, hosts.count)
			join_send_find(fanout, fleet_find_host(fleet, *host), target, target);
	}
	TRY(fanout_wait(fanout, "finding processes"));
	table_add_columns(&call->table, "host #pid user #threads command");
	array_each(answer, fanout->calls, fanout->count)
		if ((*answer)->reply)
			add_found(call, *answer);
	if (!call->table.rows && target_names_processes(targets->items))
		return target_check(targets->items, &(struct picks){ 0 }, "");
	return NULL;
}

static void add_name(struct strings *names, const char *name, const char *object)
{
	strings_addf(names, "%s/%s", path_base(object), name);
}

// Lists names from the attached processes; or if none is attached, those in the collected data.
static struct error *list_code(struct invocation *call, const char *key, Wire__Symbols__Kind kind,
			       catalog_function *sampled)
{
	struct experiment *experiment = call->experiment;
	const char *pattern = call_f_or_operand(call) ?: "*";
	if (!experiment)
		return error_new("there is no experiment");
	cleanup_picks struct picks picks = { 0 };
	cleanup_fanout struct fanout *fanout = NULL;
	cleanup_listing struct listing stored = { 0 };
	cleanup_strings struct strings names = { 0 };
	TRY(targets_pick(experiment, &call->targets, false, &picks));
	TRY(ask_symbols(experiment, &picks, kind, pattern, &fanout));
	array_each(answer, fanout->calls, fanout->count)
		if ((*answer)->reply)
			array_each(symbol, (*answer)->reply->symbols, (*answer)->reply->n_symbols)
				add_name(&names, (*symbol)->name, (*symbol)->object);
	if (!fanout->count) {
		TRY(experiment_commit(experiment));
		TRY(experiment_list(experiment, sampled, &stored));
	}
	array_each(item, stored.items, stored.count)
		if (!fnmatch(pattern, item->text[0], 0) ||
		    !fnmatch(pattern, path_base(item->text[0]), 0))
			add_name(&names, item->text[0], item->text[1]);
	strings_sort_unique(&names);
	cleanup_free char *columns = xasprintf("object %s", key);
	table_add_columns(&call->table, columns);
	array_each(name, names.items, names.count) {
		char *rest = *name;
		const char *object = strsep(&rest, "/");
		table_add_row(&call->table, json_pack("{so so}", key, text_to_json(rest), "object",
						      text_to_json(object)));
	}
	return NULL;
}

struct error *list_objects(struct invocation *call)
{
	return list_code(call, "path", WIRE__SYMBOLS__KIND__OBJECTS, catalog_objects);
}

struct error *list_sources(struct invocation *call)
{
	return list_code(call, "file", WIRE__SYMBOLS__KIND__SOURCES, catalog_sources);
}

struct error *list_functions(struct invocation *call)
{
	return list_code(call, "function", WIRE__SYMBOLS__KIND__FUNCTIONS, catalog_functions);
}
