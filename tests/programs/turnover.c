// Keeps 32 threads alive. Each sleeps for 10 ms and ends, and a new one takes its place.
#include "program.h"

enum {
	POOL = 32
};

static void *nap(void *unused)
{
	usleep(10000);
	progress++;
	return unused;
}

static void *refill(void *unused)
{
	pthread_t pool[POOL];
	for (size_t i = 0; i < POOL; i++)
		CHECK(!pthread_create(&pool[i], NULL, nap, NULL));
	for (size_t i = 0; !done; i = (i + 1) % POOL) {
		CHECK(!pthread_join(pool[i], NULL));
		CHECK(!pthread_create(&pool[i], NULL, nap, NULL));
	}
	return unused;
}

int main(void)
{
	start(refill, 0);
	serve(NULL);
	return finish();
}
