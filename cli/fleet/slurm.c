// Slurm's jobs.
#include "cli/fleet/slurm.h"

#include <ctype.h>

#include "cli/fleet/fanout.h"
#include "cli/fleet/hostlist.h"

void slurm_places_clear(struct slurm_places *places)
{
	strings_clear(&places->ids);
	strings_clear(&places->nodes);
}

void slurm_split_job(const char *typed, char **job, char **login)
{
	const char *at = strchrnul(typed, '@');
	*job = xstrndup(typed, at - typed);
	*login = xstrdup(*at ? at + 1 : LOCAL_HOST);
}

char *slurm_user_of(const char *login)
{
	const char *at = strrchr(login, '@');
	return xstrndup(login, at ? at + 1 - login : 0);
}

void slurm_add_task_job(struct strings *ids, const char *job)
{
	cleanup_free char *id = xstrndup(job, strspn(job, "0123456789"));
	if (*id)
		strings_add_once(ids, id);
}

struct error *slurm_ask(struct fleet *fleet, const char *login, const char *job, Wire__Reply **ret)
{
	TRY(fleet_connect(fleet, &(struct strings){ (char **)&login, 1 }));
	return fanout_ask(fleet_find_host(fleet, login),
			  MESSAGE(QUEUE, queue, BODY(Queue, queue, .job = (char *)job)),
			  "asking Slurm", ret);
}

// Expands a list such as "login,node[1-3,7]", and overwrites it in doing so.
static struct error *take_nodes(char *list, struct strings *ret)
{
	int depth = 0;
	for (char *next = list; *next; next++) {
		if (*next == '[')
			depth++;
		else if (*next == ']')
			depth--;
		else if (*next == ',' && !depth)
			*next = '\n';
	}
	while (list) {
		const char *item = strsep(&list, "\n");
		if (*item)
			TRY(hostlist_expand(item, ret));
	}
	return NULL;
}

static struct error *take_job(struct fleet *fleet, const char *login, const Wire__QueuedJob *job,
			      struct slurm_places *ret)
{
	cleanup_free char *list = xstrdup(job->nodes);
	cleanup_free char *user = slurm_user_of(login);
	cleanup_strings struct strings nodes = { 0 };
	TRY(take_nodes(list, &nodes));
	slurm_add_task_job(&ret->ids, job->id);
	array_each(node, nodes.items, nodes.count) {
		cleanup_free char *name = xasprintf("%s%s", user, *node);
		strings_add(&ret->nodes, name);
		if (strcmp(name, login) != 0)
			fleet_note_job(fleet, name, job->id,
				       strcmp(login, LOCAL_HOST) ? login : NULL);
	}
	return NULL;
}

struct error *slurm_read_answer(struct fleet *fleet, const char *login, const Wire__Reply *answer,
				struct slurm_places *ret)
{
	const char *state = answer->n_jobs ? answer->jobs[0]->state : "over";
	array_each(job, answer->jobs, answer->n_jobs) {
		if (strcmp((*job)->state, "RUNNING") != 0)
			continue;
		state = (*job)->state;
		TRY(take_job(fleet, login, *job, ret));
	}
	snprintf(ret->state, sizeof(ret->state), "%s", state);
	for (char *letter = ret->state; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return NULL;
}

// A step gets all the nodes of its job.
static struct error *find_job(struct fleet *fleet, const char *typed, struct slurm_places *ret)
{
	cleanup_free char *named = NULL;
	cleanup_free char *login = NULL;
	slurm_split_job(typed, &named, &login);
	const char *step = strchrnul(named, '.');
	cleanup_free char *job = xstrndup(named, step - named);
	cleanup_message Wire__Reply *answer = NULL;
	cleanup_places struct slurm_places places = { 0 };
	TRY(slurm_ask(fleet, login, job, &answer));
	TRY(slurm_read_answer(fleet, login, answer, &places));
	if (!answer->n_jobs)
		return error_new("it is not in the queue");
	if (!places.ids.count)
		return error_new("it is not running, but %s", places.state);
	array_each(id, places.ids.items, places.ids.count)
		strings_addf(&ret->ids, "%s%s", *id, step);
	array_each(node, places.nodes.items, places.nodes.count)
		strings_add(&ret->nodes, *node);
	return NULL;
}

struct error *slurm_find_job(struct fleet *fleet, const char *typed, struct slurm_places *ret)
{
	return error_wrap(find_job(fleet, typed, ret), "job %s", typed);
}

void slurm_note_components(struct fleet *fleet, const struct strings *jobs)
{
	cleanup_strings struct strings distinct = { 0 };
	array_each(job, jobs->items, jobs->count)
		slurm_add_task_job(&distinct, *job);
	array_each(job, distinct.items, distinct.count) {
		cleanup_places struct slurm_places places = { 0 };
		error_free(slurm_find_job(fleet, *job, &places));
	}
}
