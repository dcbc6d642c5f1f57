// The output of launched programs, on its way to the user.
#include "hostd/agent/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <utlist.h>

#include "hostd/agent/session.h"
#include "hostd/agent/unattended.h"
#include "hostd/kernel/task.h"

enum {
	PIECE = 256 << 10,
	PIECES_A_TICK = 8
};

struct stream {
	char *path;
	int fd;
	off_t sent;
};

struct output {
	pid_t pid; // 0 until the program has started
	uint64_t start;
	struct stream streams[2]; // standard output and standard error
	struct output *next;
};

struct error *output_open(struct agent *agent, struct session *session, char *paths[2])
{
	struct output *output = NEW(struct output, .streams = { { .fd = -1 }, { .fd = -1 } });
	LL_APPEND(session->outputs, output);
	for (int i = 0; i < 2; i++) {
		struct stream *stream = &output->streams[i];
		stream->path = xasprintf("%s/%s-XXXXXX", agent->folder, i ? "stderr" : "stdout");
		paths[i] = stream->path;
		stream->fd = mkostemp(stream->path, O_CLOEXEC);
		if (stream->fd < 0)
			return error_os(errno,
					"cannot create a file in %s for the program's output",
					agent->folder);
	}
	return NULL;
}

void output_started(struct session *session, const Wire__Process *process)
{
	struct output *last = session->outputs;
	while (last && last->next)
		last = last->next;
	if (last && !last->pid) {
		last->pid = process->pid;
		last->start = process->start;
	}
}

// Returns whether there may be more to send.
static bool relay_piece(struct agent *agent, uint32_t experiment, struct stream *stream,
			bool is_error)
{
	struct stat status;
	if (fstat(stream->fd, &status) || status.st_size == stream->sent)
		return false;
	if (status.st_size < stream->sent) // reopened, as by "> /dev/stderr"
		stream->sent = 0;
	cleanup_free uint8_t *bytes = xrealloc(NULL, PIECE);
	ssize_t got = pread(stream->fd, bytes, PIECE, stream->sent);
	if (got <= 0)
		return false;
	Wire__Output *piece = BODY(Output, output, .is_error = is_error, .data = { got, bytes });
	namer_send(agent->namer, MESSAGE(OUTPUT, output, piece, .experiment = experiment));
	stream->sent += got;
	// What has been sent need take no room on the disk.
	off_t whole = stream->sent / PIECE * PIECE;
	if (whole)
		fallocate(stream->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, whole);
	return got == PIECE;
}

static void relay_stream(struct agent *agent, uint32_t experiment, struct stream *stream,
			 bool is_error, bool all)
{
	for (size_t pieces = 0; all || pieces < PIECES_A_TICK; pieces++)
		if (!relay_piece(agent, experiment, stream, is_error))
			return;
}

void output_relay(struct agent *agent, struct session *session, bool all)
{
	if (!all && namer_is_behind(agent->namer))
		return;
	if (unattended_is_alone(agent, session->experiment)) // the files keep it for a later shell
		return;
	for (struct output *output = session->outputs; output; output = output->next) {
		relay_stream(agent, session->experiment, &output->streams[0], false, all);
		relay_stream(agent, session->experiment, &output->streams[1], true, all);
	}
}

void output_on_release(struct agent *agent, struct session *session, pid_t pid, bool killed)
{
	struct output *output;
	LL_SEARCH_SCALAR(session->outputs, output, pid, pid);
	if (!output)
		return;
	output_relay(agent, session, false);
	if (killed) {
		output->pid = -1;
		return;
	}
	cleanup_free char *text =
		xasprintf("pid %d runs on; once expsh has gone, its output is in %s and %s", pid,
			  output->streams[0].path, output->streams[1].path);
	session_notify(agent, session->experiment, text);
}

static bool has_unsent(const struct stream *stream)
{
	struct stat status;
	return !fstat(stream->fd, &status) && status.st_size > stream->sent;
}

void output_name_unsent(struct agent *agent, const struct session *session)
{
	for (const struct output *output = session->outputs; output; output = output->next) {
		if (!has_unsent(&output->streams[0]) && !has_unsent(&output->streams[1]))
			continue;
		cleanup_free char *text =
			xasprintf("what pid %d printed while no shell was there is in %s and %s",
				  output->pid, output->streams[0].path, output->streams[1].path);
		session_notify(agent, session->experiment, text);
	}
}

void output_close_all(struct session *session, bool keeps_unsent)
{
	struct output *output, *next;
	LL_FOREACH_SAFE(session->outputs, output, next) {
		array_each(stream, output->streams, LENGTH(output->streams)) {
			if (stream->fd >= 0 && !task_process_runs(output->pid, output->start) &&
			    !(keeps_unsent && has_unsent(stream)))
				unlink(stream->path);
			close_at_exit(&stream->fd);
			free(stream->path);
		}
		free(output);
	}
}
