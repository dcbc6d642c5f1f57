// Threads in each of the waits that the kernel resumes through restart_syscall. None may end early.
// sleepers MILLISECONDS [1]: with 1, each thread has a seccomp filter under which that call kills.
// The progress is the fewest waits that any of them has finished.
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "program.h"

static const char *const names[] = { "poll", "nanosleep", "clock_nanosleep", "futex", "remainder" };
enum {
	KINDS = sizeof(names) / sizeof(*names)
};

static long milliseconds, is_confined;
static atomic_long finished[KINDS];

static void forbid_restart_syscall(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void wait_once(long kind)
{
	struct timespec time = { milliseconds / 1000, milliseconds % 1000 * 1000000 }, left;
	struct pollfd nothing = { .fd = -1 };
	int word = 0;
	if (kind == 0)
		CHECK(!poll(&nothing, 1, (int)milliseconds));
	else if (kind == 1)
		CHECK(!syscall(SYS_nanosleep, &time, NULL));
	else if (kind == 2)
		CHECK(!clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL));
	else if (kind == 3)
		CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0L, &time) &&
		      errno == ETIMEDOUT);
	else
		CHECK(!clock_nanosleep(CLOCK_MONOTONIC, 0, &time, &left));
}

static void *work(void *value)
{
	long kind = (long)value;
	pthread_setname_np(pthread_self(), names[kind]);
	if (is_confined)
		forbid_restart_syscall();
	while (!done) {
		double began = seconds(CLOCK_MONOTONIC);
		wait_once(kind);
		CHECK(seconds(CLOCK_MONOTONIC) - began >= (double)milliseconds / 1e3);
		long fewest = ++finished[kind];
		for (int i = 0; i < KINDS; i++)
			fewest = finished[i] < fewest ? finished[i] : fewest;
		progress = fewest;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	milliseconds = argument(argc, argv, 1, 300);
	is_confined = argument(argc, argv, 2, 0);
	for (long kind = 0; kind < KINDS; kind++)
		start(work, kind);
	serve(NULL);
	return finish();
}
