// Collection that goes on without a shell.
#include "hostd/agent/unattended.h"

#include <utlist.h>

#include "hostd/agent/adoption.h"
#include "hostd/agent/attach.h"
#include "hostd/agent/job_agent.h"
#include "hostd/agent/link.h"
#include "hostd/agent/output.h"
#include "hostd/agent/session.h"
#include "hostd/spool/folder.h"
#include "hostd/spool/leftovers.h"
#include "hostd/spool/rendezvous.h"

// The rest of the spool's room is for the last batch.
#define FULL (15.0 / 16)

struct unattended *unattended_find(const struct agent *agent, uint32_t experiment)
{
	struct unattended *unattended;
	LL_SEARCH_SCALAR(agent->unattended, unattended, experiment, experiment);
	return unattended;
}

static bool is_attended(const struct unattended *unattended)
{
	return unattended->stage == UNATTENDED_FETCHING || unattended->stage == UNATTENDED_LIVE;
}

bool unattended_is_alone(const struct agent *agent, uint32_t experiment)
{
	const struct unattended *unattended = unattended_find(agent, experiment);
	return unattended && !is_attended(unattended);
}

static void add_to_spool(struct agent *agent, struct unattended *unattended, Wire__Message *message)
{
	// A job's node may be killed soon after a process has ended.
	bool is_urgent = message->body_case == WIRE__MESSAGE__BODY_ENDED ||
			 message->body_case == WIRE__MESSAGE__BODY_ADOPTED ||
			 message->body_case == WIRE__MESSAGE__BODY_OPENED ||
			 message->body_case == WIRE__MESSAGE__BODY_STOPPED;
	message->time = clock_now() - agent->clock_offset;
	spool_add(unattended->spool, message, is_urgent);
	if (unattended->stage == UNATTENDED_LIVE)
		frame_pack(&agent->shell.out, message);
	if (unattended->stage == UNATTENDED_STOPPING &&
	    message->body_case == WIRE__MESSAGE__BODY_STOPPED)
		unattended->stage = UNATTENDED_STOPPED;
}

static bool is_for_the_file(const Wire__Message *message)
{
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_BATCH:
	case WIRE__MESSAGE__BODY_NOTICE:
	case WIRE__MESSAGE__BODY_ADOPTED:
	case WIRE__MESSAGE__BODY_REPLACED:
	case WIRE__MESSAGE__BODY_ENDED:
	case WIRE__MESSAGE__BODY_STOPPED:
		return true;
	default:
		return false;
	}
}

void unattended_route(struct agent *agent, struct buffer *messages)
{
	while (agent->unattended && messages->size) {
		cleanup_message Wire__Message *message = NULL;
		error_free(frame_unpack(messages, &message));
		if (!message) // it is over the limit, which the shell will report
			break;
		struct unattended *unattended = unattended_find(agent, message->experiment);
		if (unattended && is_for_the_file(message))
			add_to_spool(agent, unattended, message);
		else
			frame_pack(&agent->shell.out, message);
	}
	buffer_append(&agent->shell.out, buffer_text(messages), messages->size);
	channel_flush(&agent->shell);
}

struct error *unattended_begin(struct agent *agent, uint32_t experiment, const Wire__Attend *terms)
{
	cleanup_close int listener = -1;
	TRY(rendezvous_listen(terms->key, terms->node, &listener));
	const char *parent = *terms->spool_dir ? terms->spool_dir : agent->folder;
	cleanup_free char *folder = spool_folder_path(parent, terms->key);
	TRY(spool_folder_make(folder));
	int64_t predecessor_end = spool_folder_last_write(folder, terms->node);
	struct spool *spool;
	TRY(spool_open(folder, terms->node, terms->stream, terms->spool_size, &spool));
	leftovers_note(agent->folder, terms, folder);

	struct unattended *unattended =
		NEW(struct unattended, .experiment = experiment, .terms = message_copy(terms),
		    .listener = take_fd(&listener), .folder = take_ptr(folder), .spool = spool,
		    .builds_on_unspooled = session_get(agent, experiment)->journal.thread_count > 0,
		    .predecessor_end = predecessor_end);
	LL_APPEND(agent->unattended, unattended);
	cleanup_message Wire__Hello *hello = agent_describe_host();
	Wire__Opened *opened = BODY(Opened, opened, .node = terms->node, .hello = hello);
	add_to_spool(agent, unattended, MESSAGE(OPENED, opened, opened, .experiment = experiment));
	return NULL;
}

static void unattended_free(struct agent *agent, struct unattended *unattended)
{
	LL_DELETE(agent->unattended, unattended);
	close(unattended->listener);
	job_steps_clear(&unattended->job_steps, false);
	spool_reader_clear(&unattended->reader);
	spool_free(unattended->spool);
	message_free(unattended->terms);
	free(unattended->folder);
	free(unattended);
}

static struct error *attend(struct agent *agent, const Wire__Message *request, Wire__Reply *reply)
{
	const Wire__Attend *terms = request->attend;
	struct unattended *unattended = unattended_find(agent, request->experiment);
	if (unattended) {
		unattended->terms->duration = terms->duration;
		unattended->spool->limit = terms->spool_size;
		unattended->stage = UNATTENDED_FETCHING;
	} else if (terms->only_to_waiting) {
		reply->is_absent = true;
		return NULL;
	} else {
		TRY(unattended_begin(agent, request->experiment, terms));
		unattended = unattended_find(agent, request->experiment);
	}
	cleanup_strings struct strings warnings = { 0 };
	spool_folder_check(unattended->folder, &warnings);
	link_check_can_stay(agent, &warnings);
	array_each(warning, warnings.items, warnings.count)
		array_push(reply->warnings, reply->n_warnings, xstrdup(*warning));
	return NULL;
}

static void fetch(struct agent *agent, struct unattended *unattended, const Wire__Fetch *request,
		  Wire__Reply *reply)
{
	const struct spool *spool = unattended->spool;
	const char *node = request->of_all_nodes ? NULL : unattended->terms->node;
	Wire__Fetched *fetched = NEW_BODY(Fetched, fetched);
	reply->fetched = fetched;
	fetched->has_more = spool_read(&unattended->reader, unattended->folder, node, request,
				       &agent->shell.out);
	if (fetched->has_more)
		return;
	if (unattended->stage == UNATTENDED_FETCHING) {
		buffer_append(&agent->shell.out, buffer_text(&spool->held), spool->held.size);
		unattended->stage = UNATTENDED_LIVE;
	}
	fetched->last =
		NEW_BODY(Position, position, .stream = spool->stream, .sequence = spool->added);
	const struct session *session = session_get(agent, unattended->experiment);
	for (const struct process *process = session->processes; process; process = process->next)
		array_push(fetched->processes, fetched->n_processes,
			   NEW_BODY(Configure, configure, .pid = process->pid,
				    .launched = process->wanted->launched,
				    .is_launcher = process->wanted->is_launcher));
}

static void dismiss(struct agent *agent, struct unattended *unattended, bool of_all_nodes)
{
	job_steps_clear(&unattended->job_steps, of_all_nodes);
	spool_folder_remove(unattended->folder, of_all_nodes ? NULL : unattended->terms->node);
	leftovers_forget(agent->folder, unattended->terms);
	session_get(agent, unattended->experiment)->journal.least_grain = 0;
	unattended_free(agent, unattended);
}

static struct error *serve(struct agent *agent, const Wire__Message *request, Wire__Reply *reply)
{
	struct unattended *unattended = unattended_find(agent, request->experiment);
	if (!unattended)
		return error_new("the agent has no spool for this experiment");
	int64_t shell_time = clock_now() - agent->clock_offset;
	switch (request->body_case) {
	case WIRE__MESSAGE__BODY_FETCH:
		fetch(agent, unattended, request->fetch, reply);
		return NULL;
	case WIRE__MESSAGE__BODY_STORED:
		spool_on_stored(unattended->spool, request->stored);
		return NULL;
	case WIRE__MESSAGE__BODY_ORDERS:
		return job_steps_set_orders(&unattended->job_steps, request,
					    clock_read(CLOCK_REALTIME) - shell_time);
	default:
		dismiss(agent, unattended, request->dismiss->of_all_nodes);
		return NULL;
	}
}

void unattended_serve(struct agent *agent, const Wire__Message *request)
{
	cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
	if (request->body_case != WIRE__MESSAGE__BODY_ATTEND) {
		agent_reply(agent, request->id, reply, serve(agent, request, reply));
		return;
	}
	bool is_anothers = !unattended_find(agent, request->experiment) &&
			   rendezvous_is_taken(request->attend->key, request->attend->node);
	if (!is_anothers) {
		agent_reply(agent, request->id, reply, attend(agent, request, reply));
		return;
	}
	struct error *err = link_hand_over(agent, request);
	if (err)
		agent_reply(agent, request->id, NULL, err);
}

void unattended_leave(struct agent *agent, uint32_t experiment)
{
	struct unattended *unattended = unattended_find(agent, experiment);
	if (unattended && unattended->builds_on_unspooled && !unattended->spool->stored) {
		dismiss(agent, unattended, false);
		unattended = NULL;
	}
	if (!unattended) {
		session_close(agent, experiment);
		return;
	}
	if (!is_attended(unattended))
		return;
	unattended->stage = UNATTENDED_ALONE;
	unattended->ends_at = clock_now() + unattended->terms->duration;
	attach_let_run(agent, session_get(agent, experiment));
}

static bool awaits_job(const struct unattended *unattended)
{
	return unattended->job_steps.orders && !unattended->job_steps.is_over;
}

static void stop_collecting(struct agent *agent, struct unattended *unattended, const char *reason)
{
	struct session *session = session_get(agent, unattended->experiment);
	bool is_out_of_room = spool_fullness(unattended->spool) >= FULL;
	bool is_out_of_time = !is_attended(unattended) && clock_now() >= unattended->ends_at;
	bool is_early =
		awaits_job(unattended) || (session->adopter && (is_out_of_room || is_out_of_time));
	Wire__Stopped *stopped =
		BODY(Stopped, stopped, .reason = (char *)reason, .is_early = is_early);
	session_let_go(agent, session);
	namer_send(agent->namer,
		   MESSAGE(STOPPED, stopped, stopped, .experiment = unattended->experiment));
}

static char *describe_fullness(const struct spool *spool)
{
	if (spool->failure)
		return xasprintf("its spool could not be written (%s)", spool->failure->message);
	return xstrdup("its spool was full (spool_size)");
}

// Returns why an agent that is alone is to end, or NULL.
static char *find_reason_to_end(struct agent *agent, const struct unattended *unattended)
{
	const struct session *session = session_get(agent, unattended->experiment);
	if (clock_now() >= unattended->ends_at) {
		cleanup_free char *duration = duration_format(unattended->terms->duration);
		return xasprintf("its time was up (unattended=%s)", duration);
	}
	if (unattended->spool->is_broken || spool_fullness(unattended->spool) >= FULL)
		return describe_fullness(unattended->spool);
	if (job_agent_is_called_off(agent, unattended))
		return xstrdup("the login host's agent has ended it");
	if (!session->processes && !session->adopter && !awaits_job(unattended))
		return xstrdup("nothing was left to collect from");
	return NULL;
}

// The less room is left, the longer the time over which records are summed into one row.
static int64_t choose_grain(const struct spool *spool)
{
	static const struct {
		double fullness;
		int64_t grain;
	} levels[] = { { 7.0 / 8, 600 * SECOND },
		       { 3.0 / 4, 60 * SECOND },
		       { 5.0 / 8, 5 * SECOND },
		       { 1.0 / 2, SECOND } };
	array_each(level, levels, LENGTH(levels))
		if (spool_fullness(spool) >= level->fullness)
			return level->grain;
	return 0;
}

static void follow_jobs(struct agent *agent, struct unattended *unattended)
{
	cleanup_strings struct strings warnings = { 0 };
	job_steps_work(&unattended->job_steps, &agent->job_queries, &warnings);
	array_each(warning, warnings.items, warnings.count)
		session_notify(agent, unattended->experiment, *warning);
	if (unattended->job_steps.is_over)
		adoption_end(session_get(agent, unattended->experiment));
}

static void work(struct agent *agent, struct unattended *unattended)
{
	struct session *session = session_get(agent, unattended->experiment);
	struct spool *spool = unattended->spool;
	if (clock_now() >= spool->write_due)
		spool_write(spool);
	session->journal.least_grain = choose_grain(spool);
	follow_jobs(agent, unattended);
	job_agent_review_orders(agent, unattended);

	if (is_attended(unattended) && session->processes && spool_fullness(spool) >= FULL) {
		cleanup_free char *reason = describe_fullness(spool);
		stop_collecting(agent, unattended, reason);
	}
	if (unattended->stage == UNATTENDED_ALONE) {
		cleanup_free char *reason = find_reason_to_end(agent, unattended);
		if (reason) {
			unattended->stage = UNATTENDED_STOPPING;
			output_name_unsent(agent, session);
			stop_collecting(agent, unattended, reason);
			job_steps_clear(&unattended->job_steps, true);
		}
	}
	// What could not be written waits in memory for a shell, as long as the agent may stay.
	bool may_end = !spool->held.size || spool->is_broken || clock_now() >= unattended->ends_at;
	if (unattended->stage == UNATTENDED_STOPPED && may_end) {
		spool_write(spool);
		session_close(agent, unattended->experiment);
		unattended_free(agent, unattended);
	}
}

int64_t unattended_work(struct agent *agent)
{
	if (!agent->unattended)
		return NEVER;
	struct unattended *unattended, *next;
	LL_FOREACH_SAFE(agent->unattended, unattended, next)
		work(agent, unattended);
	return clock_now() + SLICE;
}

void unattended_stop_all(struct agent *agent, const char *reason)
{
	for (struct unattended *unattended = agent->unattended; unattended;
	     unattended = unattended->next)
		if (is_attended(unattended) || unattended->stage == UNATTENDED_ALONE)
			stop_collecting(agent, unattended, reason);
}

void unattended_close_all(struct agent *agent)
{
	while (agent->unattended) {
		spool_write(agent->unattended->spool);
		unattended_free(agent, agent->unattended);
	}
}
