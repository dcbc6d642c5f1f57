// load-generator: stands in for the agents of many busy hosts, in one process.
//
//   load-generator serve SOCKET THREADS LINES
//   expsh --launcher 'load-generator connect SOCKET' -e 'expCreate -h n[1-1000] -n solver pcsamp'
//
// `connect` hands the shell's connection to the server, and exits. For each line of its input, the
// server prints how many samples there have been. It exits at the end of its input.
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/idset.h"
#include "bench/load/simulated_host.h"

// At each turn, one host in TURNS_A_ROUND has its tick, as real hosts do not tick together.
#define TURN (20 * MILLISECOND)
enum {
	TURNS_A_ROUND = 10,
	EVENTS_AT_ONCE = 256
};

struct server {
	int socket, epoll;
	struct workload workload;
	struct simulated_host **hosts; // by rank; the fd of one that the shell has left is -1
	size_t count;
};

// What an epoll event is about, if it is not a rank.
enum {
	EVENT_SOCKET = -1,
	EVENT_INPUT = -2
};

// A datagram of one byte, with room for one descriptor.
struct envelope {
	struct msghdr header;
	struct iovec vector;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void envelope_init(struct envelope *envelope)
{
	*envelope = (struct envelope){ .vector = { &envelope->byte, 1 } };
	envelope->header = (struct msghdr){ .msg_iov = &envelope->vector,
					    .msg_iovlen = 1,
					    .msg_control = envelope->control,
					    .msg_controllen = sizeof(envelope->control) };
}

// `join` is bind or connect.
static struct error *open_socket(const char *path, typeof(bind) join, int *ret)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address.sun_path))
		return error_new("%s is too long a path for a socket", path);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	cleanup_close int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	if (fd < 0 || join(fd, (struct sockaddr *)&address, sizeof(address)))
		return error_os(errno, "cannot use %s", path);
	*ret = take_fd(&fd);
	return NULL;
}

// Reads the script that the shell sends first, and answers as an agent that has started.
static struct error *answer_bootstrap(void)
{
	static const char end[] = "\n}\n";
	cleanup_buffer struct buffer script = { 0 };
	while (script.size < strlen(end) ||
	       strcmp(buffer_text(&script) + script.size - strlen(end), end) != 0)
		if (buffer_read(&script, STDIN_FILENO) <= 0)
			return error_new("the shell has sent no script");
	char mark[64];
	if (sscanf(buffer_text(&script), "{ mark=%63s", mark) != 1)
		return error_new("the shell's script has no mark");
	cleanup_free char *line = xasprintf("%s ready\n", mark);
	return file_write_all(STDOUT_FILENO, line, strlen(line));
}

static struct error *hand_over(const char *path)
{
	cleanup_close int server = -1;
	TRY(open_socket(path, connect, &server));
	TRY(answer_bootstrap());
	struct envelope envelope;
	envelope_init(&envelope);
	struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);
	rights->cmsg_len = CMSG_LEN(sizeof(int));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &(int){ STDIN_FILENO }, sizeof(int));
	if (sendmsg(server, &envelope.header, 0) < 0)
		return error_os(errno, "cannot hand the connection to %s", path);
	return NULL;
}

static struct error *watch(const struct server *server, int fd, int subject)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = subject };
	if (epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event))
		return error_os(errno, "cannot watch descriptor %d", fd);
	return NULL;
}

static struct error *add_host(struct server *server)
{
	struct envelope envelope;
	envelope_init(&envelope);
	if (recvmsg(server->socket, &envelope.header, 0) < 0)
		return error_os(errno, "cannot take a connection");
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&envelope.header);
	if (!rights)
		return error_new("a connection has not arrived: too many files may be open");
	struct simulated_host *host = NEW(struct simulated_host, .rank = (int32_t)server->count,
					  .workload = server->workload);
	memcpy(&host->fd, CMSG_DATA(rights), sizeof(int));
	array_push(server->hosts, server->count, host);
	simulated_host_greet(host);
	return watch(server, host->fd, host->rank);
}

static void serve_host(const struct server *server, struct simulated_host *host)
{
	if (simulated_host_serve(host))
		return;
	epoll_ctl(server->epoll, EPOLL_CTL_DEL, host->fd, NULL);
	close(take_fd(&host->fd));
}

// Returns false at the end of the input.
static bool report_samples(const struct server *server)
{
	cleanup_buffer struct buffer line = { 0 };
	if (buffer_read(&line, STDIN_FILENO) <= 0)
		return false;
	int64_t samples = 0;
	array_each(host, server->hosts, server->count)
		samples += simulated_host_count_samples(*host);
	printf("%jd\n", samples);
	return true;
}

static void tick(const struct server *server, size_t turn)
{
	for (size_t rank = turn % TURNS_A_ROUND; rank < server->count; rank += TURNS_A_ROUND)
		if (server->hosts[rank]->fd >= 0)
			simulated_host_tick(server->hosts[rank]);
}

static struct error *run_loop(struct server *server)
{
	int64_t next_turn = 0;
	size_t turn = 0;
	for (;;) {
		if (clock_now() >= next_turn) {
			next_turn = clock_now() + TURN;
			tick(server, turn++);
		}
		struct epoll_event events[EVENTS_AT_ONCE];
		int count = epoll_wait(server->epoll, events, LENGTH(events),
				       clock_poll_timeout(next_turn));
		for (int i = 0; i < count; i++) {
			int subject = events[i].data.fd;
			if (subject == EVENT_SOCKET)
				TRY(add_host(server));
			else if (subject != EVENT_INPUT)
				serve_host(server, server->hosts[subject]);
			else if (!report_samples(server))
				return NULL;
		}
	}
}

static void server_clear(struct server *server)
{
	array_each(host, server->hosts, server->count) {
		buffer_clear(&(*host)->in);
		free(*host);
	}
	free(server->hosts);
}

static struct error *serve(const char *path, const char *threads, const char *lines)
{
	__attribute__((cleanup(server_clear))) struct server server = { .epoll = epoll_create1(0) };
	struct workload *workload = &server.workload;
	if (!id_parse(threads, &workload->threads) || !id_parse(lines, &workload->lines) ||
	    !workload->threads || !workload->lines)
		return error_new("THREADS and LINES must be numbers above 0");
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGPIPE, SIG_IGN);
	setlinebuf(stdout);

	TRY(open_socket(path, bind, &server.socket));
	TRY(watch(&server, server.socket, EVENT_SOCKET));
	TRY(watch(&server, STDIN_FILENO, EVENT_INPUT));
	puts("ready");
	struct error *err = run_loop(&server);
	unlink(path);
	return err;
}

int main(int argc, char **argv)
{
	cleanup_error struct error *err = NULL;
	if (argc == 5 && !strcmp(argv[1], "serve"))
		err = serve(argv[2], argv[3], argv[4]);
	else if (argc >= 3 && !strcmp(argv[1], "connect")) // the shell appends "sh"
		err = hand_over(argv[2]);
	else
		err = error_new("usage: serve SOCKET THREADS LINES, or connect SOCKET");
	if (err)
		fprintf(stderr, "load-generator: %s\n", err->message);
	return err ? 1 : 0;
}
