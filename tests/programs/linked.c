// Changes the variables of two copies of settings.c: one that it is linked with, and one that it
// loads. Its second thread never uses the one that is loaded.
#include <dlfcn.h>

#include "program.h"

extern int setting;
int library_count_up(int amount);

static void *work(void *unused)
{
	library_count_up(100);
	progress++;
	while (!done)
		usleep(10000);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	setting = 2;
	library_count_up(10);
	start(work, 0);
	while (!progress)
		usleep(1000);
	int (*count_up)(int) = dlsym(dlopen(argv[1], RTLD_NOW), "loaded_count_up");
	CHECK(count_up(1000));
	serve(NULL);
	return finish();
}
