// consents COMMAND...: runs a command that lets any of its user's processes trace it, in spite of
// Yama's ptrace_scope 1.
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc > 1 && !prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY))
		execv(argv[1], argv + 1);
	perror("consents");
	return 1;
}
