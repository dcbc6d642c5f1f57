// brood WAY N: makes N brief children one after the other, then prints the CPU time of itself and
// all of them. A child is made by "fork", by "vfork", or by "spawn", which runs /bin/true.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "program.h"

static char ballast[8 << 20]; // takes time to copy at a fork, and to free at an exit

static pid_t make_child(const char *way)
{
	pid_t child;
	if (!strcmp(way, "spawn")) {
		CHECK(!posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL },
				   environ));
		return child;
	}
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	child = !strcmp(way, "fork") ? fork() : vfork();
	if (!child) {
		spin(100000);
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	return child;
}

static double children_seconds(void)
{
	struct rusage usage;
	CHECK(!getrusage(RUSAGE_CHILDREN, &usage));
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof(ballast); i += 4096)
		((volatile char *)ballast)[i] = 1;
	for (long left = argument(argc, argv, 2, 1); left; left--) {
		int status;
		pid_t child = make_child(argv[1]);
		CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
	}
	dprintf(1, "%f\n", seconds(CLOCK_PROCESS_CPUTIME_ID) + children_seconds());
	return 0;
}
