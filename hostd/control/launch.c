// Starts a program under the tracer.
#include "hostd/control/launch.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "hostd/control/family.h"
#include "hostd/kernel/access.h"

static int open_stream(const struct inheritance *inheritance, const Wire__Launch *launch,
		       int stream)
{
	bool is_direct = stream == STDIN_FILENO ? launch->direct_input : launch->direct_output;
	if (is_direct)
		return inheritance->streams[stream];
	if (stream == STDIN_FILENO)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	return open(launch->output_paths[stream - 1], O_WRONLY | O_APPEND | O_CLOEXEC);
}

// Runs in the child: tells the tracer that it is ready, waits to be traced, and execs. If the exec
// fails, its errno goes back over the socket.
static _Noreturn void become_program(const struct inheritance *inheritance,
				     const Wire__Launch *launch, int socket)
{
	setsid();
	for (int stream = 0; stream < 3; stream++)
		dup2(open_stream(inheritance, launch, stream), stream);
	char **argv = strings_vector(&(struct strings){ launch->argv, launch->n_argv });
	setrlimit(RLIMIT_NOFILE, &inheritance->files);
	char go;
	if (send(socket, "", 1, MSG_NOSIGNAL) == 1 && read(socket, &go, 1) == 1) {
		// Reset every signal. glibc's sigaction would refuse its own two signals, which its
		// posix_spawn leaves ignored.
		for (int number = 1; number < NSIG; number++)
			syscall(SYS_rt_sigaction, number, (uint64_t[4]){ 0 }, NULL,
				sizeof(uint64_t));
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		execvp(argv[0], argv);
		send(socket, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

static struct error *start(struct tracer *tracer, uint32_t experiment, const Wire__Launch *launch,
			   pid_t *ret)
{
	// Yama lets the agent read only its descendants, so orphans must not pass to init.
	if (access_ptrace_scope() == YAMA_DESCENDANTS)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot start %s", launch->argv[0]);
	cleanup_close int socket = ends[0];
	pid_t pid = fork();
	*ret = pid;
	if (!pid) {
		close(socket);
		become_program(tracer->inheritance, launch, ends[1]);
	}
	int code = errno;
	close(ends[1]);
	if (pid < 0)
		return error_os(code, "cannot start %s", launch->argv[0]);
	// Seize the child only once it is ready. If it stopped within fork's handlers, it would
	// wait for the tracer, and the tracer for it.
	char ready;
	if (read(socket, &ready, 1) != 1)
		return error_os(ECHILD, "cannot start %s", launch->argv[0]);

	struct target *target = family_new_target(tracer, pid);
	struct tracee *tracee;
	TRY(tracee_seize(target, pid, &tracee));
	// A successful exec closes the socket, so that there is nothing to read.
	if (!tracee || send(socket, "", 1, MSG_NOSIGNAL) != 1 || read(socket, &code, sizeof(code)))
		return error_os(code, "cannot run %s", launch->argv[0]);
	tracee_set_state(tracee, TRACEE_STOPPING); // the exec is about to be reported
	family_adopt(tracer, tracee, experiment);
	return NULL;
}

void launch_program(struct tracer *tracer, const Wire__Message *request)
{
	Wire__Process *process = BODY(Process, process);
	cleanup_error struct error *err =
		start(tracer, request->experiment, request->launch, &process->pid);
	Wire__Reply *reply = BODY(Reply, reply);
	if (err) {
		reply->error = err->message;
	} else {
		reply->processes = &process;
		reply->n_processes = 1;
	}
	channel_send(&tracer->agent, MESSAGE(REPLY, reply, reply, .id = request->id,
					     .experiment = request->experiment));
}
