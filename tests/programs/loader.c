// Loads the library that an order names, or unloads it on "close". A thread keeps calling into it.
// The order "hide" makes the process not dumpable.
#include <dlfcn.h>
#include <sys/prctl.h>

#include "program.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *library;

static void *work(void *unused)
{
	for (long i = 0; !done; i++, usleep(100)) {
		pthread_mutex_lock(&lock);
		long (*function)(long) = library ? dlsym(library, "library_work") : NULL;
		CHECK(!function || function(i) == i + 1);
		pthread_mutex_unlock(&lock);
		progress++;
	}
	return unused;
}

static void obey(const char *order)
{
	pthread_mutex_lock(&lock);
	if (!strcmp(order, "hide")) {
		CHECK(!prctl(PR_SET_DUMPABLE, 0));
	} else if (!strcmp(order, "close")) {
		CHECK(library && !dlclose(library));
		library = NULL;
	} else {
		CHECK((library = dlopen(order, RTLD_NOW)));
	}
	pthread_mutex_unlock(&lock);
}

int main(void)
{
	start(work, 0);
	serve(obey);
	return finish();
}
