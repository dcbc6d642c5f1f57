// Follows Slurm jobs through the queue.
#include "cli/experiment/jobs.h"

#include "cli/experiment/collectors.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/slurm.h"
#include "protocol/launchers.h"

#define LOGIN_RETRY (10 * SECOND)
#define ALLOCATION_POLL (200 * MILLISECOND)
// An allocation that Slurm has not listed by then is asked for as rarely as any job.
#define ALLOCATION_HASTE (2 * SECOND)

static struct job *add(struct experiment *experiment, const struct job_record *record)
{
	struct job *job = NEW(struct job, .record = *record);
	array_push(experiment->jobs.items, experiment->jobs.count, job);
	return job;
}

void jobs_add_known(struct experiment *experiment, const struct job_record *record)
{
	struct job *job = add(experiment, record);
	job->state = record->is_over ? JOB_OVER : JOB_SUSPENDED;
	slurm_add_task_job(&job->ids, record->job);
	array_each(member, experiment->members.items, experiment->members.count)
		job->has_had_tasks |= *(*member)->process.job;
}

static void stop_asking(struct job *job)
{
	if (job->question)
		fanout_free(take_ptr(job->question));
}

static void job_free(struct job *job)
{
	stop_asking(job);
	job_record_clear(&job->record);
	strings_clear(&job->ids);
	free(job->slurm_state);
	free(job);
}

void jobs_clear(struct job_table *jobs)
{
	array_each(job, jobs->items, jobs->count)
		job_free(*job);
	free(jobs->items);
	strings_clear(&jobs->steps);
	*jobs = (struct job_table){ 0 };
}

// Takes the job off its nodes, but for those that are named.
static void leave_nodes(struct experiment *experiment, const struct job *job,
			const struct strings *except)
{
	array_each(each, experiment->nodes.items, experiment->nodes.count) {
		struct experiment_node *node = *each;
		if (node->job != job || (except && strings_contain(except, node->name)))
			continue;
		node->job = NULL;
		if (except)
			fleet_forget_job(experiment->fleet, node->name);
	}
}

void jobs_drop(struct experiment *experiment, size_t count)
{
	struct job_table *jobs = &experiment->jobs;
	if (jobs->count <= count)
		return;
	while (jobs->count > count) {
		struct job *job = jobs->items[--jobs->count];
		leave_nodes(experiment, job, NULL);
		job_free(job);
	}
	unattended_record_job(experiment->store, count, NULL);
}

void jobs_record(struct experiment *experiment)
{
	for (size_t i = 0; i < experiment->jobs.count; i++) {
		const struct job *job = experiment->jobs.items[i];
		struct job_record record = job->record;
		record.is_over = job->state == JOB_OVER || job->is_launched;
		unattended_record_job(experiment->store, i, &record);
	}
}

// Slurm has ended the tasks whose ends no agent has reported.
static void end_members(struct experiment *experiment, const struct job *job)
{
	cleanup_free char *ids = strings_join(&job->ids, ",");
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		bool is_away = member->state == MEMBER_LOST || member->state == MEMBER_RELEASED;
		if (is_away && launcher_job_is_among(ids, member->process.job))
			members_on_ended(experiment, member, -1);
	}
}

// The collectors that measure hosts have been on the job's nodes for its sake.
static void release_hosts(struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->itself && (*node)->has_had_job && jobs_have_left(experiment, *node))
			members_release_in_background(experiment, (*node)->itself);
}

static void finish(struct experiment *experiment, struct job *job)
{
	job->state = JOB_OVER;
	stop_asking(job);
	leave_nodes(experiment, job, NULL);
	if (!job->is_launched || job->srun)
		end_members(experiment, job);
	release_hosts(experiment);
	jobs_record(experiment);
	jobs_tell_all(experiment);
	if (!job->has_had_tasks && *job->record.job)
		fleet_warn_now(experiment->fleet,
			       "none of the tasks of job %s was seen, so it has no data\n  A task "
			       "is missed if it ends before an agent has reached its node.",
			       job->record.job);
}

static void note_state(struct experiment *experiment, struct job *job, const char *state)
{
	if (job->slurm_state && !strcmp(job->slurm_state, state))
		return;
	bool is_news = job->slurm_state && !job->is_launched;
	string_set(&job->slurm_state, state);
	cleanup_free char *text = xasprintf("Job %s is %s", job->record.job, state);
	experiment_note(experiment, "job", NULL, text);
	fleet_event(experiment->fleet,
		    json_pack("{ss sI so so}", "event", "job", "experiment",
			      (json_int_t)experiment->id, "job", text_to_json(job->record.job),
			      "state", text_to_json(state)),
		    is_news ? text : NULL);
}

// The ranks that a launched program has on its own host are that host's members already.
static void rename_launching_host(const struct experiment *experiment, const struct job *job,
				  struct strings *nodes)
{
	const struct host *login = fleet_get_host(experiment->fleet, job->record.login);
	array_each(name, nodes->items, nodes->count)
		if (job->is_launched && host_has_hostname(login, *name))
			string_set(name, login->name);
}

static void enter_node(struct experiment *experiment, struct job *job, const char *name,
		       bool has_new_ids)
{
	if (job->record.hosts.count && !strings_contain(&job->record.hosts, name))
		return;
	struct experiment_node *node = experiment_get_node(experiment, name);
	bool is_new = !node->job;
	if (is_new)
		node->job = job;
	node->has_had_job = true;
	if (!node->host && is_new)
		links_ask(node);
	else if (is_new || has_new_ids)
		jobs_tell_node(experiment, node);
}

static struct error *take_answer(struct experiment *experiment, struct job *job,
				 const Wire__Reply *answer, struct slurm_places *ret)
{
	TRY(slurm_read_answer(experiment->fleet, job->record.login, answer, ret));
	rename_launching_host(experiment, job, &ret->nodes);
	size_t known_ids = job->ids.count;
	array_each(id, ret->ids.items, ret->ids.count)
		strings_add_once(&job->ids, *id);
	note_state(experiment, job, ret->state);
	leave_nodes(experiment, job, &ret->nodes);
	array_each(name, ret->nodes.items, ret->nodes.count)
		enter_node(experiment, job, *name, job->ids.count > known_ids);
	if (answer->n_jobs)
		return NULL;
	job->state = JOB_ENDING;
	job->left_at = clock_now();
	return NULL;
}

static void on_answer(struct fanout *question)
{
	struct experiment *experiment = question->context;
	struct job *job = question->calls[0]->subject;
	cleanup_message Wire__Reply *answer = take_ptr(question->calls[0]->reply);
	stop_asking(job);
	if (!answer)
		return;
	cleanup_places struct slurm_places places = { 0 };
	cleanup_error struct error *err = NULL;
	if (*answer->error) {
		err = error_new("%s", answer->error);
	} else if (*job->record.job) {
		err = take_answer(experiment, job, answer, &places);
	} else if (answer->n_jobs) {
		string_set(&job->record.job, answer->jobs[answer->n_jobs - 1]->id);
		job->is_urgent = true;
	} else {
		job->next_question = clock_now() + ALLOCATION_POLL;
		job->is_urgent = experiment_now(experiment) < job->record.since + ALLOCATION_HASTE;
	}
	if (err && !job->has_warned)
		fleet_warn_now(experiment->fleet,
			       "the state of job %s is unknown: %s\n  Slurm is asked again later.",
			       job->record.job, err->message);
	job->has_warned = err;
}

static void ask_in_background(struct experiment *experiment, struct job *job)
{
	if (job->question || clock_now() < job->next_question)
		return;
	struct host *login = fleet_get_host(experiment->fleet, job->record.login);
	// Under unattended collection, the connection may yet be handed over to another agent.
	const struct experiment_node *node = experiment_find_node(experiment, login->name);
	if (experiment->unattended.record.key && (!node || node->link.stage != LINK_UP))
		return;
	if (login->state == HOST_DOWN && !login->is_refused) {
		job->next_question = clock_now() + LOGIN_RETRY;
		fleet_connect_in_background(experiment->fleet, login->name);
	}
	if (login->state != HOST_UP)
		return;
	Wire__Queue *queue = BODY(Queue, queue, .job = job->record.job, .is_paced = !job->is_urgent,
				  .srun = *job->record.job ? 0 : job->srun->process.pid);
	job->is_urgent = false;
	job->question = fanout_new(experiment->fleet);
	fanout_send(job->question, login, MESSAGE(QUEUE, queue, queue), job);
	fanout_then(job->question, on_answer, experiment);
}

static bool has_launcher_left(const struct experiment *experiment, const struct job *job)
{
	if (job->srun)
		return job->srun->state == MEMBER_ENDED || job->srun->state == MEMBER_RELEASED;
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->launched && (*member)->state == MEMBER_ATTACHED)
			return false;
	return true;
}

// A job is over once the login host has been asked for what its nodes have left in their spools.
static void await_last_spools(struct experiment *experiment, struct job *job)
{
	struct experiment_node *login = experiment_find_node(experiment, job->record.login);
	if (!experiment->unattended.record.key || login->link.fetched_as_of > job->left_at)
		finish(experiment, job);
	else if (login->link.stage == LINK_UP)
		login->link.wants_fetch = true;
}

void jobs_tick(struct experiment *experiment)
{
	struct job_table *jobs = &experiment->jobs;
	bool has_processes = members_count(experiment, MEMBER_ATTACHED);
	bool has_step_ended = jobs->had_processes && !has_processes;
	jobs->had_processes = has_processes;
	array_each(each, jobs->items, jobs->count) {
		struct job *job = *each;
		if (job->state == JOB_OPEN && job->is_launched &&
		    has_launcher_left(experiment, job))
			finish(experiment, job);
		if (job->state == JOB_OPEN && has_step_ended) {
			stop_asking(job);
			job->is_urgent = true;
		}
		if (job->state == JOB_OPEN)
			ask_in_background(experiment, job);
		if (job->state == JOB_ENDING)
			await_last_spools(experiment, job);
	}
}

static struct error *ask_now(struct experiment *experiment, struct job *job,
			     struct slurm_places *ret)
{
	cleanup_message Wire__Reply *answer = NULL;
	TRY(slurm_ask(experiment->fleet, job->record.login, job->record.job, &answer));
	return take_answer(experiment, job, answer, ret);
}

struct error *jobs_suspend(struct experiment *experiment, const struct targets *targets)
{
	bool has_changed = false;
	array_each(each, experiment->jobs.items, experiment->jobs.count) {
		struct job *job = *each;
		bool is_meant = !targets->count;
		array_each(target, targets->items, targets->count)
			is_meant |= jobs_is_meant_whole(target, job);
		if (job->state != JOB_OPEN || !is_meant)
			continue;
		has_changed = true;
		job->state = job->is_launched ? JOB_OVER : JOB_SUSPENDED;
		stop_asking(job);
		leave_nodes(experiment, job, NULL);
	}
	if (!has_changed)
		return NULL;
	jobs_tell_all(experiment);
	// The agents may have just attached to a task, which the caller must know of.
	return experiment_await_hosts(experiment);
}

struct error *jobs_resume(struct experiment *experiment)
{
	// Asking turns the loop, in which a launched srun may add a job.
	for (size_t i = 0; i < experiment->jobs.count; i++) {
		struct job *job = experiment->jobs.items[i];
		if (job->is_launched || (job->state != JOB_SUSPENDED && job->state != JOB_OPEN))
			continue;
		if (job->state == JOB_SUSPENDED && !experiment->unattended.record.key)
			job->record.since = experiment_now(experiment);
		job->state = JOB_OPEN;
		cleanup_places struct slurm_places places = { 0 };
		cleanup_error struct error *err = ask_now(experiment, job, &places);
		TRY(loop_check(experiment->fleet->loop));
		if (err)
			strings_addf(&experiment->fleet->warnings,
				     "the state of job %s is unknown: %s", job->record.job,
				     err->message);
		array_each(node, experiment->nodes.items, experiment->nodes.count)
			if ((*node)->job == job && !(*node)->host)
				links_ask(*node);
	}
	return NULL;
}

static bool is_same_list(const struct strings *a, const struct strings *b)
{
	cleanup_free char *first = strings_join(a, "\n");
	cleanup_free char *second = strings_join(b, "\n");
	return !strcmp(first, second);
}

static bool is_same_rule(const struct job_record *a, const struct job_record *b)
{
	cleanup_free char *first_ranks = idset_format(&a->ranks);
	cleanup_free char *second_ranks = idset_format(&b->ranks);
	return !strcmp(a->job, b->job) && !strcmp(a->login, b->login) &&
	       is_same_list(&a->hosts, &b->hosts) && is_same_list(&a->names, &b->names) &&
	       !strcmp(first_ranks, second_ranks);
}

// Takes over the record, and returns the open job that has it.
static struct job *find_or_add(struct experiment *experiment, struct job_record *record)
{
	array_each(each, experiment->jobs.items, experiment->jobs.count) {
		struct job *job = *each;
		if (job->state == JOB_OVER || !is_same_rule(&job->record, record))
			continue;
		job_record_clear(record);
		job->state = JOB_OPEN;
		return job;
	}
	record->since = experiment_now(experiment);
	struct job *job = add(experiment, record);
	slurm_add_task_job(&job->ids, record->job);
	array_each(collector, experiment->collectors, experiment->collector_count)
		if ((*collector)->covers_all)
			collectors_add_rule(&job->record.rules, (*collector)->id, true, "");
	return job;
}

static struct error *add_rule(struct experiment *experiment, struct target *target,
			      const char *typed, struct slurm_places *ret)
{
	struct job_record record = { 0 };
	slurm_split_job(typed, &record.job, &record.login);
	cleanup_message Wire__Reply *answer = NULL;
	struct error *err = slurm_ask(experiment->fleet, record.login, record.job, &answer);
	if (!err && !answer->n_jobs)
		err = error_new("it is not in the queue");
	if (err) {
		job_record_clear(&record);
		return err;
	}
	array_each(host, target->hosts.items, target->hosts.count)
		if (strcmp(*host, "*") != 0)
			strings_add(&record.hosts, *host);
	array_each(name, target->names.items, target->names.count)
		strings_add(&record.names, *name);
	idset_add_all(&record.ranks, &target->ranks);
	struct job *job = find_or_add(experiment, &record);
	array_push(target->rules, target->rule_count, job);
	return take_answer(experiment, job, answer, ret);
}

// A step, or a pid, means processes that are there now.
static bool is_rule(const struct target *target)
{
	array_each(typed, target->jobs.items, target->jobs.count)
		if (memchr(*typed, '.', strcspn(*typed, "@")))
			return false;
	return target->jobs.count && !target->pids.count;
}

struct error *jobs_add(struct experiment *experiment, struct targets *targets)
{
	array_each(target, targets->items, targets->count) {
		if (!is_rule(target)) {
			TRY(targets_resolve_jobs(experiment->fleet,
						 &(struct targets){ target, 1 }));
			continue;
		}
		cleanup_places struct slurm_places places = { 0 };
		array_each(typed, target->jobs.items, target->jobs.count)
			TRY(error_wrap(add_rule(experiment, target, *typed, &places), "job %s",
				       *typed));
		target_set_places(target, &places);
	}
	return NULL;
}

static void add_launched(struct experiment *experiment, struct member *launcher, const char *job_id)
{
	struct job_record record = { .job = xstrdup(job_id),
				     .login = xstrdup(launcher->node->name) };
	idset_add(&record.ranks, 0, ID_MAX);
	size_t count_before = experiment->jobs.count;
	// Each srun outside a job makes an allocation of its own.
	record.since = experiment_now(experiment);
	struct job *job = *job_id ? find_or_add(experiment, &record) : add(experiment, &record);
	if (experiment->jobs.count == count_before)
		return;
	job->is_launched = true;
	job->is_urgent = true;
	job->srun = *job_id ? NULL : launcher;
	rules_clear(&job->record.rules);
	job->record.rules = rules_copy(&launcher->process.rules);
	ask_in_background(experiment, job);
}

void jobs_on_exec(struct experiment *experiment, struct member *member, const Wire__Process *now)
{
	if (!member->launched || member->is_launcher || member->state != MEMBER_ATTACHED)
		return;
	cleanup_free char *job_id = xstrndup(now->job, strspn(now->job, "0123456789"));
	bool is_launcher = launcher_count_words(&now->name, 1);
	if (is_launcher && (*job_id || !strcmp(now->name, "srun")))
		add_launched(experiment, member, job_id);
	else if (!*job_id && launcher_starts_remote_daemon(now->name, now->command))
		fleet_warn_of(
			experiment->fleet, member->node->name,
			": the program starts ranks on other hosts, which are not profiled\n  "
			"Launch mpirun itself, or attach to them with expAttach -h HOSTS -n NAME.");
}

void jobs_on_node_lost(struct experiment_node *node)
{
	struct job *job = take_ptr(node->job);
	stop_asking(job);
	job->is_urgent = true;
}

static bool is_open(const struct job *job)
{
	return job->state == JOB_OPEN || job->state == JOB_ENDING;
}

bool jobs_are_open(const struct experiment *experiment)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if (is_open(*job))
			return true;
	return false;
}

bool jobs_are_over(const struct experiment *experiment)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if ((*job)->state != JOB_OVER)
			return false;
	return experiment->jobs.count > 0;
}

bool jobs_are_ending(const struct experiment *experiment)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if ((*job)->state == JOB_ENDING)
			return true;
	return false;
}

const char *jobs_name_state(const struct job *job)
{
	if (job->state == JOB_OVER)
		return "over";
	if (job->state == JOB_SUSPENDED)
		return "not followed";
	return job->slurm_state && !job->has_warned ? job->slurm_state : "unknown";
}

char *jobs_describe(const struct experiment *experiment)
{
	cleanup_strings struct strings texts = { 0 };
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if (is_open(*job) && *(*job)->record.job)
			strings_addf(&texts, "job %s (%s)", (*job)->record.job,
				     jobs_name_state(*job));
	return texts.count ? strings_join(&texts, ", ") : NULL;
}

bool jobs_is_login(const struct experiment *experiment, const struct experiment_node *node)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if (!strcmp((*job)->record.login, node->name))
			return true;
	return false;
}

bool jobs_need_login(const struct experiment *experiment, const struct experiment_node *node)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count)
		if (is_open(*job) && !strcmp((*job)->record.login, node->name))
			return true;
	return false;
}

bool jobs_have_left(const struct experiment *experiment, const struct experiment_node *node)
{
	if (!jobs_are_over(experiment) || jobs_is_login(experiment, node))
		return false;
	hash_each(member, node->by_pid)
		if (!process_is_host(&member->process) && !*member->process.job)
			return false;
	return true;
}

bool jobs_lack_a_node(const struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->job && !(*node)->host)
			return true;
	return false;
}
