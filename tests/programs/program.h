// What the test programs share. Each says "ready PID", works until its standard input ends, and
// then says "ok" only if every one of its own checks has held.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
	((condition)                                                                               \
		 ? (void)0                                                                         \
		 : (dprintf(1, "FAILED line %d: %s (errno %d)\n", __LINE__, #condition, errno),    \
		    _exit(1)))

#define SEPARATE __attribute__((noinline, used)) // a function that can be broken at

static atomic_bool done;
static atomic_long progress;
static pthread_t started[2048];
static size_t started_count;

// Its first instruction can be emulated, where that of awkward has to be stepped over.
long target(long value), awkward(long value);
#ifdef __x86_64__
#define TARGET_CODE "push %rbx; lea 7(%rdi,%rdi,2), %rbx; mov %rbx, %rax; pop %rbx; ret"
#define AWKWARD_CODE "lea 7(%rdi,%rdi,2), %rax; ret"
#else
#define AWKWARD_CODE "add x0, x0, x0, lsl 1; add x0, x0, 7; ret"
#define TARGET_CODE "stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; " AWKWARD_CODE
#endif
__asm__(".text\n.globl target, awkward\n.type target, @function\n.type awkward, @function\n"
	"target: " TARGET_CODE "\n.size target, . - target\n"
	"awkward: " AWKWARD_CODE "\n.size awkward, . - awkward\n");

static inline void call_target(long value)
{
	CHECK(target(value) == 3 * value + 7);
	CHECK(awkward(value) == 3 * value + 7);
	progress++;
}

static inline double seconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(long steps)
{
	for (volatile long i = 0; i < steps; i++)
		continue;
}

// Returns from 50 to 150, at random. A loop whose rounds all took the same time could keep in step
// with a sampler on some processor, and its samples would then not be independent.
static inline long random_percent(void)
{
	return 50 + random() % 101;
}

static inline long argument(int argc, char **argv, int index, long fallback)
{
	return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}

static inline void start(void *(*work)(void *), long value)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	CHECK(!pthread_create(&started[started_count++], &attributes, work, (void *)value));
}

// Each line of input is an order. All are answered with the progress so far and the CPU time.
static inline void serve(void (*obey)(const char *order))
{
	dprintf(1, "ready %d\n", getpid());
	char line[256];
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		if (obey && *line)
			obey(line);
		dprintf(1, "%ld %f\n", progress, seconds(CLOCK_PROCESS_CPUTIME_ID));
	}
	CHECK(feof(stdin));
	done = true;
	for (size_t i = 0; i < started_count; i++)
		CHECK(!pthread_join(started[i], NULL));
}

static inline int finish(void)
{
	dprintf(1, "ok\n");
	return 0;
}
