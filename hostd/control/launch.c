// Starts a program under the tracer.
#include "hostd/control/launch.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "hostd/control/family.h"

static int open_stream(const struct inheritance *inheritance, const Wire__Launch *launch,
		       int stream)
{
	if (stream == STDIN_FILENO ? launch->direct_input : launch->direct_output)
		return inheritance->streams[stream];
	if (stream == STDIN_FILENO)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	return open(launch->output_paths[stream - 1], O_WRONLY | O_APPEND | O_CLOEXEC);
}

// Says that it is ready, waits to be traced, then execs. If that fails, its errno goes back over
// the socket.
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
		// glibc would refuse its own two signals, which its posix_spawn leaves ignored.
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
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot start %s", launch->argv[0]);
	cleanup_close int socket = ends[0];
	pid_t pid = *ret = fork();
	if (!pid) {
		close(socket);
		become_program(tracer->inheritance, launch, ends[1]);
	}
	int code = errno;
	close(ends[1]);
	// Were it traced while fork's handlers run, it could stop for a tracer that only waits for
	// it.
	if (pid < 0 || read(socket, &(char){ 0 }, 1) != 1)
		return error_os(pid < 0 ? code : ECHILD, "cannot start %s", launch->argv[0]);

	struct target *target = family_new_target(tracer, pid);
	struct tracee *tracee;
	TRY(tracee_seize(target, pid, &tracee));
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
	channel_send(&tracer->agent, MESSAGE(REPLY, reply,
					     BODY(Reply, reply, .error = err ? err->message : NULL,
						  .processes = &process, .n_processes = !err),
					     .id = request->id, .experiment = request->experiment));
}
