// The shell's side of the dialogue with bootstrap.sh. The script's lines carry a random mark, which
// tells them from whatever login scripts print.
#include "cli/fleet/transport/bootstrap.h"

#include <poll.h>
#include <sys/socket.h>

#include "cli/fleet/transport/payload.h"
#include "protocol/machines.h"
#include "protocol/relay_lines.h"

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

static char *new_mark(void)
{
	return xasprintf("expsh-%lx-%jx", random(), (uintmax_t)clock_now());
}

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

static struct error *send_all(const struct talk *talk, const void *data, size_t size)
{
	const char *bytes = data;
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

// Returns the script's list of agents, and gives their size in all.
static char *list_agents(size_t *total)
{
	struct buffer list = { 0 };
	*total = 0;
	array_each(payload, payloads, payload_count) {
		buffer_printf(&list, " %s:%s:%zu:%zu",
			      machine_kernel_name(payload_machine(payload)), payload->hash,
			      *total + 1, payload->agent.size);
		*total += payload->agent.size;
	}
	return buffer_take(&list);
}

// Returns the agent that an order such as " send aarch64" asks for, or NULL for any other order.
static const struct payload *find_asked(const char *order)
{
	array_each(payload, payloads, payload_count) {
		cleanup_free char *asking =
			xasprintf(" send %s", machine_kernel_name(payload_machine(payload)));
		if (!strcmp(order, asking))
			return payload;
	}
	return NULL;
}

static struct error *explain_foreign(const char *kernel_name)
{
	unsigned machine = machine_of_kernel_name(kernel_name);
	if (machine)
		return error_new("this host is %s, and this expsh has an agent only for %s\n"
				 "  In expsh's source, run scripts/install-packages cross, "
				 "and then scripts/build.",
				 machine_name(machine), machine_name(machine_own()));
	return error_new("the agent cannot run on this host, whose processor is %s\n"
			 "  It needs Linux on x86-64 or arm64.",
			 kernel_name);
}

// Returns the error that an order other than " send" and " ready" stands for.
static struct error *failure_of(const char *order)
{
	if (starts_with(order, " foreign "))
		return explain_foreign(order + strlen(" foreign "));
	if (starts_with(order, " unfit "))
		return error_new("the agent cannot run on this host: %s\n"
				 "  It needs Linux on x86-64 or arm64.",
				 order + strlen(" unfit "));
	if (starts_with(order, " fault "))
		return error_new("%s", order + strlen(" fault "));
	return error_new("%s", order);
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
	cleanup_free char *mark = new_mark();
	struct talk talk = {
		.carrier = carrier, .cancel = cancel, .patient = how->is_patient, .mark = mark
	};
	if (how->uses_sudo)
		TRY(become_root(&talk));
	cleanup_free char *agents = list_agents(&(size_t){ 0 });
	cleanup_free char *script =
		xasprintf("{\nmark=%s agents='%s' total= option=%s\n%s}\n", mark, agents,
			  how->has_streams ? "--streams" : "", payload_script);
	TRY(send_all(&talk, script, strlen(script)));
	for (;;) {
		cleanup_free char *order = NULL;
		TRY(read_order(&talk, &order));
		if (!strcmp(order, " ready"))
			break;
		const struct payload *asked = find_asked(order);
		if (!asked)
			return failure_of(order);
		TRY(send_all(&talk, asked->agent.bytes, asked->agent.size));
	}
	free(carrier_last_words(carrier)); // the login's noise explains no later failure
	return NULL;
}

static void append_quoted(struct buffer *line, const char *word)
{
	buffer_printf(line, " '");
	for (; *word; word++) {
		if (*word == '\'')
			buffer_printf(line, "'\\''");
		else
			buffer_append(line, word, 1);
	}
	buffer_printf(line, "'");
}

// sh may read ahead, so the command's input is sent only after the mark has come back.
struct error *bootstrap_command(struct carrier *carrier, const struct strings *command,
				bool is_patient, int cancel)
{
	cleanup_free char *mark = new_mark();
	struct talk talk = {
		.carrier = carrier, .cancel = cancel, .patient = is_patient, .mark = mark
	};
	cleanup_buffer struct buffer line = { 0 };
	buffer_printf(&line, "{ echo %s; exec", mark);
	array_each(word, command->items, command->count)
		append_quoted(&line, *word);
	buffer_printf(&line, "; }\n");
	TRY(send_all(&talk, buffer_text(&line), line.size));
	cleanup_free char *logged_in = NULL;
	return read_order(&talk, &logged_in);
}

// The task's first sh stays, and puts its node's name after the mark. If the script fails or the
// relay is killed, it says so both as an order and as a relay would, and reads the input to its
// end.
static char *relay_script(const char *mark)
{
	size_t total;
	cleanup_free char *agents = list_agents(&total);
	return xasprintf("{\n"
			 "trap : TERM INT HUP\n"
			 "mark=\"%s $SLURMD_NODENAME\" agents='%s' total=%zu option=--relay=%s\n"
			 "(\n%s) && exit\n"
			 "cause='the relay in the Slurm step has ended'\n"
			 "printf '\\n%%s fault %%s\\n' \"$mark\" \"$cause\"\n"
			 "printf '%%s %c%%s\\n' \"$SLURMD_NODENAME\" \"$cause\"\n"
			 "exec cat >/dev/null\n"
			 "}\n",
			 mark, agents, total, mark, payload_script, RELAY_END);
}

// Finds the node of an order such as " node7 send", and gives the order without the name.
static struct step_node *find_sender(struct step_node *nodes, size_t count, const char *order,
				     const char **rest)
{
	const char *name = order + strspn(order, " ");
	*rest = strchrnul(name, ' ');
	cleanup_free char *wanted = xstrndup(name, *rest - name);
	array_each(node, nodes, count)
		if (!strcmp(node->name, wanted))
			return node;
	return NULL;
}

// Reads one order from each of the nodes that `is_awaited` marks. Afterwards it marks those that
// have asked for the agent, and `awaited` is their number.
static struct error *read_round(const struct talk *talk, struct step_node *nodes, size_t count,
				bool *is_awaited, size_t *awaited)
{
	cleanup_free bool *asks = xcalloc(count, sizeof(bool));
	size_t asking = 0;
	while (*awaited) {
		cleanup_free char *whole = NULL;
		TRY(read_order(talk, &whole));
		const char *order;
		struct step_node *node = find_sender(nodes, count, whole, &order);
		if (!node)
			return error_new("a node that was not asked for has answered:%s", whole);
		size_t index = node - nodes;
		if (is_awaited[index])
			(*awaited)--;
		is_awaited[index] = false;
		if (find_asked(order)) {
			asks[index] = true;
			asking++;
		} else if (strcmp(order, " ready") != 0 && !node->error) {
			node->error = failure_of(order);
		}
	}
	memcpy(is_awaited, asks, count * sizeof(bool));
	*awaited = asking;
	return NULL;
}

// All nodes get the same input. So the agents are sent only once every node has answered, and each
// skips those that it does not need.
struct error *bootstrap_relays(struct carrier *srun, struct step_node *nodes, size_t count,
			       int cancel)
{
	cleanup_free char *mark = new_mark();
	struct talk talk = { .carrier = srun, .cancel = cancel, .mark = mark };
	cleanup_free char *script = relay_script(mark);
	TRY(send_all(&talk, script, strlen(script)));
	cleanup_free bool *is_awaited = xcalloc(count, sizeof(bool));
	memset(is_awaited, true, count * sizeof(bool));
	size_t awaited = count;
	TRY(read_round(&talk, nodes, count, is_awaited, &awaited));
	while (awaited) {
		array_each(payload, payloads, payload_count)
			TRY(send_all(&talk, payload->agent.bytes, payload->agent.size));
		TRY(read_round(&talk, nodes, count, is_awaited, &awaited));
	}
	free(carrier_last_words(srun));
	return send_all(&talk, mark, strlen(mark));
}
