// doctor: what works on each host, by which mechanism, and the remedy for what does not.
#include "cli/actions/sudo_param.h"
#include "cli/experiment/join.h"
#include "cli/fleet/folded.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/transport/carrier.h"
#include "cli/shell/shell.h"
#include "cli/views/tables/units.h"

static const char *state_of(const Wire__Check *check)
{
	if (!*check->mechanism)
		return "no";
	return *check->cause ? "limited" : "ok";
}

static void add_row(struct invocation *call, const struct host *host, const Wire__Check *check)
{
	table_add_row(&call->table,
		      json_pack("{so so ss so so so}", "host", text_to_json(host->name), "check",
				text_to_json(check->name), "state", state_of(check), "mechanism",
				text_to_json(check->mechanism), "cause", text_to_json(check->cause),
				"remedy", text_to_json(check->remedy)));
}

static void add_failure(struct invocation *call, const struct host *host, struct folded *reports)
{
	cleanup_free char *cause = xstrdup(host->failure ?: "it did not answer");
	char *remedy = strstr(cause, "\n  ");
	if (remedy)
		*remedy = '\0';
	const Wire__Check *check =
		BODY(Check, check, .name = "connection", .mechanism = "", .cause = cause,
		     .remedy = remedy ? remedy + strlen("\n  ")
				      : "See that ssh HOST, or the launcher, gives a shell there.");
	cleanup_free char *report = xasprintf("%s\n  %s\n", check->cause, check->remedy);
	add_row(call, host, check);
	folded_add(reports, host->name, report);
}

static void add_leftover(struct invocation *call, const struct host *host,
			 const Wire__Leftover *leftover, struct buffer *report)
{
	cleanup_free char *size = units_format(COLUMN_BYTES, (double)leftover->size);
	cleanup_free char *cause = xasprintf("%s of unattended data", size);
	const char *state = "left";
	const char *remedy = "expEnable in its experiment fetches it. doctor -v clear deletes it.";
	if (leftover->is_cleared) {
		state = "cleared";
		remedy = "";
	} else if (leftover->has_agent) {
		state = "in use";
		remedy = "expDetach in its experiment fetches it, and ends its agent. doctor -v "
			 "clear,force deletes it, and the agent then ends.";
	}
	table_add_row(&call->table,
		      json_pack("{so ss ss so ss ss}", "host", text_to_json(host->name), "check",
				"spool", "state", state, "mechanism", text_to_json(leftover->path),
				"cause", cause, "remedy", remedy));
	buffer_printf(report, "  %-14s %-8s %s; %s\n", "spool", state, leftover->path, cause);
	if (*remedy)
		buffer_printf(report, "    %s\n", remedy);
}

// Several checks may share a remedy, which is then given once.
static void add_checks(struct invocation *call, const struct call *answer, struct folded *reports)
{
	const struct host *host = answer->host;
	cleanup_buffer struct buffer report = { 0 };
	cleanup_strings struct strings remedies = { 0 };
	add_row(call, host,
		BODY(Check, check, .name = "connection", .mechanism = (char *)host->carrier->via,
		     .cause = "", .remedy = ""));
	buffer_printf(&report, "reached by %s as %s; Linux %s\n", host->carrier->via,
		      host->hello->user, host->hello->kernel);
	array_each(each, answer->reply->checks, answer->reply->n_checks) {
		const Wire__Check *check = *each;
		add_row(call, host, check);
		buffer_printf(&report, "  %-14s %-8s %s%s%s", check->name, state_of(check),
			      check->mechanism, *check->mechanism && *check->cause ? "; " : "",
			      check->cause);
		if (*check->remedy && !strings_contain(&remedies, check->remedy))
			strings_add(&remedies, check->remedy);
		for (size_t i = 0; i < remedies.count; i++)
			if (!strcmp(remedies.items[i], check->remedy))
				buffer_printf(&report, " [%zu]", i + 1);
		buffer_printf(&report, "\n");
	}
	for (size_t i = 0; i < remedies.count; i++)
		buffer_printf(&report, "  [%zu] %s\n", i + 1, remedies.items[i]);
	array_each(leftover, answer->reply->leftovers, answer->reply->n_leftovers)
		add_leftover(call, host, *leftover, &report);
	folded_add(reports, host->name, buffer_text(&report));
}

static struct error *choose_hosts(struct invocation *call, struct strings *ret)
{
	struct targets *targets = &call->targets;
	if (!targets->count)
		array_push(targets->items, targets->count, { 0 });
	TRY(targets_resolve_jobs(&call->shell->fleet, targets));
	array_each(target, targets->items, targets->count)
		join_hosts_of(call->experiment, target, ret);
	hostlist_drop_repeats(ret);
	return NULL;
}

static struct error *examine(struct invocation *call)
{
	if (call->params.count)
		return error_at(error_new("doctor's only parameter is sudo"),
				call->params.items[0].offset);
	struct fleet *fleet = &call->shell->fleet;
	cleanup_strings struct strings names = { 0 };
	cleanup_strings struct strings texts = { 0 };
	TRY(choose_hosts(call, &names));
	error_free(fleet_connect(fleet, &names)); // each host keeps its failure
	cleanup_fanout struct fanout *fanout = fanout_new(fleet);
	fanout->bears_losses = true;
	Wire__Checkup *checkup = BODY(Checkup, checkup, .clears_spools = call_has(call, "clear"),
				      .even_if_in_use = call_has(call, "force"));
	array_each(name, names.items, names.count) {
		struct host *host = fleet_find_host(fleet, *name);
		host_send_worker(host);
		fanout_send(fanout, host, MESSAGE(CHECKUP, checkup, checkup), NULL);
	}
	TRY(fanout_wait(fanout, "trying the mechanisms"));

	struct folded reports = { 0 };
	array_each(answer, fanout->calls, fanout->count) {
		if ((*answer)->reply && (*answer)->host->state == HOST_UP)
			add_checks(call, *answer, &reports);
		else
			add_failure(call, (*answer)->host, &reports);
	}
	folded_take(&reports, &texts);
	cleanup_free char *all = strings_join(&texts, "\n");
	call->table.picture = text_for_terminal(all, true);
	call->table.pages = true;
	return NULL;
}

static struct error *run(struct invocation *call)
{
	return sudo_param_around(call, examine);
}

const struct command cmd_doctor = {
	.name = "doctor",
	.position = 380,
	.usage = "[-h HOSTS] [-j JOB] [-v clear[,force]] [sudo=1]",
	.summary = "say what works on each host, and how to mend what does not",
	.details = "Each mechanism is tried on the agent itself, so no application is touched. "
		   "Hosts with equal results are shown together. As expsh doctor, it exits with 1 "
		   "if a host cannot be reached. It also shows the spools of unattended "
		   "collection. -v clear deletes those that no agent uses, and with force all.",
	.example = "doctor -h host[1-2]",
	.takes = TAKES_ANY_EXPERIMENT | TAKES_TARGETS | TAKES_PARAMS,
	.modifiers = (const char *const[]){ "clear", "force", NULL },
	.run = run,
};
