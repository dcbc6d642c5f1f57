// oldlock COMMAND...: runs a command, as user 4242, as if the kernel were older than 5.7. uname
// says so, and process_vm_readv, process_vm_writev and perf_event_open first wait for the lock that
// an exec holds while the process's other threads die. Must be started by root.
//
// A seccomp filter hands those calls to a supervisor. The supervisor waits for that very lock by a
// PTRACE_SEIZE which, since it runs as another user, then fails.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "program.h"

enum {
	USER = 4242,
	SUPERVISOR = 65534,
	THREADS = 4, // so that one caller's wait does not hold up another
};

static int listener;

static void *supervise(void *unused)
{
	for (;;) {
		struct seccomp_notif call = { 0 };
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		pid_t tid = (pid_t)call.data.args[call.data.nr == SYS_perf_event_open];
		if (tid)
			CHECK(ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0);
		struct seccomp_notif_resp go_on = { .id = call.id,
						    .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
	}
	return unused;
}

static void become(uid_t user)
{
	CHECK(!setresgid(user, user, user) && !setresuid(user, user, user));
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	CHECK(listener >= 0);
	if (fork()) {
		become(USER);
		personality(UNAME26);
		execvp(argv[1], argv + 1);
		CHECK(false);
	}
	become(SUPERVISOR);
	for (int stream = 0; stream < 3; stream++)
		close(stream);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 1; i < THREADS; i++)
		start(supervise, 0);
	supervise(NULL);
}
