// The agent's link to a shell, for unattended collection.
#include "hostd/agent/link.h"

#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "hostd/agent/debugger.h"
#include "hostd/agent/stack_dump.h"
#include "hostd/agent/unattended.h"
#include "hostd/spool/rendezvous.h"

#define REVIEW_INTERVAL (100 * MILLISECOND)

enum {
	// After this share of the silence that ends a link, another shell may take its place.
	SILENCE_TO_YIELD = 4,
	LONGEST_SETTINGS = 1 << 20
};

// Ends the pipes of an SSH session or of a local shell, which would otherwise wait for the agent.
static void let_go_of_standard_streams(void)
{
	cleanup_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
}

void link_set_none(struct agent *agent)
{
	buffer_clear(&agent->shell.in);
	buffer_clear(&agent->shell.out);
	agent->shell = (struct channel){ .read_fd = -1, .write_fd = -1, .closed = true };
	agent->has_shell = false;
	agent->heartbeat_due = NEVER;
}

void link_drop(struct agent *agent)
{
	if (agent->shell.read_fd == STDIN_FILENO)
		let_go_of_standard_streams();
	else
		close(agent->shell.read_fd);
	link_set_none(agent);
	agent_abandon_requests(agent);
	debugger_close(agent);
	stack_dump_work(agent, true);
	struct session *next;
	for (struct session *session = agent->sessions; session; session = next) {
		next = session->next;
		unattended_leave(agent, session->experiment);
	}
	channel_send(&agent->tracer, MESSAGE(SHELL_GONE, shell_gone, EMPTY));
}

static int accept_any(const struct agent *agent)
{
	for (const struct unattended *unattended = agent->unattended; unattended;
	     unattended = unattended->next) {
		int connection = rendezvous_accept(unattended->listener);
		if (connection >= 0)
			return connection;
	}
	return -1;
}

int64_t link_work(struct agent *agent)
{
	int64_t now = clock_now();
	if (agent->has_shell && !agent->unattended)
		return NEVER;
	if (now < agent->next_link_review)
		return agent->next_link_review;
	agent->next_link_review = now + REVIEW_INTERVAL;
	if (agent->has_shell && now < agent->last_ping + agent->silence / SILENCE_TO_YIELD)
		return agent->next_link_review;

	agent_ping_tracer(agent);
	int connection = accept_any(agent);
	if (connection < 0)
		return agent->next_link_review;
	if (agent->has_shell)
		link_drop(agent);
	channel_init(&agent->shell, connection, connection);
	agent->has_shell = true;
	agent->last_ping = now;
	agent->heartbeat_due = now + agent->silence;
	return now;
}

struct error *link_hand_over(struct agent *agent, const Wire__Message *attend)
{
	bool is_in_use = agent->unattended;
	for (const struct session *session = agent->sessions; session; session = session->next)
		is_in_use |= session->processes || session->adopter;
	if (is_in_use)
		return error_new("this shell's agent there is busy with another experiment, and "
				 "cannot make way for the one that has collected unattended\n"
				 "  Close that experiment, or use another shell.");
	TRY(rendezvous_connect(attend->attend->key, attend->attend->node, &agent->successor));
	struct buffer passed_on = { 0 };
	frame_pack(&passed_on, attend);
	// Of the requests that an idle agent gets, only those for Slurm can still be unanswered.
	for (const struct job_query *query = agent->job_queries; query; query = query->next)
		array_each(id, query->requests, query->request_count)
			frame_pack(&passed_on, MESSAGE(QUEUE, queue, query->question, .id = *id));
	buffer_append(&passed_on, buffer_text(&agent->shell.in), agent->shell.in.size);
	buffer_clear(&agent->shell.in);
	agent->shell.in = passed_on;
	return NULL;
}

// Sets *value if the file has a line for KillUserProcesses.
static void read_kill_setting(const char *path, bool *value)
{
	static const char *const yes[] = { "yes", "true", "on", "1" };
	cleanup_buffer struct buffer text = { 0 };
	error_free(file_read(AT_FDCWD, path, LONGEST_SETTINGS, &text));
	cleanup_free char *lines = buffer_take(&text);
	for (char *rest = lines; rest;) {
		char word[8];
		if (sscanf(strsep(&rest, "\n"), " KillUserProcesses = %7s", word) == 1)
			*value = strings_contain(&(struct strings){ (char **)yes, LENGTH(yes) },
						 word);
	}
}

// By default, systemd's login manager spares root.
static bool login_manager_kills(void)
{
	bool kills = false;
	read_kill_setting("/etc/systemd/logind.conf", &kills);
	glob_t overrides;
	if (!glob("/etc/systemd/logind.conf.d/*.conf", 0, NULL, &overrides)) {
		array_each(path, overrides.gl_pathv, overrides.gl_pathc)
			read_kill_setting(*path, &kills);
		globfree(&overrides);
	}
	return kills && geteuid() && getenv("XDG_SESSION_ID");
}

void link_check_can_stay(const struct agent *agent, struct strings *warnings)
{
	if (agent->orders_folder)
		return;
	if (getenv("SLURM_STEP_ID"))
		strings_add(
			warnings,
			"the agent runs in a Slurm step, which may end with this shell\n  For a "
			"job, another agent then takes over, after a gap of some seconds.");
	if (login_manager_kills())
		strings_add(warnings,
			    "the login manager kills the agent when this login ends "
			    "(KillUserProcesses=yes)\n  Start agents outside the login, with "
			    "--launcher 'ssh %h systemd-run --user --scope', after loginctl "
			    "enable-linger there.");
}
