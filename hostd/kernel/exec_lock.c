// Calls that wait for a process's exec to end.
#include "hostd/kernel/exec_lock.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "hostd/kernel/task.h"

enum {
	PATIENCE_MILLISECONDS = 10
};

struct job {
	long (*work)(void *data);
	void *data;
	bool gives_fd;
	long result;
	int code;
};

struct call {
	long number;
	const long *arguments;
};

union descriptor_room {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

// A global, since the callers are leaf functions that the agent and the tracer share.
static struct helper {
	pid_t tid; // 0 without a helper
	int socket, own_socket;
	struct exec_lock_user user;
} helper;

bool exec_lock_is_coarse(void)
{
	struct utsname system;
	uname(&system);
	return strverscmp(system.release, "5.7") < 0;
}

// Sends a byte, with a descriptor unless that is negative.
static void answer(int fd)
{
	struct iovec body = { "", 1 };
	struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };
	union descriptor_room room = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS } };
	if (fd >= 0) {
		memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
		packet.msg_control = &room;
		packet.msg_controllen = sizeof(room);
	}
	sendmsg(helper.own_socket, &packet, MSG_NOSIGNAL);
}

// Returns the descriptor that came with the answer, or -1.
static int take_answer(void)
{
	char byte;
	struct iovec body = { &byte, 1 };
	union descriptor_room room;
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	int fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(helper.socket, &packet, MSG_CMSG_CLOEXEC)) == 1 &&
	    CMSG_FIRSTHDR(&packet))
		memcpy(&fd, CMSG_DATA(&room.header), sizeof(fd));
	return fd;
}

// The helper keeps none of the tracer's descriptors. If the tracer is killed, its breakpoints must
// go, and the guardian must learn of it, as soon as the thread that traces has gone.
static void *serve(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	if (unshare(CLONE_FILES) == 0)
		for (int fd = STDERR_FILENO + 1; fd < helper.own_socket; fd++)
			close(fd);
	helper.tid = (pid_t)syscall(SYS_gettid);
	answer(-1);

	struct job *job;
	while (read(helper.own_socket, (void *)&job, sizeof(void *)) == sizeof(void *)) {
		job->result = job->work(job->data);
		job->code = errno;
		cleanup_close int fd = job->gives_fd ? (int)job->result : -1;
		answer(fd);
	}
	return unused;
}

void exec_lock_start_helper(const struct exec_lock_user *user)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	helper = (struct helper){ .socket = ends[0], .own_socket = ends[1], .user = *user };
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve, NULL))
		return;
	pthread_detach(thread);
	take_answer();
}

bool exec_lock_is_void(pid_t tid)
{
	return helper.tid && helper.user.is_void(helper.user.context, tid);
}

// A helper that merely waits for a CPU is runnable.
static bool helper_is_blocked(void)
{
	struct task_stat stat;
	return task_stat(getpid(), helper.tid, &stat) && stat.state != 'R';
}

static bool has_answer(int milliseconds)
{
	return poll(&(struct pollfd){ helper.socket, POLLIN, 0 }, 1, milliseconds) > 0;
}

static long run(pid_t tid, struct job *job)
{
	if (!helper.tid || !tid)
		return job->work(job->data);
	if (exec_lock_is_void(tid)) {
		errno = ESRCH;
		return -1;
	}
	if (send(helper.socket, (void *)&job, sizeof(void *), MSG_NOSIGNAL) < 0)
		return -1;
	while (!has_answer(PATIENCE_MILLISECONDS))
		if (helper_is_blocked() && !has_answer(0))
			helper.user.on_wait(helper.user.context, tid);
	int fd = take_answer();
	errno = job->code;
	if (!job->gives_fd || job->result < 0)
		return job->result;
	errno = EMFILE; // the only reason for a descriptor not to arrive
	return fd;
}

long exec_lock_run(pid_t tid, long (*work)(void *data), void *data)
{
	return run(tid, &(struct job){ .work = work, .data = data });
}

static long make_call(void *data)
{
	const struct call *call = data;
	const long *a = call->arguments;
	return syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

long exec_lock_syscall(pid_t tid, long number, const long arguments[6])
{
	struct call call = { number, arguments };
	bool gives_fd = number == SYS_openat || number == SYS_perf_event_open;
	return run(tid, &(struct job){ .work = make_call, .data = &call, .gives_fd = gives_fd });
}

int exec_lock_open(pid_t tid, const char *path, int flags)
{
	return (int)exec_lock_syscall(tid, SYS_openat, (long[6]){ AT_FDCWD, (long)path, flags });
}
