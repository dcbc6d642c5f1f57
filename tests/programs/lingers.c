// On an order, a thread's vfork child gives its pid as the progress, waits for SIGUSR1, and then
// calls target.
#include <sys/wait.h>

#include "program.h"

static sigset_t wanted;

static void *work(void *unused)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child) {
		progress = getpid(); // NOLINT(clang-analyzer-unix.Vfork)
		while (sigwaitinfo(&wanted, NULL) < 0)
			continue;
		_exit((int)target(1));
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(10, 0));
	return unused;
}

static void obey(const char *order)
{
	(void)order;
	start(work, 0);
}

int main(void)
{
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	serve(obey);
	return finish();
}
