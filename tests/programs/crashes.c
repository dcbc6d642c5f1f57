// Crashes in the way that an order names, beside a thread that waits.
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

#include "program.h"

static int *volatile nowhere = (int *)0x18;
static void (*volatile no_function)(void);
static sigjmp_buf recovery;

SEPARATE int store(int *place, int value)
{
	*place = value; // LINE: faults
	return value;
}

SEPARATE int overflow(int depth)
{
	volatile char filler[4000];
	filler[0] = (char)depth;
	return depth < 0 ? 0 : overflow(depth + 1) + filler[0];
}

// As Open MPI's and gfortran's handlers do.
static void raise_again(int signal_number)
{
	(void)!write(1, "handled\n", strlen("handled\n"));
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void give_up(int signal_number)
{
	(void)signal_number;
	(void)!write(1, "handled\n", strlen("handled\n"));
	abort();
}

static void recover(int signal_number)
{
	siglongjmp(recovery, signal_number);
}

static void count(int signal_number)
{
	progress += signal_number == SIGUSR1;
}

static SEPARATE void fault_harmlessly(void)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		store(nowhere + 100, 1);
	signal(SIGSEGV, SIG_DFL);
	progress++;
}

static SEPARATE void *stand_by(void *number)
{
	while (!done)
		usleep(10000);
	return number;
}

static SEPARATE void obey(const char *order)
{
	if (!strcmp(order, "harmless")) {
		for (int i = 0; i < 1000; i++)
			fault_harmlessly();
		return;
	}
	if (!strcmp(order, "core")) {
		CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
		return;
	}
	if (!strcmp(order, "raise again"))
		signal(SIGSEGV, raise_again);
	if (!strcmp(order, "give up"))
		signal(SIGSEGV, give_up);
	if (!strcmp(order, "abort"))
		abort();
	if (!strcmp(order, "overflow"))
		overflow(0);
	if (!strcmp(order, "wild call"))
		no_function();
	store(nowhere, 42);
	progress++;
}

int main(int argc, char **argv)
{
	CHECK(argc < 2 || !chdir(argv[1]));
	signal(SIGUSR1, count);
	start(stand_by, 7);
	serve(obey);
	return finish();
}
