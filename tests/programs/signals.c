// A thread that calls target is sent signals of every sort. Each must arrive once, as it was sent.
#include "program.h"

static atomic_long queued_seen, others_seen;

static void on_queued(int number, siginfo_t *info, void *context)
{
	(void)context;
	CHECK(number == SIGRTMIN && info->si_code == SI_QUEUE && info->si_pid == getpid());
	CHECK(info->si_value.sival_int == queued_seen++);
}

static void on_other(int number, siginfo_t *info, void *context)
{
	(void)context;
	CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == number);
	others_seen++;
}

static void *receive(void *unused)
{
	for (long i = 0; progress >= 0; i++) {
		call_target(i);
		usleep(200);
	}
	return unused;
}

static void *send_all(void *unused)
{
	static const int others[] = { SIGURG, SIGUSR1, SIGWINCH, SIGCHLD };
	for (int sent = 0, round = 0; !done; round++) {
		for (int i = 0; i < 5; i++)
			CHECK(!pthread_sigqueue(started[0], SIGRTMIN,
						(union sigval){ .sival_int = sent++ }));
		int number = others[round % 4];
		CHECK(!pthread_sigqueue(started[0], number, (union sigval){ .sival_int = number }));
		// A signal that is lost keeps this waiting, and the program from ever ending.
		while (queued_seen < sent || others_seen <= round)
			usleep(200);
		CHECK(queued_seen == sent && others_seen == round + 1);
	}
	progress = -1000000;
	return unused;
}

static _Thread_local volatile sig_atomic_t traps;

#ifdef __x86_64__
#define TRAP "int3"
#define TRAP_CODE SI_KERNEL
#define pass_trap(context) (void)(context)
#else
#define TRAP "brk 0"
#define TRAP_CODE TRAP_BRKPT
#define pass_trap(context) (((ucontext_t *)(context))->uc_mcontext.pc += 4)
#endif

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number;
	CHECK(info->si_code == (traps % 2 ? SI_TKILL : TRAP_CODE));
	if (info->si_code == TRAP_CODE)
		pass_trap(context);
	traps++;
}

static void *trap_itself(void *unused)
{
	for (int expected = 2; !done; expected += 2) {
		__asm__ volatile(TRAP);
		CHECK(!raise(SIGTRAP) && traps == expected);
		usleep(1000);
	}
	return unused;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	CHECK(!sigaction(number,
			 &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
			 NULL));
}

int main(void)
{
	handle(SIGRTMIN, on_queued);
	handle(SIGURG, on_other);
	handle(SIGUSR1, on_other);
	handle(SIGWINCH, on_other);
	handle(SIGCHLD, on_other);
	handle(SIGTRAP, on_trap);
	start(receive, 0);
	start(send_all, 0);
	start(trap_itself, 0);
	serve(NULL);
	return finish();
}
