// Brings processes into an experiment.
#include "cli/experiment/join.h"

#include "cli/experiment/collectors.h"
#include "cli/experiment/rank_arrivals.h"
#include "cli/experiment/runstate.h"
#include "cli/fleet/folded.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/slurm.h"
#include "protocol/launchers.h"

void join_send_find(struct fanout *fanout, struct host *host, const struct target *target,
		    void *subject)
{
	cleanup_free char *pids = target_pids(target);
	cleanup_free char *jobs = strings_join(&target->jobs, ",");
	Wire__Find *find = BODY(Find, find, .names = target->names.items,
				.n_names = target->names.count, .pids = pids, .jobs = jobs,
				.only_tasks = target_names_processes(target) &&
					      !target->pids.count && !target->names.count);
	fanout_send(fanout, host, MESSAGE(FIND, find, find), subject);
}

void join_hosts_of(const struct experiment *experiment, const struct target *target,
		   struct strings *ret)
{
	if (target->rule_count || (target->hosts.count && !strings_contain(&target->hosts, "*"))) {
		array_each(name, target->hosts.items, target->hosts.count)
			strings_add(ret, *name);
		return;
	}
	if (experiment && !ret->count)
		array_each(node, experiment->nodes.items, experiment->nodes.count)
			if ((*node)->host && ((*node)->by_pid || !jobs_is_login(experiment, *node)))
				strings_add(ret, (*node)->name);
	if (experiment && jobs_are_open(experiment)) // its nodes may be yet to come
		return;
	// A host that was lost is only tried again by name, unless there is no other.
	if (experiment && !ret->count)
		array_each(node, experiment->nodes.items, experiment->nodes.count)
			strings_add(ret, (*node)->name);
	if (!ret->count)
		strings_add(ret, LOCAL_HOST);
}

struct member *join_add(struct experiment *experiment, struct experiment_node *node,
			const Wire__Process *process)
{
	size_t before = experiment->members.count;
	struct member *member = members_add(experiment, node, process);
	if (node->job)
		node->job->has_had_tasks = true;
	if (experiment->members.count > before)
		collectors_give_to_newcomer(experiment, member);
	return member;
}

// Adds the processes in one host's reply. A name or a range may also match processes that the user
// may not attach to; those are only a warning, as long as the host has others.
static void take_found(struct experiment *experiment, const struct target *target,
		       const struct call *call, struct picks *picks, struct folded *refusals)
{
	struct experiment_node *node = experiment_find_node(experiment, call->host->name);
	struct folded skipped = { 0 };
	size_t before = picks->count;
	if (!call->reply || !node || !node->host)
		return;
	array_each(each, call->reply->processes, call->reply->n_processes) {
		const Wire__Process *process = *each;
		if (target->ranks.count && !idset_contains(&target->ranks, process->rank))
			continue;
		cleanup_free char *pid = xasprintf("%d", process->pid);
		if (*process->refusal) {
			folded_add(strings_contain(&target->pids, pid) ? refusals : &skipped,
				   node->name, process->refusal);
			continue;
		}
		struct member *member = join_add(experiment, node, process);
		array_each(name, process->matched, process->n_matched)
			strings_add_once(&member->found_as, *name);
		array_push(picks->items, picks->count, { member, target });
	}
	if (picks->count > before) {
		folded_take(&skipped, &experiment->fleet->warnings);
		return;
	}
	cleanup_error struct error *err = folded_error(&skipped);
	if (err)
		folded_add(refusals, node->name, err->message + strlen(node->name) + strlen(": "));
}

struct error *join_check(const struct fleet *fleet, const struct target *target,
			 const struct picks *picks, const char *absence)
{
	if (target->rule_count) // its tasks may be yet to start
		return NULL;
	struct target reached = *target;
	cleanup_strings struct strings up = { 0 };
	array_each(name, target->hosts.items, target->hosts.count) {
		const struct host *host = fleet_find_host(fleet, *name);
		if (!host || host->state == HOST_UP)
			strings_add(&up, *name);
	}
	if (target->hosts.count && !up.count)
		return NULL;
	reached.hosts = up;
	cleanup_picks struct picks its = { 0 };
	array_each(pick, picks->items, picks->count)
		if (pick->target == target)
			array_push(its.items, its.count, { pick->member, &reached });
	return target_check(&reached, &its, absence);
}

// Whether the hosts must be searched for the target's processes. Ranks alone mean the experiment's
// own ranks, where it has some, and not those of another job.
static bool is_sought(const struct experiment *experiment, const struct target *target)
{
	if (!target->ranks.count || target->pids.count || target->names.count || target->jobs.count)
		return target_names_processes(target);
	array_each(member, experiment->members.items, experiment->members.count)
		if (!(*member)->joining && target_matches(target, *member))
			return false;
	return true;
}

static struct error *find_all(struct experiment *experiment, const struct targets *targets,
			      const struct strings *hosts, struct picks *picks)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	for (size_t i = 0; i < targets->count; i++) {
		struct target *target = &targets->items[i];
		if (!is_sought(experiment, target))
			continue;
		array_each(name, hosts[i].items, hosts[i].count)
			join_send_find(fanout, fleet_find_host(experiment->fleet, *name), target,
				       target);
	}
	TRY(fanout_wait(fanout, "finding processes"));
	struct folded refusals = { 0 };
	array_each(call, fanout->calls, fanout->count)
		take_found(experiment, (*call)->subject, *call, picks, &refusals);
	TRY(folded_error(&refusals));
	array_each(target, targets->items, targets->count)
		if (is_sought(experiment, target))
			TRY(join_check(experiment->fleet, target, picks, ""));
	return NULL;
}

static void send_launch(struct experiment *experiment, struct experiment_node *node,
			const struct strings *program, struct fanout *fanout)
{
	const struct fleet *fleet = experiment->fleet;
	struct rank_arrivals *ranks = experiment->members.rank_arrivals;
	bool is_local = !strcmp(node->name, LOCAL_HOST);
	Wire__Launch *launch =
		BODY(Launch, launch, .argv = program->items, .n_argv = program->count,
		     .direct_input = is_local && fleet->direct_input,
		     .direct_output = is_local && fleet->direct_output && !ranks,
		     .gate_mark = ranks ? ranks->mark : NULL);
	fanout_send(fanout, fleet_find_host(fleet, node->name),
		    MESSAGE(LAUNCH, launch, launch, .experiment = experiment->wire_id), node);
}

// What has started becomes a member even if the rest has not, so that it can be ended again.
static struct error *await_launches(struct experiment *experiment, const struct target *target,
				    const struct strings *program, struct fanout *fanout,
				    struct picks *picks)
{
	struct error *err = fanout_wait(fanout, "launching");
	array_each(call, fanout->calls, fanout->count) {
		struct experiment_node *node = (*call)->subject;
		if (!(*call)->reply || !(*call)->reply->n_processes || !node->host)
			continue;
		struct member *member = join_add(experiment, node, (*call)->reply->processes[0]);
		member->launched = true;
		member->has_run = !experiment->runstate.stop;
		array_each(word, program->items, program->count)
			strings_add(&member->program, *word);
		array_push(picks->items, picks->count, { member, target });
	}
	return err;
}

static struct error *launch_one(struct experiment *experiment, struct experiment_node *node,
				const struct strings *program, struct member **ret)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	cleanup_picks struct picks picks = { 0 };
	send_launch(experiment, node, program, fanout);
	TRY(await_launches(experiment, NULL, program, fanout, &picks));
	if (!picks.count)
		return error_new("%s: the host is lost", node->name);
	*ret = picks.items->member;
	return NULL;
}

// The launcher runs at once, and gets no collectors. Its ranks are the application.
static struct error *launch_ranks(struct experiment *experiment, struct experiment_node *node,
				  const struct strings *program, struct member **launcher,
				  struct members *ranks)
{
	struct rank_arrivals rank_arrivals;
	rank_arrivals_begin(&rank_arrivals, experiment);
	struct error *err = launch_one(experiment, node, program, launcher);
	if (!err) {
		(*launcher)->is_launcher = true;
		(*launcher)->has_run = true;
		rules_clear(&(*launcher)->process.rules);
		err = rank_arrivals_gather(experiment, *launcher, ranks);
	}
	rank_arrivals_end(experiment);
	return err;
}

static struct error *check_may_launch(const struct experiment *experiment)
{
	if (!experiment->fleet->transport.uses_sudo)
		return NULL;
	return error_new("with sudo=1 the program would run as root\n"
			 "  Launch it with sudo=0, or start it yourself and attach to it.");
}

struct error *join_launch(struct experiment *experiment, const char *host,
			  const struct strings *program, struct member **ret)
{
	TRY(check_may_launch(experiment));
	cleanup_strings struct strings hosts = { 0 };
	strings_add(&hosts, host);
	TRY(experiment_connect(experiment, &hosts));
	struct experiment_node *node = experiment_find_node(experiment, host);
	if (!launcher_count_words(program->items, program->count))
		return launch_one(experiment, node, program, ret);
	cleanup_members struct members ranks = { 0 };
	return launch_ranks(experiment, node, program, ret, &ranks);
}

static struct error *launch_all(struct experiment *experiment, const struct target *target,
				const struct strings *hosts, struct picks *picks)
{
	TRY(check_may_launch(experiment));
	TRY(runstate_check_may_stop(experiment, "launching and following a program"));
	if (launcher_count_words(target->program.items, target->program.count)) {
		cleanup_members struct members ranks = { 0 };
		array_each(name, hosts->items, hosts->count)
			TRY(launch_ranks(experiment, experiment_find_node(experiment, *name),
					 &target->program, &(struct member *){ NULL }, &ranks));
		array_each(rank, ranks.items, ranks.count)
			array_push(picks->items, picks->count, { *rank, target });
		return NULL;
	}
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	array_each(name, hosts->items, hosts->count)
		send_launch(experiment, experiment_find_node(experiment, *name), &target->program,
			    fanout);
	return await_launches(experiment, target, &target->program, fanout, picks);
}

struct error *join_again(struct experiment *experiment, const struct members *members)
{
	struct fleet *fleet = experiment->fleet;
	cleanup_strings struct strings hosts = { 0 };
	cleanup_strings struct strings jobs = { 0 };
	array_each(member, members->items, members->count) {
		strings_add(&hosts, (*member)->node->name);
		if ((*member)->node->job) // Slurm has just said how the node is reached
			continue;
		strings_add(&jobs, (*member)->process.job);
		fleet_note_job(fleet, (*member)->node->name, (*member)->process.job, NULL);
	}
	slurm_note_components(fleet, &jobs);
	hostlist_drop_repeats(&hosts);
	cleanup_error struct error *unreached = experiment_connect(experiment, &hosts);
	TRY(loop_check(fleet->loop));
	if (unreached)
		strings_add(&fleet->warnings, unreached->message);

	cleanup_fanout struct fanout *fanout = fanout_new(fleet);
	fanout->bears_losses = true;
	array_each(member, members->items, members->count) {
		struct experiment_node *node =
			experiment_find_node(experiment, (*member)->node->name);
		if (process_is_host(&(*member)->process)) {
			if (node)
				members_get_host(experiment, node, true);
			continue;
		}
		cleanup_free char *pid = xasprintf("%d", (*member)->process.pid);
		join_send_find(fanout, fleet_find_host(fleet, (*member)->node->name),
			       &(struct target){ .pids = { &pid, 1 } }, *member);
	}
	TRY(fanout_wait(fanout, "finding processes"));
	struct folded absent = { 0 };
	array_each(call, fanout->calls, fanout->count) {
		const struct process *was = &((const struct member *)(*call)->subject)->process;
		const Wire__Reply *reply = (*call)->reply;
		struct experiment_node *node =
			experiment_find_node(experiment, (*call)->host->name);
		if (!reply || !node || !node->host)
			continue;
		const Wire__Process *now = reply->n_processes ? reply->processes[0] : NULL;
		bool is_same = now && now->start == was->start &&
			       !strcmp(was->boot_id, node->host->hello->boot_id);
		cleanup_free char *gone = xasprintf("pid %d has ended", was->pid);
		if (is_same && !*now->refusal)
			members_add(experiment, node, now);
		else
			folded_add(&absent, node->name, is_same ? now->refusal : gone);
	}
	folded_take(&absent, &fleet->warnings);
	return NULL;
}

// A target that names no process means the members on its hosts. If none of those is attached, this
// attaches to them again.
static struct error *pick_members(struct experiment *experiment, const struct target *target,
				  struct picks *picks)
{
	cleanup_members struct members away = { 0 };
	bool any_attached = false;
	array_each(member, experiment->members.items, experiment->members.count) {
		if (!target_matches(target, *member))
			continue;
		any_attached |= (*member)->state == MEMBER_ATTACHED;
		if ((*member)->state == MEMBER_RELEASED || (*member)->state == MEMBER_LOST)
			array_push(away.items, away.count, *member);
	}
	if (!any_attached && away.count)
		TRY(join_again(experiment, &away));
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->state == MEMBER_ATTACHED && target_matches(target, *member))
			array_push(picks->items, picks->count, { *member, target });
	return NULL;
}

static struct error *join_on_hosts(struct experiment *experiment, const struct targets *targets,
				   struct strings *hosts, struct picks *picks)
{
	cleanup_strings struct strings all = { 0 };
	bool launches = false;
	for (size_t i = 0; i < targets->count; i++) {
		const struct target *target = &targets->items[i];
		launches |= target->program.count;
		if (target->hosts.count || target->program.count || target_names_processes(target))
			join_hosts_of(experiment, target, &hosts[i]);
		array_each(name, hosts[i].items, hosts[i].count)
			strings_add(&all, *name);
	}
	hostlist_drop_repeats(&all);
	// A program is not launched on only some of its hosts.
	if (launches)
		TRY(fleet_connect(experiment->fleet, &all));
	if (all.count)
		TRY(experiment_reach(experiment, &all));
	TRY(find_all(experiment, targets, hosts, picks));
	for (size_t i = 0; i < targets->count; i++) {
		const struct target *target = &targets->items[i];
		if (target->program.count)
			TRY(launch_all(experiment, target, &hosts[i], picks));
		else if (!is_sought(experiment, target))
			TRY(pick_members(experiment, target, picks));
	}
	return experiment->runstate.stop ? runstate_check_may_stop(experiment, "pausing") : NULL;
}

struct error *join_targets(struct experiment *experiment, const struct targets *targets,
			   struct picks *ret)
{
	static const struct target everything;
	if (!targets->count)
		return pick_members(experiment, &everything, ret);
	cleanup_free struct strings *hosts = xcalloc(targets->count, sizeof(*hosts));
	struct error *err = join_on_hosts(experiment, targets, hosts, ret);
	array_each(list, hosts, targets->count)
		strings_clear(list);
	return err;
}

struct error *join_hosts_themselves(struct experiment *experiment, const struct targets *targets,
				    struct picks *ret)
{
	static const struct target everything;
	cleanup_strings struct strings hosts = { 0 };
	if (!targets->count)
		join_hosts_of(experiment, &everything, &hosts);
	array_each(target, targets->items, targets->count)
		join_hosts_of(experiment, target, &hosts);
	hostlist_drop_repeats(&hosts);
	TRY(experiment_reach(experiment, &hosts));
	array_each(name, hosts.items, hosts.count) {
		struct experiment_node *node = experiment_get_node(experiment, *name);
		struct member *host = members_get_host(experiment, node, true);
		array_push(ret->items, ret->count, { host, &everything });
	}
	return NULL;
}
