// An experiment's breakpoints.
#include "cli/experiment/breakpoints.h"

#include <signal.h>
#include <string.h>

#include "base/signals.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/workspace.h"
#include "cli/fleet/folded.h"
#include "cli/fleet/transport/carrier.h"

struct breakpoint *breakpoints_find(const struct experiment *experiment, uint32_t id)
{
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
		if ((*breakpoint)->id == id)
			return *breakpoint;
	return NULL;
}

void breakpoint_free(struct breakpoint *breakpoint)
{
	free(breakpoint->location);
	free(breakpoint->condition);
	free(breakpoint->watched);
	idset_clear(&breakpoint->processes);
	targets_clear(&breakpoint->targets);
	free(breakpoint);
}

void breakpoints_remove(struct experiment *experiment, struct breakpoint *breakpoint)
{
	size_t index = 0;
	while (experiment->breakpoints[index] != breakpoint)
		index++;
	array_remove(experiment->breakpoints, experiment->breakpoint_count, index);
	breakpoint_free(breakpoint);
	members_mark_changed(experiment);
}

static bool is_on_signals(const struct breakpoint *breakpoint)
{
	return breakpoint->signals || breakpoint->fatal_signals;
}

void breakpoints_add_to(const struct experiment *experiment, const struct member *member,
			Wire__Configure *wanted)
{
	array_each(each, experiment->breakpoints, experiment->breakpoint_count) {
		const struct breakpoint *breakpoint = *each;
		if (breakpoint->watched &&
		    !idset_contains(&breakpoint->processes, member->process.id))
			continue;
		// A launcher's signals, such as the one that ends it, are none of the
		// application's.
		if (is_on_signals(breakpoint) && member->is_launcher)
			continue;
		bool is_in_code = !is_on_signals(breakpoint) && !breakpoint->watched;
		cleanup_message Wire__Breakpoint *entry = NEW_BODY(
			Breakpoint, breakpoint, .id = breakpoint->id,
			.location = xstrdup(is_in_code ? breakpoint->location : ""),
			.signals = breakpoint->signals, .fatal_signals = breakpoint->fatal_signals,
			.is_watchpoint = breakpoint->watched != NULL,
			.condition = xstrdup(breakpoint->condition ?: ""));
		array_each(target, breakpoint->targets.items, breakpoint->targets.count)
			if (target_matches(target, member))
				array_push(entry->rules, entry->n_rules,
					   NEW_BODY(Rule, rule, .on = true,
						    .threads = selection_encode(&target->threads)));
		if (entry->n_rules)
			array_push(wanted->breakpoints, wanted->n_breakpoints, take_ptr(entry));
	}
}

static const Wire__Placement *find_placement(const Wire__Placed *placed, uint32_t id)
{
	if (!placed)
		return NULL;
	array_each(placement, placed->placements, placed->n_placements)
		if ((*placement)->breakpoint == id &&
		    (unsigned)(*placement)->kind <= WIRE__PLACEMENT__KIND__REFUSED)
			return *placement;
	return NULL;
}

struct standing breakpoint_standing(const struct experiment *experiment,
				    const struct breakpoint *breakpoint)
{
	struct standing standing = { 0 };
	bool is_watching = false;
	array_each(member, experiment->members.items, experiment->members.count) {
		const Wire__Placement *placement =
			find_placement((*member)->placed, breakpoint->id);
		if (placement) {
			standing.count[placement->kind]++;
			standing.missed += placement->missed;
			is_watching |= !placement->has_ended;
		}
	}
	if (is_on_signals(breakpoint))
		standing.kind = "signal";
	else if (breakpoint->watched && !is_watching)
		standing.kind = "ended";
	else if (standing.count[WIRE__PLACEMENT__KIND__SOFTWARE])
		standing.kind = "software";
	else if (standing.count[WIRE__PLACEMENT__KIND__JUMP])
		standing.kind = "jump";
	else if (standing.count[WIRE__PLACEMENT__KIND__HARDWARE])
		standing.kind = "hardware";
	else if (standing.count[WIRE__PLACEMENT__KIND__REFUSED])
		standing.kind = "refused";
	else
		standing.kind = "pending";
	return standing;
}

// Returns the warning about a placement that would outlive the tracer, or else NULL.
static char *describe_risk(const struct member *member, const Wire__Placement *placement)
{
	const struct host *host = member->node->host;
	const char *in_step = "";
	if (host && host->carrier->is_srun)
		in_step = "\n  The tracer runs in a Slurm step. Killing its srun, or sending that "
			  "step SIGKILL, leaves the trap in the code.";
	if (placement->kind == WIRE__PLACEMENT__KIND__SOFTWARE)
		return xasprintf("breakpoint #%u is a software breakpoint, as %s" SOFTWARE_RISK
				 "%s",
				 placement->breakpoint, placement->reason, in_step);
	if (placement->outlives_tracer)
		return xasprintf(
			"breakpoint #%u is in debug registers that ptrace has set, as %s\n  If "
			"expsh's tracer there is killed and a thread writes the variable before "
			"the guardian has cleared them, the process dies of SIGTRAP.\n  "
			"expCreate -v nopatch refuses such watchpoints.",
			placement->breakpoint, placement->reason);
	if (placement->patches_loader)
		return xasprintf("breakpoint #%u needs a software breakpoint in the dynamic "
				 "loader, to follow libraries" SOFTWARE_RISK "%s",
				 placement->breakpoint, in_step);
	return NULL;
}

// Fails if a process has refused the new breakpoint. Warns where it is pending or patches code.
static struct error *review_new(struct experiment *experiment, struct breakpoint *breakpoint)
{
	if (starts_with(breakpoint->location, "SIG") && signal_parse(breakpoint->location) &&
	    !strcmp(breakpoint_standing(experiment, breakpoint).kind, "pending"))
		return error_new(
			"%1$s is a signal, and a location is a place in the code\n  Write "
			"setBreak -v signal %1$s. To wait for a library's function of this "
			"name, write LIBRARY:%1$s.",
			breakpoint->location);
	if (!strcmp(breakpoint_standing(experiment, breakpoint).kind, "ended"))
		return error_new(
			"%s has gone with its frame already\n  Pause the application first.",
			breakpoint->watched);

	struct folded refusals = { 0 };
	struct folded risks = { 0 };
	struct folded pending = { 0 };
	cleanup_free char *waits = xasprintf("no code that is loaded has %s: breakpoint #%u is "
					     "pending until a library brings it",
					     breakpoint->location, breakpoint->id);
	array_each(member, experiment->members.items, experiment->members.count) {
		const Wire__Placement *placement =
			find_placement((*member)->placed, breakpoint->id);
		const char *host = (*member)->node->name;
		if (!placement || (*member)->state != MEMBER_ATTACHED)
			continue;
		cleanup_free char *risk = describe_risk(*member, placement);
		if (placement->kind == WIRE__PLACEMENT__KIND__REFUSED)
			folded_add(&refusals, host, placement->reason);
		if (placement->kind == WIRE__PLACEMENT__KIND__PENDING)
			folded_add(&pending, host, waits);
		if (risk)
			folded_add(&risks, host, risk);
		breakpoint->risk_told |= placement->kind == WIRE__PLACEMENT__KIND__SOFTWARE;
	}
	// A refusal removes the breakpoint, and the warnings about it no longer matter.
	cleanup_strings struct strings discarded = { 0 };
	struct strings *warnings = refusals.table ? &discarded : &experiment->fleet->warnings;
	folded_take(&pending, warnings);
	folded_take(&risks, warnings);
	return folded_error(&refusals);
}

struct error *breakpoints_set(struct experiment *experiment, const struct targets *targets,
			      struct breakpoint *breakpoint, struct breakpoint **ret)
{
	struct workspace *workspace = experiment->workspace;
	breakpoint->id = workspace->last_breakpoint + 1;
	breakpoint->targets = targets_copy(targets);
	if (!targets->count)
		array_push(breakpoint->targets.items, breakpoint->targets.count, { 0 });
	array_push(experiment->breakpoints, experiment->breakpoint_count, breakpoint);
	members_mark_changed(experiment);
	struct error *err = members_sync(experiment);
	if (!err)
		err = review_new(experiment, breakpoint);
	// Recorded hits refer to the breakpoint's number, even if setting it then fails.
	if (!err || breakpoint->hits) {
		workspace->last_breakpoint++;
		record_breakpoint(experiment->store, breakpoint->id, breakpoint->location,
				  breakpoint->condition);
	}
	if (err) {
		breakpoints_remove(experiment, breakpoint);
		members_undo(experiment, &(struct members){ 0 }, &(struct members){ 0 });
		return err;
	}
	breakpoint->is_set = true;
	*ret = breakpoint;
	return NULL;
}

static void announce(struct experiment *experiment, const struct member *member,
		     const Wire__Placement *now, const Wire__Placement *before)
{
	struct breakpoint *breakpoint = breakpoints_find(experiment, now->breakpoint);
	if (!breakpoint || !breakpoint->is_set)
		return;
	const char *host = member->node->name;
	if (now->kind == WIRE__PLACEMENT__KIND__SOFTWARE && !breakpoint->risk_told) {
		cleanup_free char *risk = describe_risk(member, now);
		fleet_warn_now(experiment->fleet, "%s: %s", host, risk);
		breakpoint->risk_told = true;
	}
	if (now->kind == WIRE__PLACEMENT__KIND__REFUSED && (!before || before->kind != now->kind)) {
		cleanup_free char *text =
			xasprintf(": breakpoint #%u is not set in pid %d: %s", breakpoint->id,
				  member->process.pid, now->reason);
		fleet_warn_of(experiment->fleet, host, text);
	}
	if (now->has_ended && (!before || !before->has_ended)) {
		cleanup_free char *text = xasprintf("%s: breakpoint #%u has ended in pid %d, as "
						    "the frame, the thread or the program "
						    "that had %s is gone",
						    host, breakpoint->id, member->process.pid,
						    breakpoint->watched ?: "it");
		fleet_warning_event(experiment->fleet,
				    json_pack("{ss sI so si}", "event", "watchpoint_ended", "id",
					      (json_int_t)breakpoint->id, "host",
					      text_to_json(host), "pid", member->process.pid),
				    text);
	}
	uint64_t missed = now->missed - (before ? before->missed : 0);
	if (missed) {
		cleanup_free char *detail =
			xasprintf("breakpoint #%u was passed %ju time%s without a stop",
				  breakpoint->id, (uintmax_t)missed, plural(missed));
		experiment_note(experiment, "missed", member, detail);
		cleanup_free char *text = xasprintf(
			": pid %d: %s: a thread blocked its signal, or SIGCONT discarded it",
			member->process.pid, detail);
		fleet_warn_of(experiment->fleet, host, text);
	}
}

void breakpoints_on_placed(struct experiment *experiment, struct member *member,
			   Wire__Placed *placed)
{
	array_each(placement, placed->placements, placed->n_placements)
		announce(experiment, member, *placement,
			 find_placement(member->placed, (*placement)->breakpoint));
	message_free(member->placed);
	member->placed = placed;
}
