// crowd N [MS]: N threads in all. Those beside the first work a little every MS milliseconds.
// An order starts one more thread, which takes the order as its name and never rests.
#include "program.h"

static char name[16];

SEPARATE static void chore(void)
{
	spin(40000);
}

SEPARATE static void toil(void)
{
	spin(100000);
}

static void *potter(void *pause)
{
	for (; !done; progress++) {
		chore();
		usleep((long)pause * 1000);
	}
	return NULL;
}

static void *labour(void *unused)
{
	pthread_setname_np(pthread_self(), name);
	name[0] = '\0';
	while (!done)
		toil();
	return unused;
}

static void obey(const char *order)
{
	snprintf(name, sizeof(name), "%s", order);
	start(labour, 0);
	while (*(volatile char *)name)
		usleep(1000);
}

int main(int argc, char **argv)
{
	for (long i = argument(argc, argv, 1, 4); i > 1; i--)
		start(potter, argument(argc, argv, 2, 200));
	serve(obey);
	return finish();
}
