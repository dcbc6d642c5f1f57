// What a job's tasks get as they start, and the requests that tell the agents so.
#include "cli/experiment/collectors.h"
#include "cli/experiment/workspace.h"
#include "cli/fleet/slurm.h"
#include "protocol/launchers.h"

bool jobs_is_meant_whole(const struct target *target, const struct job *job)
{
	array_each(rule, target->rules, target->rule_count)
		if (*rule == job)
			return true;
	if (target->rule_count || target->hosts.count || target->pids.count ||
	    target->names.count || target->ranks.count || target->program.count)
		return false;
	array_each(typed, target->jobs.items, target->jobs.count) {
		cleanup_free char *named = xstrndup(*typed, strcspn(*typed, "@"));
		if (!strcmp(named, job->record.job))
			return true;
	}
	return !target->jobs.count;
}

void jobs_switch(struct experiment *experiment, const struct collector *collector,
		 const struct targets *targets, bool on)
{
	array_each(each, experiment->jobs.items, experiment->jobs.count) {
		struct job *job = *each;
		if (!targets->count)
			collectors_add_rule(&job->record.rules, collector->id, on, "");
		array_each(target, targets->items, targets->count) {
			cleanup_free char *threads = selection_encode(&target->threads);
			if (jobs_is_meant_whole(target, job))
				collectors_add_rule(&job->record.rules, collector->id, on,
						    collector->for_hosts ? "" : threads);
		}
	}
}

// Returns the job's rules for the collectors that measure either hosts or processes.
static struct rules rules_for(const struct experiment *experiment, const struct job *job,
			      bool for_host)
{
	struct rules rules = { 0 };
	array_each(each, experiment->collectors, experiment->collector_count) {
		const struct collector *collector = *each;
		if (collector->for_hosts != for_host)
			continue;
		array_each(rule, job->record.rules.items, job->record.rules.count)
			if (rule->collector == collector->id)
				array_push(rules.items, rules.count,
					   { rule->collector, rule->on, xstrdup(rule->threads) });
	}
	return rules;
}

static bool has_task(const struct job *job, const struct process *process)
{
	cleanup_free char *ids = strings_join(&job->ids, ",");
	return launcher_job_is_among(ids, process->job) &&
	       (!job->record.ranks.count || idset_contains(&job->record.ranks, process->rank));
}

// A job of an array may have come and gone while no shell was there to learn its id.
static struct job *find_job(const struct experiment *experiment, const struct member *member)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if (has_task(*job, &member->process))
			return *job;
	if (member->node->job)
		return member->node->job;
	return experiment->jobs.count ? experiment->jobs.items[0] : NULL;
}

void jobs_give_rules(struct experiment *experiment, struct member *member)
{
	struct job *job = find_job(experiment, member);
	if (!job)
		return;
	bool is_host = process_is_host(&member->process);
	rules_clear(&member->process.rules);
	member->process.rules = rules_for(experiment, job, is_host);
	if (is_host)
		return;
	job->has_had_tasks = true;
	slurm_add_task_job(&job->ids, member->process.job);
}

static void add_ranks(Wire__Adoption *adoption, uint32_t first, uint32_t last)
{
	array_push(adoption->ranks, adoption->n_ranks, first);
	array_push(adoption->ranks, adoption->n_ranks, last);
}

static Wire__Adoption *describe_adoption(const struct experiment *experiment, const struct job *job,
					 struct host *host)
{
	const struct job_record *record = &job->record;
	Wire__Find *find = NEW_BODY(Find, find, .jobs = strings_join(&job->ids, ","),
				    .only_tasks = !record->names.count);
	array_each(name, record->names.items, record->names.count)
		array_push(find->names, find->n_names, xstrdup(*name));
	Wire__Adoption *adoption = NEW_BODY(Adoption, adoption, .find = find,
					    .since = record->since + experiment->settings.origin,
					    .for_task = NEW_BODY(Configure, configure));
	array_each(range, record->ranks.ranges, record->ranks.count)
		add_ranks(adoption, range->first, range->last);
	array_each(name, record->hosts.items, record->hosts.count)
		array_push(adoption->nodes, adoption->n_nodes, xstrdup(*name));

	struct rules of_task = rules_for(experiment, job, false);
	struct rules of_host = rules_for(experiment, job, true);
	members_describe_wanted(experiment, &of_task, host, adoption->for_task);
	if (of_host.count) {
		adoption->for_host = NEW_BODY(Configure, configure);
		members_describe_wanted(experiment, &of_host, host, adoption->for_host);
	}
	rules_clear(&of_task);
	rules_clear(&of_host);
	return adoption;
}

// The job may come to run on its login host while no shell is there. No second agent can then have
// that node, so the login host's agent is told beforehand to adopt the job's ranks.
static bool may_be_own_node(const struct experiment *experiment, const struct job *job,
			    const struct experiment_node *node)
{
	return experiment->unattended.record.key && !strcmp(job->record.login, node->name) &&
	       host_has_hostname(node->host, node->name) && !job->record.hosts.count;
}

static void send_adoptions(struct experiment *experiment, struct experiment_node *node)
{
	cleanup_message Wire__Adopt *request = NEW_BODY(Adopt, adopt);
	array_each(each, experiment->jobs.items, experiment->jobs.count) {
		const struct job *job = *each;
		bool is_excluded =
			job->record.hosts.count && !strings_contain(&job->record.hosts, node->name);
		if (job->state != JOB_OPEN || is_excluded)
			continue;
		if (!node->job && !may_be_own_node(experiment, job, node))
			continue;
		Wire__Adoption *adoption = describe_adoption(experiment, job, node->host);
		if (!node->job) {
			message_free(take_ptr(adoption->for_host));
			if (!job->record.ranks.count)
				add_ranks(adoption, 0, ID_MAX);
		}
		array_push(request->adoptions, request->n_adoptions, adoption);
	}
	hash_each(member, node->by_pid)
		if (member->state != MEMBER_ENDED)
			array_push(request->except, request->n_except, member->process.pid);
	if (request->n_adoptions || node->adopts)
		host_send(node->host,
			  MESSAGE(ADOPT, adopt, request, .experiment = experiment->wire_id));
	node->adopts = request->n_adoptions;
}

static bool is_ordered_from(const struct job *job, const char *login)
{
	return job->state == JOB_OPEN && !job->is_launched && !strcmp(job->record.login, login);
}

static void send_orders(struct experiment *experiment, const struct experiment_node *login)
{
	cleanup_free char *user = slurm_user_of(login->name);
	Wire__Attend terms = unattended_describe_terms(experiment);
	terms.node = user;
	cleanup_message Wire__Orders *orders = NEW_BODY(
		Orders, orders, .attend = message_copy(&terms), .adopt = NEW_BODY(Adopt, adopt));
	array_each(job, experiment->jobs.items, experiment->jobs.count) {
		if (!is_ordered_from(*job, login->name))
			continue;
		Wire__Adoption *adoption = describe_adoption(experiment, *job, NULL);
		string_set(&adoption->find->jobs, (*job)->record.job);
		array_push(orders->adopt->adoptions, orders->adopt->n_adoptions, adoption);
	}
	types_add_programs(&experiment->workspace->types, experiment->collectors,
			   experiment->collector_count, login->host, orders);
	host_send(login->host, MESSAGE(ORDERS, orders, orders, .experiment = experiment->wire_id));
}

void jobs_tell_node(struct experiment *experiment, struct experiment_node *node)
{
	if (!node->host)
		return;
	bool is_unattended = experiment->unattended.record.key;
	if (is_unattended && node->link.stage != LINK_UP)
		return;
	// Data must not refer to a collector that a later shell could not find in the file.
	if (is_unattended &&
	    experiment->unattended.committed_collectors < experiment->collector_count)
		return;
	// A command attaches to the tasks that are there by itself, and so can report what fails.
	if (!experiment->is_changing)
		send_adoptions(experiment, node);
	if (is_unattended && jobs_is_login(experiment, node))
		send_orders(experiment, node);
}

void jobs_tell_all(struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		jobs_tell_node(experiment, *node);
}

bool jobs_start_agent_on(const struct experiment *experiment, const struct experiment_node *node)
{
	return node->job && !node->job->is_launched && !jobs_is_login(experiment, node);
}
