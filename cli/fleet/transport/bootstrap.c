// The shell's side of the dialogue with bootstrap.sh. The script's lines carry a random mark, which
// tells them from whatever login scripts print.
#include "cli/fleet/transport/bootstrap.h"

#include <poll.h>
#include <sys/socket.h>

#include "cli/fleet/transport/payload.h"
#include "config.h"

#define SILENCE (30 * SECOND)

enum {
	NOISE_LIMIT = 64 << 20,
	LINE_LIMIT = 4096
};

struct talk {
	struct carrier *carrier;
	int cancel;
	bool patient;
	char *mark;
};

static struct error *await(const struct talk *talk, short events)
{
	return carrier_await(talk->carrier->fd, events, talk->cancel,
			     talk->patient ? NEVER : clock_now() + SILENCE);
}

static struct error *hung_up(const struct talk *talk)
{
	carrier_wait(talk->carrier, clock_now() + SECOND);
	cleanup_free char *words = carrier_last_words(talk->carrier);
	return error_new("%s",
			 *words ? words : "the connection closed before the agent had started");
}

static struct error *send_all(const struct talk *talk, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		TRY(await(talk, POLLOUT));
		ssize_t sent = send(talk->carrier->fd, bytes + done, size - done, MSG_NOSIGNAL);
		if (sent < 0 && errno != EAGAIN)
			return hung_up(talk);
		if (sent > 0)
			done += sent;
	}
	return NULL;
}

// Gives what follows the mark in the script's next line. Reads nothing beyond that line, as the
// agent's first message may follow it.
static struct error *read_order(const struct talk *talk, char **ret)
{
	cleanup_buffer struct buffer line = { 0 };
	for (size_t total = 0; total < NOISE_LIMIT;) {
		TRY(await(talk, POLLIN));
		char *room = buffer_reserve(&line, LINE_LIMIT);
		ssize_t got = recv(talk->carrier->fd, room, LINE_LIMIT, MSG_PEEK);
		if (got <= 0)
			return hung_up(talk);
		const char *end = memchr(room, '\n', got);
		got = recv(talk->carrier->fd, room, end ? end - room + 1 : got, 0);
		buffer_commit(&line, MAX(got, 0));
		total += MAX(got, 0);
		if (!end) {
			buffer_consume(&line, line.size - MIN(line.size, LINE_LIMIT));
			continue;
		}
		const char *order =
			memmem(buffer_text(&line), line.size, talk->mark, strlen(talk->mark));
		if (order) {
			order += strlen(talk->mark);
			*ret = xstrndup(order, strcspn(order, "\n"));
			return NULL;
		}
		buffer_consume(&line, line.size);
	}
	return error_new("the login printed more than %d bytes, and the agent did not start",
			 NOISE_LIMIT);
}

static struct error *unfit_host(const char *reason)
{
	return error_new(
		"the agent cannot run on this host: %s\n  It needs Linux on " PROCESSOR_NAME ".",
		reason);
}

// Has the far sh hand its input to another that runs as root. The first stays, so that a local one
// can be killed like any carrier. The variables are those that the script and the agent read.
static struct error *become_root(const struct talk *talk)
{
	cleanup_free char *line =
		xasprintf("{ echo %s in; sudo -n env EXPSH_AGENT_DIR=\"$EXPSH_AGENT_DIR\" "
			  "${SLURM_STEP_ID:+SLURM_STEP_ID=$SLURM_STEP_ID} sh -c 'echo %s root; "
			  "exec sh'; exit; }\n",
			  talk->mark, talk->mark);
	TRY(send_all(talk, line, strlen(line)));
	cleanup_free char *logged_in = NULL;
	TRY(read_order(talk, &logged_in));
	cleanup_free char *is_root = NULL;
	cleanup_error struct error *err = read_order(talk, &is_root);
	if (!err || err->code == ECANCELED)
		return take_ptr(err);
	return error_new("the agent cannot start through sudo: %s\n"
			 "  sudo=1 needs the right to run any command without a password.",
			 err->message);
}

struct error *bootstrap_agent(struct carrier *carrier, const struct bootstrap *how, int cancel)
{
	cleanup_free char *mark = xasprintf("expsh-%lx-%jx", random(), (uintmax_t)clock_now());
	struct talk talk = {
		.carrier = carrier, .cancel = cancel, .patient = how->is_patient, .mark = mark
	};
	if (how->uses_sudo)
		TRY(become_root(&talk));
	size_t size = payload_agent_end - payload_agent;
	cleanup_free char *script = xasprintf("{\nmark=%s name=hostd-%s size=%zu streams=%s\n%s}\n",
					      mark, payload_agent_hash, size,
					      how->has_streams ? "--streams" : "", payload_script);
	TRY(send_all(&talk, script, strlen(script)));
	for (;;) {
		cleanup_free char *order = NULL;
		TRY(read_order(&talk, &order));
		if (!strcmp(order, " ready"))
			break;
		if (starts_with(order, " unfit "))
			return unfit_host(order + strlen(" unfit "));
		if (starts_with(order, " fault "))
			return error_new("%s", order + strlen(" fault "));
		if (strcmp(order, " send") != 0)
			return error_new("%s", order);
		TRY(send_all(&talk, payload_agent, size));
	}
	free(carrier_last_words(carrier)); // the login's noise explains no later failure
	return NULL;
}
