// 700 threads, of which numbers 123 and 456 each hold the lock that the other wants.
#include "program.h"

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both;

static inline __attribute__((always_inline)) void *take(int first)
{
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&both);
	progress++;
	pthread_mutex_lock(&locks[!first]);
	return NULL;
}

static void *deposit(void *unused)
{
	return take(0) ?: unused;
}

static void *withdraw(void *unused)
{
	return take(1) ?: unused;
}

static void *await_work(void *unused)
{
	for (progress++;;)
		CHECK(!pause());
	return unused;
}

int main(void)
{
	pthread_barrier_init(&both, NULL, 2);
	for (int i = 1; i < 700; i++)
		start(i == 123 ? deposit : i == 456 ? withdraw : await_work, 0);
	started_count = 0;
	while (progress < 699)
		usleep(1000);
	serve(NULL);
	return finish();
}
