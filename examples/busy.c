// A program to profile: its threads spend three parts of their time in heavy and one in light.
//
//   busy [THREADS [SECONDS]]
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	STEPS = 200000
};

static inline __attribute__((always_inline)) uint64_t churn(uint64_t value, int steps)
{
	for (int i = 0; i < steps; i++)
		value = value * 6364136223846793005U + (value >> 33);
	return value;
}

__attribute__((noinline)) static uint64_t heavy(uint64_t value)
{
	return churn(value, 3 * STEPS);
}

__attribute__((noinline)) static uint64_t light(uint64_t value)
{
	return churn(value, STEPS);
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (volatile uint64_t value = 1;;)
		value = light(heavy(value));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 2; left > 0; left--)
		pthread_create(&thread, NULL, work, NULL);
	printf("ready %d\n", getpid());
	fflush(stdout);
	sleep(argc > 2 ? strtoul(argv[2], NULL, 10) : 600);
	return 0;
}
