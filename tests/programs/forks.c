// Makes children in every way that there is. Those that can, call target.
#include <spawn.h>
#include <sys/wait.h>

#include "program.h"

static void reap(pid_t child)
{
	int status;
	CHECK(child > 0 && waitpid(child, &status, WUNTRACED) == child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 20);
}

static pid_t by_vfork(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child)
		_exit((int)(target(1) + awkward(1))); // NOLINT(clang-analyzer-unix.Vfork)
	return child;
}

static void *work(void *unused)
{
	char *command[] = { "sh", "-c", "exit 20", NULL };
	for (long i = 0; !done; i++) {
		call_target(i);
		pid_t child = fork();
		if (!child)
			_exit((int)(target(1) + awkward(1)));
		reap(child);
		reap(by_vfork());
		CHECK(!posix_spawnp(&child, command[0], NULL, NULL, command, environ));
		reap(child);
		CHECK(system("exit 20") == 20 << 8); // NOLINT(cert-env33-c)
	}
	return unused;
}

int main(void)
{
	start(work, 0);
	start(work, 0);
	serve(NULL);
	return finish();
}
