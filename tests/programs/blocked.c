// Threads that wait for one another in each of the ways that record a holder. The threads 1 to 3
// are in a cycle.
#include "program.h"

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t robust, inheriting, timed = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t orphaned = PTHREAD_MUTEX_INITIALIZER, idle = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER, shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t all_hold;

enum {
	THREADS = 10
};

static void take_first(long number)
{
	if (number == 1) {
		pthread_mutex_lock(&plain);
		pthread_mutex_lock(&inheriting);
		pthread_mutex_lock(&timed);
		pthread_rwlock_rdlock(&shared);
		flockfile(stderr);
	}
	if (number == 2)
		pthread_mutex_lock(&robust);
	if (number == 3)
		pthread_rwlock_wrlock(&table);
}

static SEPARATE void *block(void *argument)
{
	long number = (long)argument;
	take_first(number);
	pthread_barrier_wait(&all_hold);
	if (number == 1)
		pthread_mutex_lock(&robust);
	if (number == 2)
		pthread_rwlock_rdlock(&table);
	if (number == 3)
		pthread_mutex_lock(&plain);
	if (number == 4)
		pthread_mutex_lock(&inheriting);
	if (number == 5)
		pthread_join(started[3], NULL);
	if (number == 6)
		pthread_mutex_timedlock(&timed, &(struct timespec){ .tv_sec = time(NULL) + 9999 });
	if (number == 7)
		pthread_rwlock_wrlock(&shared);
	if (number == 8)
		pthread_mutex_lock(&orphaned);
	if (number == 9)
		flockfile(stderr);
	pthread_mutex_lock(&idle);
	pthread_cond_wait(&never, &idle);
	return NULL;
}

static void *leave_locked(void *unused)
{
	pthread_mutex_lock(&orphaned);
	return unused;
}

int main(void)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&inheriting, &attributes);
	pthread_t leaver;
	pthread_create(&leaver, NULL, leave_locked, NULL);
	pthread_join(leaver, NULL);

	pthread_barrier_init(&all_hold, NULL, THREADS + 1);
	for (long number = 1; number <= THREADS; number++)
		start(block, number);
	pthread_barrier_wait(&all_hold);
	dprintf(1, "ready %d\n", getpid());
	for (char byte; read(0, &byte, 1) > 0;)
		continue;
	finish();
	_exit(0);
}
