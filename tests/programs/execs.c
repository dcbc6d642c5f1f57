// execs FROM PROGRAM ARG...: on an order, the first thread (FROM is 0) or another one execs.
#include "program.h"

static char **next;

SEPARATE static void before_exec(void)
{
	spin(100000);
}

static void *work(void *unused)
{
	for (long i = 0; !done; i++) {
		before_exec();
		call_target(i);
	}
	return unused;
}

static void *replace(void *unused)
{
	execv(next[1], next + 1);
	CHECK(false);
	return unused;
}

static void obey(const char *order)
{
	(void)order;
	if (!strcmp(next[0], "0"))
		replace(NULL);
	start(replace, 0);
	pause();
}

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	next = argv + 1;
	start(work, 0);
	serve(obey);
	return finish();
}
