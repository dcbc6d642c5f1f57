// node N: N processes beside the first, like the ranks on a large node. Every second one has two
// threads. At an order they take turns to work, in a function that tells which kind they are.
#include <sys/param.h>
#include <sys/prctl.h>

#include "program.h"

static pid_t ranks[1024];
static long rank_count;
static int reports[2];

// A thread's CPU clock can run on while a hypervisor has taken its CPU, and no sample is due for
// that time. One step therefore counts for at most half a millisecond.
static inline __attribute__((always_inline)) void work_for(double time)
{
	while (time > 0) {
		double before = seconds(CLOCK_THREAD_CPUTIME_ID);
		spin(100000);
		time -= MIN(seconds(CLOCK_THREAD_CPUTIME_ID) - before, 0.0005);
	}
}

SEPARATE static void alone(void)
{
	work_for(0.008);
}

SEPARATE static void in_company(void)
{
	work_for(0.009);
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

static _Noreturn void be_rank(bool has_company, const sigset_t *turn)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "node-rank");
	if (has_company)
		start(rest, 0);
	for (;;) {
		CHECK(write(reports[1], "", 1) == 1);
		CHECK(sigwaitinfo(turn, NULL) == SIGUSR1);
		if (has_company)
			in_company();
		else
			alone();
		call_target(1);
	}
}

static void await_report(void)
{
	char byte;
	CHECK(read(reports[0], &byte, 1) == 1);
}

static void obey(const char *order)
{
	(void)order;
	for (long i = 0; i < rank_count; i++) {
		CHECK(!kill(ranks[i], SIGUSR1));
		await_report();
	}
}

int main(int argc, char **argv)
{
	sigset_t turn;
	sigemptyset(&turn);
	sigaddset(&turn, SIGUSR1);
	sigprocmask(SIG_BLOCK, &turn, NULL);
	CHECK(!pipe(reports));
	rank_count = argument(argc, argv, 1, 2);
	for (long i = 0; i < rank_count; i++) {
		ranks[i] = fork();
		CHECK(ranks[i] >= 0);
		if (!ranks[i])
			be_rank(i % 2, &turn);
		await_report();
	}
	serve(obey);
	return finish();
}
