// Targets, and the members of an experiment that they mean.
#include "cli/experiment/target.h"

#include <fnmatch.h>

#include "cli/fleet/folded.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/slurm.h"
#include "db/query/catalog.h"
#include "protocol/launchers.h"

static void add_all(struct strings *to, const struct strings *from)
{
	array_each(item, from->items, from->count)
		strings_add(to, *item);
}

struct targets targets_copy(const struct targets *targets)
{
	struct targets copies = { 0 };
	array_each(target, targets->items, targets->count) {
		struct target *copy = array_push(copies.items, copies.count, { 0 });
		add_all(&copy->hosts, &target->hosts);
		add_all(&copy->pids, &target->pids);
		add_all(&copy->names, &target->names);
		add_all(&copy->jobs, &target->jobs);
		add_all(&copy->threads.names, &target->threads.names);
		idset_add_all(&copy->ranks, &target->ranks);
		idset_add_all(&copy->threads.numbers, &target->threads.numbers);
		idset_add_all(&copy->threads.tids, &target->threads.tids);
	}
	return copies;
}

void targets_clear(struct targets *targets)
{
	array_each(target, targets->items, targets->count) {
		strings_clear(&target->hosts);
		strings_clear(&target->pids);
		strings_clear(&target->names);
		strings_clear(&target->jobs);
		free(target->rules);
		strings_clear(&target->program);
		idset_clear(&target->ranks);
		selection_clear(&target->threads);
	}
	free(targets->items);
	*targets = (struct targets){ 0 };
}

void target_set_places(struct target *target, struct slurm_places *places)
{
	if (places->ids.count) {
		strings_clear(&target->jobs);
		add_all(&target->jobs, &places->ids);
	}
	bool is_pending = target->rule_count && !places->nodes.count;
	if (is_pending || strings_contain(&target->hosts, "*"))
		strings_clear(&target->hosts);
	if (!target->hosts.count) {
		hostlist_drop_repeats(&places->nodes);
		add_all(&target->hosts, &places->nodes);
	}
}

struct error *targets_resolve_jobs(struct fleet *fleet, struct targets *targets)
{
	array_each(target, targets->items, targets->count) {
		cleanup_places struct slurm_places places = { 0 };
		array_each(typed, target->jobs.items, target->jobs.count)
			TRY(slurm_find_job(fleet, *typed, &places));
		if (target->jobs.count)
			target_set_places(target, &places);
	}
	return NULL;
}

bool target_names_processes(const struct target *target)
{
	return target->pids.count || target->names.count || target->ranks.count ||
	       target->jobs.count;
}

char *target_pids(const struct target *target)
{
	return strings_join(&target->pids, ",");
}

static bool pid_matches(const char *item, const struct member *member)
{
	cleanup_idset struct idset pids = { 0 };
	error_free(idset_parse(&pids, item));
	return idset_contains(&pids, member->process.pid);
}

static bool name_matches(const char *glob, const struct member *member)
{
	const struct process *process = &member->process;
	cleanup_free char *program = xstrndup(process->command, strcspn(process->command, " "));
	return strings_contain(&member->found_as, glob) || !strcmp(glob, process->name) ||
	       !fnmatch(glob, process->name, 0) ||
	       !fnmatch(glob, strchr(glob, '/') ? program : path_base(program), 0);
}

static bool host_matches(const char *name, const struct member *member)
{
	return !strcmp(name, "*") || !strcmp(name, member->node->name);
}

static bool job_matches(const char *job, const struct member *member)
{
	cleanup_free char *without_login = xstrndup(job, strcspn(job, "@"));
	return launcher_job_is_among(without_login, member->process.job);
}

typedef bool matcher(const char *item, const struct member *member);

static bool any_matches(const struct strings *items, matcher *matches, const struct member *member)
{
	array_each(item, items->items, items->count)
		if (matches(*item, member))
			return true;
	return !items->count;
}

bool target_matches(const struct target *target, const struct member *member)
{
	return member_is_application(member) && any_matches(&target->jobs, job_matches, member) &&
	       any_matches(&target->hosts, host_matches, member) &&
	       any_matches(&target->pids, pid_matches, member) &&
	       any_matches(&target->names, name_matches, member) &&
	       (!target->ranks.count || idset_contains(&target->ranks, member->process.rank));
}

static bool is_picked(const struct target *target, const struct picks *picks, matcher *matches,
		      const char *item)
{
	array_each(pick, picks->items, picks->count)
		if (pick->target == target && matches(item, pick->member))
			return true;
	return false;
}

// Returns a text like "no process named 'a' of rank 3", followed by `absence`.
static char *describe_absence(const struct target *target, const char *absence)
{
	cleanup_free char *pids = target_pids(target);
	cleanup_free char *names = strings_join(&target->names, "' or '");
	cleanup_free char *ranks = idset_format(&target->ranks);
	cleanup_free char *jobs = strings_join(&target->jobs, ",");
	struct buffer text = { 0 };
	buffer_printf(&text, "no process");
	if (*pids)
		buffer_printf(&text, " %s", pids);
	if (*names)
		buffer_printf(&text, " named '%s'", names);
	if (*ranks)
		buffer_printf(&text, " of rank %s", ranks);
	if (*jobs)
		buffer_printf(&text, " in job %s", jobs);
	buffer_printf(&text, "%s", absence);
	return buffer_take(&text);
}

struct error *target_check(const struct target *target, const struct picks *picks,
			   const char *absence)
{
	struct folded faults = { 0 };
	cleanup_free char *fault = describe_absence(target, absence);
	cleanup_json json_t *picked = json_object(); // used as a set of hosts' names
	array_each(pick, picks->items, picks->count)
		if (pick->target == target) {
			json_object_set_nocheck(picked, pick->member->node->name, json_true());
			json_object_set(picked, "*", json_true());
		}
	// A job or a set of ranks need not be on each of its hosts.
	bool is_spread = target->jobs.count || target->ranks.count;
	if (!is_spread)
		array_each(host, target->hosts.items, target->hosts.count)
			if (!json_object_get(picked, *host))
				folded_add(&faults, *host, fault);
	TRY(folded_error(&faults));
	cleanup_free char *hosts = hostlist_format(&target->hosts);
	const char *colon = *hosts ? ": " : "";
	array_each(pid, target->pids.items, target->pids.count)
		if (!is_picked(target, picks, pid_matches, *pid))
			return error_new("%s%sno process %s%s", hosts, colon, *pid, absence);
	array_each(name, target->names.items, target->names.count)
		if (!is_picked(target, picks, name_matches, *name))
			return error_new("%s%sno process named '%s'%s", hosts, colon, *name,
					 absence);
	if (is_spread && !json_object_size(picked))
		return error_new("%s%s%s", hosts, colon, fault);
	return NULL;
}

// Picks the members that stand for the target's hosts. If the target names processes, those are the
// hosts of its picks, which begin at the index `first`.
static void pick_hosts(const struct experiment *experiment, const struct target *target,
		       size_t first, struct picks *picks)
{
	cleanup_idset struct idset with_picks = { 0 };
	for (size_t i = first; i < picks->count; i++)
		idset_add(&with_picks, picks->items[i].member->node->id,
			  picks->items[i].member->node->id);
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		struct member *itself = (*node)->itself;
		if (!itself)
			continue;
		bool is_meant = target_names_processes(target)
					? idset_contains(&with_picks, (*node)->id)
					: any_matches(&target->hosts, host_matches, itself);
		if (is_meant)
			array_push(picks->items, picks->count, { itself, target });
	}
}

static struct error *choose(const struct experiment *experiment, const struct targets *targets,
			    bool attached_only, bool with_hosts, struct picks *ret)
{
	static const struct target everything;
	cleanup_free char *absence = xasprintf(
		" %s experiment %u", attached_only ? "is attached in" : "in", experiment->id);
	for (size_t i = 0; i < MAX(targets->count, 1); i++) {
		const struct target *target = targets->count ? &targets->items[i] : &everything;
		size_t first = ret->count;
		array_each(member, experiment->members.items, experiment->members.count)
			if ((!attached_only || (*member)->state == MEMBER_ATTACHED) &&
			    target_matches(target, *member))
				array_push(ret->items, ret->count, { *member, target });
		if (with_hosts && !target_names_processes(target))
			pick_hosts(experiment, target, first, ret);
		TRY(target_check(target, ret, absence));
		if (with_hosts && target_names_processes(target))
			pick_hosts(experiment, target, first, ret);
	}
	return NULL;
}

struct error *targets_pick(const struct experiment *experiment, const struct targets *targets,
			   bool attached_only, struct picks *ret)
{
	return choose(experiment, targets, attached_only, false, ret);
}

struct error *targets_pick_with_hosts(const struct experiment *experiment,
				      const struct targets *targets, struct picks *ret)
{
	return choose(experiment, targets, false, true, ret);
}

static bool matches_a_thread(const struct target *target, const struct picks *picks,
			     const struct threads *threads)
{
	cleanup_idset struct idset processes = { 0 };
	array_each(pick, picks->items, picks->count)
		if (pick->target == target)
			idset_add(&processes, pick->member->process.id, pick->member->process.id);
	array_each(thread, threads->items, threads->count)
		if (!thread->ended && idset_contains(&processes, thread->process) &&
		    selection_matches(&target->threads, thread->number, thread->tid, thread->name))
			return true;
	return false;
}

struct error *targets_warn_of_threads(struct experiment *experiment, const struct picks *picks)
{
	cleanup_threads struct threads threads = { 0 };
	const struct target *last = NULL;
	array_each(pick, picks->items, picks->count) {
		if (pick->target == last || selection_is_all(&pick->target->threads))
			continue;
		if (!last) {
			TRY(experiment_flush(experiment));
			TRY(experiment_threads(experiment, &threads));
		}
		last = pick->target;
		cleanup_free char *text = selection_format(&last->threads);
		if (!matches_a_thread(last, picks, &threads))
			strings_addf(&experiment->fleet->warnings,
				     "no thread matches %s yet; one that is born later may", text);
	}
	return NULL;
}
