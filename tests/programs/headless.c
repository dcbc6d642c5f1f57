// The first thread exits, and the process lives on.
#include "program.h"

static pthread_t first;

SEPARATE static void survive(void)
{
	spin(100000);
}

static void *work(void *unused)
{
	for (long i = 0; !done; i++) {
		survive();
		call_target(i);
	}
	return unused;
}

static void *carry_on(void *unused)
{
	CHECK(!pthread_join(first, NULL));
	start(work, 0);
	serve(NULL);
	exit(finish());
	return unused;
}

int main(void)
{
	first = pthread_self();
	CHECK(!pthread_create(&(pthread_t){ 0 }, NULL, carry_on, NULL));
	pthread_exit(NULL);
}
