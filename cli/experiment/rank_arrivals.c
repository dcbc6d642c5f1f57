// The ranks of a launched mpirun or srun.
#include "cli/experiment/rank_arrivals.h"

#include "cli/experiment/join.h"
#include "cli/experiment/reports.h"
#include "cli/fleet/hostlist.h"

// From the first rank to the last; their gates open by themselves after twice this.
#define STRAGGLING (60 * SECOND)
#define QUIET_TIME (30 * SECOND)
enum {
	LONGEST_LINE = 4096
};

void rank_arrivals_begin(struct rank_arrivals *rank_arrivals, struct experiment *experiment)
{
	*rank_arrivals = (struct rank_arrivals){ 0 };
	snprintf(rank_arrivals->mark, sizeof(rank_arrivals->mark), "expsh-rank-%lx%lx", random(),
		 random());
	experiment->rank_arrivals = rank_arrivals;
}

static bool take_arrival(struct rank_arrivals *rank_arrivals, const char *line)
{
	const char *mark = strstr(line, rank_arrivals->mark);
	cleanup_free char *words = xstrdup(mark ? mark + strlen(rank_arrivals->mark) : "");
	char *rest = words + (*words == ' ');
	const char *node = strsep(&rest, " ");
	uint32_t numbers[3];
	array_each(number, numbers, LENGTH(numbers))
		if (!rest || !id_parse(strsep(&rest, " "), number))
			return false;
	array_push(rank_arrivals->arrivals, rank_arrivals->count,
		   { xstrdup(node), xstrndup(rest ?: "", strspn(rest ?: "", "0123456789")),
		     (int32_t)numbers[0], (int32_t)numbers[1] });
	rank_arrivals->expected = numbers[2];
	return true;
}

static void pass_on(const struct experiment *experiment, bool is_error, struct buffer *text,
		    size_t size)
{
	const struct listener *listener = &experiment->fleet->listener;
	if (size)
		listener->on_output(listener->context, is_error, buffer_text(text), size);
	buffer_consume(text, size);
}

void rank_arrivals_take_output(struct experiment *experiment, bool is_error, const void *bytes,
			       size_t size)
{
	struct buffer *text = &experiment->rank_arrivals->unfinished[is_error];
	buffer_append(text, bytes, size);
	for (const char *end; (end = memchr(buffer_text(text), '\n', text->size));) {
		size_t length = end + 1 - buffer_text(text);
		cleanup_free char *line = xstrndup(buffer_text(text), length);
		if (take_arrival(experiment->rank_arrivals, line))
			buffer_consume(text, length);
		else
			pass_on(experiment, is_error, text, length);
	}
	pass_on(experiment, is_error, text, text->size > LONGEST_LINE ? text->size : 0);
}

void rank_arrivals_end(struct experiment *experiment)
{
	struct rank_arrivals *rank_arrivals = take_ptr(experiment->rank_arrivals);
	for (int is_error = 0; is_error < 2; is_error++) {
		pass_on(experiment, is_error, &rank_arrivals->unfinished[is_error],
			rank_arrivals->unfinished[is_error].size);
		buffer_clear(&rank_arrivals->unfinished[is_error]);
	}
	array_each(arrival, rank_arrivals->arrivals, rank_arrivals->count) {
		free(arrival->node);
		free(arrival->job);
	}
	free(rank_arrivals->arrivals);
}

// A job may wait in its queue for any time before the first rank comes.
static struct error *await_arrivals(struct experiment *experiment, const struct member *launcher)
{
	const struct rank_arrivals *rank_arrivals = experiment->rank_arrivals;
	struct loop *loop = experiment->fleet->loop;
	const char *name = path_base(launcher->program.items[0]);
	for (int64_t deadline = NEVER, hint = clock_now() + QUIET_TIME;
	     !rank_arrivals->count || rank_arrivals->count < rank_arrivals->expected;
	     loop_turn(loop, NEVER)) {
		TRY(loop_check(loop));
		cleanup_free char *fate = reports_describe_status(launcher->process.status);
		if (launcher->state != MEMBER_ATTACHED)
			return error_new("%s %s before all its ranks had started", name, fate);
		if (clock_now() > deadline)
			return error_new("only %zu of %s's %zu ranks have started",
					 rank_arrivals->count, name, rank_arrivals->expected);
		if (!rank_arrivals->count && clock_now() > hint) {
			fleet_warn_now(experiment->fleet,
				       "no rank has reported yet\n  Ranks report on their standard "
				       "error, which must reach %s's own.",
				       name);
			hint = NEVER;
		}
		deadline = rank_arrivals->count ? MIN(deadline, clock_now() + STRAGGLING) : NEVER;
		loop_progress(loop, "waiting for %s's ranks: %zu so far", name,
			      rank_arrivals->count);
	}
	return NULL;
}

// Other nodes are logged in to as the launcher's is.
static char *name_host(const struct experiment_node *launchers, const char *node)
{
	const char *at = strrchr(launchers->name, '@'), *own = launchers->host->hello->hostname;
	size_t length = strcspn(own, ".");
	if (strcspn(node, ".") == length && !strncmp(own, node, length))
		return xstrdup(launchers->name);
	return xasprintf("%.*s%s", at ? (int)(at + 1 - launchers->name) : 0, launchers->name, node);
}

static struct error *add_ranks(struct experiment *experiment, const struct strings *hosts,
			       struct members *ret)
{
	const struct rank_arrivals *rank_arrivals = experiment->rank_arrivals;
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	for (size_t i = 0; i < hosts->count; i++) {
		cleanup_free char *pid = xasprintf("%d", rank_arrivals->arrivals[i].pid);
		join_send_find(fanout, fleet_find_host(experiment->fleet, hosts->items[i]),
			       &(struct target){ .pids = { &pid, 1 } }, NULL);
	}
	TRY(fanout_wait(fanout, "finding ranks"));
	for (size_t i = 0; i < fanout->count; i++) {
		const Wire__Reply *reply = fanout->calls[i]->reply;
		struct experiment_node *node = experiment_find_node(experiment, hosts->items[i]);
		const Wire__Process *found =
			reply->n_processes && node->host ? reply->processes[0] : NULL;
		if (!found || *found->refusal || !strstr(found->command, rank_arrivals->mark))
			return error_new(
				"%s: %s", node->name,
				found && *found->refusal
					? found->refusal
					: "the rank that reported from there is not to be found");
		struct member *member =
			*array_push(ret->items, ret->count, join_add(experiment, node, found));
		member->launched = true;
		member->gate = rank_arrivals->arrivals[i].sleeper;
	}
	return NULL;
}

struct error *rank_arrivals_gather(struct experiment *experiment, struct member *launcher,
				   struct members *ret)
{
	TRY(members_sync_one(experiment, launcher) ?: await_arrivals(experiment, launcher));
	cleanup_strings struct strings hosts = { 0 }, distinct = { 0 };
	array_each(arrival, experiment->rank_arrivals->arrivals, experiment->rank_arrivals->count) {
		const char *host = *array_push(hosts.items, hosts.count,
					       name_host(launcher->node, arrival->node));
		strings_add(&distinct, host);
		fleet_note_job(experiment->fleet, host, arrival->job);
	}
	hostlist_drop_repeats(&distinct);
	return experiment_connect(experiment, &distinct) ?: add_ranks(experiment, &hosts, ret);
}

struct error *rank_arrivals_await_programs(struct experiment *experiment)
{
	struct loop *loop = experiment->fleet->loop;
	int64_t deadline = clock_now() + STRAGGLING;
	for (size_t i = 0; i < experiment->member_count; i++) {
		const struct member *member = experiment->members[i];
		for (; member->gate && member->state == MEMBER_ATTACHED;
		     loop_turn(loop, deadline)) {
			TRY(loop_check(loop));
			if (clock_now() > deadline)
				return error_new("%s: rank %d has not started its program",
						 member->node->name, member->process.rank);
			loop_progress(loop, "starting rank %d", member->process.rank);
		}
	}
	return NULL;
}
