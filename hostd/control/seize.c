// PTRACE_SEIZE that cannot wait for ever.
#include "hostd/control/seize.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/time.h>

#include "hostd/kernel/task.h"

// The limit is counted in timer signals. A tracer that is merely kept from the CPU gets just one,
// however long that lasts, and so does not give up.
enum {
	TICKS = 3,
	TICK_MICROSECONDS = 10000
};

// The kernel restarts the call after any handler, so the only way out is a jump.
static sigjmp_buf way_out;
static volatile sig_atomic_t ticks_left;

static void on_tick(int number)
{
	(void)number;
	if (!ticks_left)
		return;
	ticks_left--;
	if (!ticks_left)
		siglongjmp(way_out, 1);
}

void seize_init(void)
{
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART | SA_NODEFER };
	sigaction(SIGALRM, &action, NULL);
	sigaddset(&action.sa_mask, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

static void set_ticks(int count)
{
	struct timeval step = { 0, count ? TICK_MICROSECONDS : 0 };
	ticks_left = count;
	setitimer(ITIMER_REAL, &(struct itimerval){ step, step }, NULL);
}

int seize_thread(pid_t pid, pid_t tid, unsigned options)
{
	if (sigsetjmp(way_out, false)) {
		set_ticks(0);
		// The last tick may have come just as the call succeeded.
		struct task_status status;
		bool is_seized = task_status(pid, tid, &status) && status.tracer == getpid();
		return is_seized ? 0 : EAGAIN;
	}
	set_ticks(TICKS);
	int code = ptrace(PTRACE_SEIZE, tid, 0, (unsigned long)options) ? errno : 0;
	set_ticks(0);
	return code;
}
