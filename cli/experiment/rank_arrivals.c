// The ranks of a launched mpirun or srun.
#include "cli/experiment/rank_arrivals.h"

#include "cli/experiment/join.h"
#include "cli/experiment/reports.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/slurm.h"
#include "protocol/launchers.h"

// The longest wait from the first rank to the last. The gates open by themselves after twice this.
#define STRAGGLING (60 * SECOND)
#define QUIET_TIME (30 * SECOND)
// Where the number of ranks is not known, all are taken to have come after this long without one.
#define SETTLING_TIME (5 * SECOND)
enum {
	LONGEST_LINE = 4096
};

void rank_arrivals_begin(struct rank_arrivals *rank_arrivals, struct experiment *experiment)
{
	*rank_arrivals = (struct rank_arrivals){ 0 };
	snprintf(rank_arrivals->mark, sizeof(rank_arrivals->mark), "expsh-rank-%lx%lx", random(),
		 random());
	experiment->members.rank_arrivals = rank_arrivals;
}

static bool take_number(char **rest, uint32_t *ret)
{
	return *rest && id_parse(strsep(rest, " "), ret);
}

// Takes in a line with "MARK NODE PID SLEEPER RANKS JOB". Returns false for any other line.
static bool take_arrival(struct rank_arrivals *rank_arrivals, const char *line)
{
	const char *mark = strstr(line, rank_arrivals->mark);
	if (!mark)
		return false;
	cleanup_free char *words = xstrdup(mark + strlen(rank_arrivals->mark));
	char *rest = *words == ' ' ? words + 1 : words;
	const char *node = strsep(&rest, " ");
	uint32_t pid, sleeper, expected;
	if (!take_number(&rest, &pid) || !take_number(&rest, &sleeper) ||
	    !take_number(&rest, &expected))
		return false;
	const char *job = rest ?: "";
	struct arrival arrival = {
		.node = xstrdup(node),
		.job = xstrndup(job, strspn(job, "0123456789")),
		.pid = (int32_t)pid,
		.sleeper = (int32_t)sleeper,
	};
	array_push(rank_arrivals->arrivals, rank_arrivals->count, arrival);
	rank_arrivals->expected = expected;
	rank_arrivals->last_time = clock_now();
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
	struct buffer *text = &experiment->members.rank_arrivals->unfinished[is_error];
	buffer_append(text, bytes, size);
	for (;;) {
		const char *end = memchr(buffer_text(text), '\n', text->size);
		if (!end)
			break;
		size_t length = end + 1 - buffer_text(text);
		cleanup_free char *line = xstrndup(buffer_text(text), length);
		if (take_arrival(experiment->members.rank_arrivals, line))
			buffer_consume(text, length);
		else
			pass_on(experiment, is_error, text, length);
	}
	if (text->size > LONGEST_LINE)
		pass_on(experiment, is_error, text, text->size);
}

void rank_arrivals_end(struct experiment *experiment)
{
	struct rank_arrivals *rank_arrivals = take_ptr(experiment->members.rank_arrivals);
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

static bool have_all_arrived(const struct rank_arrivals *rank_arrivals)
{
	if (!rank_arrivals->count)
		return false;
	if (rank_arrivals->expected)
		return rank_arrivals->count >= rank_arrivals->expected;
	return clock_now() >= rank_arrivals->last_time + SETTLING_TIME;
}

// A job may wait in its queue for any time before the first rank comes.
static struct error *await_arrivals(struct experiment *experiment, const struct member *launcher)
{
	const struct rank_arrivals *rank_arrivals = experiment->members.rank_arrivals;
	struct loop *loop = experiment->fleet->loop;
	const struct strings *words = &launcher->program;
	const char *name = path_base(words->items[launcher_find(words->items, words->count)]);
	int64_t deadline = NEVER;
	int64_t hint = clock_now() + QUIET_TIME;
	while (!have_all_arrived(rank_arrivals)) {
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
		if (rank_arrivals->expected && deadline == NEVER)
			deadline = clock_now() + STRAGGLING;
		loop_progress(loop, "waiting for %s's ranks: %zu so far", name,
			      rank_arrivals->count);
		loop_turn(loop, clock_now() + SECOND);
	}
	if (!rank_arrivals->expected)
		strings_addf(
			&experiment->fleet->warnings,
			"%s does not tell the number of ranks, so the %zu that have started are "
			"taken for all\n  A later one would wait for two minutes, and not be "
			"profiled. Give the number with -n.",
			name, rank_arrivals->count);
	return NULL;
}

// The name by which to reach a rank's node. It has the same user@ as the launcher's host.
static char *name_host(const struct experiment_node *launcher_node, const char *node)
{
	if (host_has_hostname(launcher_node->host, node))
		return xstrdup(launcher_node->name);
	cleanup_free char *user = slurm_user_of(launcher_node->name);
	return xasprintf("%s%s", user, node);
}

static struct error *add_ranks(struct experiment *experiment, const struct strings *hosts,
			       struct members *ret)
{
	const struct rank_arrivals *rank_arrivals = experiment->members.rank_arrivals;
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
		if (found && *found->refusal)
			return error_new("%s: %s", node->name, found->refusal);
		if (!found || !strstr(found->command, rank_arrivals->mark))
			return error_new("%s: the rank that reported from there is not to be found",
					 node->name);
		struct member *member = join_add(experiment, node, found);
		array_push(ret->items, ret->count, member);
		member->launched = true;
		member->gate = rank_arrivals->arrivals[i].sleeper;
	}
	return NULL;
}

struct error *rank_arrivals_gather(struct experiment *experiment, struct member *launcher,
				   struct members *ret)
{
	TRY(members_sync_one(experiment, launcher));
	TRY(await_arrivals(experiment, launcher));
	cleanup_strings struct strings hosts = { 0 }; // one for each arrival
	cleanup_strings struct strings distinct = { 0 };
	cleanup_strings struct strings jobs = { 0 };
	array_each(arrival, experiment->members.rank_arrivals->arrivals,
		   experiment->members.rank_arrivals->count) {
		cleanup_free char *host = name_host(launcher->node, arrival->node);
		strings_add(&hosts, host);
		strings_add(&distinct, host);
		strings_add(&jobs, arrival->job);
		fleet_note_job(experiment->fleet, host, arrival->job, NULL);
	}
	slurm_note_components(experiment->fleet, &jobs);
	hostlist_drop_repeats(&distinct);
	TRY(experiment_connect(experiment, &distinct));
	return add_ranks(experiment, &hosts, ret);
}

struct error *rank_arrivals_await_programs(struct experiment *experiment)
{
	struct loop *loop = experiment->fleet->loop;
	int64_t deadline = clock_now() + STRAGGLING;
	for (size_t i = 0; i < experiment->members.count; i++) {
		const struct member *member = experiment->members.items[i];
		while (member->gate && member->state == MEMBER_ATTACHED) {
			TRY(loop_check(loop));
			if (clock_now() > deadline)
				return error_new("%s: rank %d has not started its program",
						 member->node->name, member->process.rank);
			loop_progress(loop, "starting rank %d", member->process.rank);
			loop_turn(loop, deadline);
		}
	}
	return NULL;
}
