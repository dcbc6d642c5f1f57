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

#ifdef __x86_64__
#define PAUSE()                                                                                    \
	__asm__ volatile("mov %0, %%eax; syscall" ::"i"(SYS_pause) : "rax", "rcx", "r11", "memory")
#else
#define PAUSE()                                                                                    \
	__asm__ volatile(                                                                          \
		"mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %0; svc 0" ::"i"(SYS_ppoll)   \
		: "x0", "x1", "x2", "x3", "x8", "memory")
#endif

// Waits for ever without a call, so that the function's variables can stay in registers.
#define PARK()                                                                                     \
	do {                                                                                       \
		__atomic_add_fetch(&parked, 1, __ATOMIC_SEQ_CST);                                  \
		PAUSE();                                                                           \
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
