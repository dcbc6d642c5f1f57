// What the programs share whose variables are compared with gdb's.
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static int parked;
static volatile long sink;
static volatile int seed = 3; // which the compiler cannot know

// Waits for ever without a call, so that the function's variables can stay in registers.
#define PARK()                                                                                     \
	do {                                                                                       \
		long result_;                                                                      \
		__atomic_add_fetch(&parked, 1, __ATOMIC_SEQ_CST);                                  \
		__asm__ volatile("syscall"                                                         \
				 : "=a"(result_)                                                   \
				 : "a"(SYS_pause)                                                  \
				 : "rcx", "r11", "memory");                                        \
	} while (0)

static SEPARATE void park_in_call(void)
{
	PARK();
}

// Runs each function in a thread of its own, and says "ready PID" once they have all parked.
static int run_parked(void *(*const *functions)(void *), int count)
{
	for (long i = 0; i < count; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, functions[i], (void *)i);
	}
	while (__atomic_load_n(&parked, __ATOMIC_SEQ_CST) < count)
		usleep(1000);
	dprintf(1, "ready %d\n", getpid());
	while (getchar() != EOF)
		continue;
	return 0;
}
