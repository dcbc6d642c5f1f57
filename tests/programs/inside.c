// Usage: inside [THREADS]. Threads that work on variables with known values, for expPrint,
// conditions, probes and watchpoints. An order changes one thing, as obey lists them.
#include <math.h>
#include <sys/mman.h>

#include "program.h"

struct grid {
	int n;
	double residual;
	double *cells;
	struct grid *next;
	const char *name;
};

struct small {
	int count;
	float weight;
};

struct large {
	long words[3];
};

enum {
	CELLS = 3000000
};

static struct grid the_grid = { .n = 12, .residual = 0.5, .next = &the_grid, .name = "coarse" };
struct grid *dangling = (struct grid *)0x1000;
volatile long watched, untouched = 5;
volatile struct {
	unsigned low : 3, high : 5;
} bits;
volatile double pair[2];
int rank = 99;
unsigned long hash = 0xfedcba9876543210;
__thread int own_count;
static atomic_long commands[2048];
static atomic_int waiting;

SEPARATE double solve(struct grid *grid, int step, double damping, float tolerance)
{
	volatile double before = grid ? grid->residual : 0;
	volatile int local = step * 2;
	progress++; // LINE: within solve
	return before + local + damping + tolerance;
}

// The result's address, a struct in two registers, one on the stack, and more integers than
// there are registers.
SEPARATE struct large many(signed char a, struct small small, struct large large, long b, short c,
			   double d, bool e, int f, int g)
{
	return (struct large){ { a + small.count + large.words[2] + b + c + e + f + g,
				 (long)(d + small.weight) } };
}

static SEPARATE void set_watched(long value)
{
	watched = value; // LINE: writes watched
}

// Waits for the command 1 to change its local, and for 2 to return.
static SEPARATE void with_local(long number)
{
	volatile int mine = 10;
	while (!done && commands[number] != 2) {
		if (atomic_compare_exchange_strong(&commands[number], &(long){ 1 }, 0))
			mine++;
		usleep(1000);
	}
	commands[number] = 0;
}

// Takes the place on the stack that with_local has had.
static SEPARATE void after_local(void)
{
	volatile int others[16];
	for (int i = 0; i < 16; i++)
		others[i] = (int)progress + i;
	CHECK(others[3] == others[0] + 3 || progress);
}

static SEPARATE void await_command(long number, int step, double share)
{
	waiting++;
	while (!done && !commands[number])
		usleep(number < 8 ? 1000 : 500000);
	waiting--;
	__asm__ volatile("" ::"r"(step), "m"(share));
}

static void *work(void *argument)
{
	long number = (long)argument;
	own_count = (int)number * 10;
	while (!done) {
		await_command(number, number == 3 ? 409 : 412, (double)number / 2);
		long command = atomic_exchange(&commands[number], 0);
		if (command == 3)
			with_local(number);
		after_local();
		if (command >= 100)
			set_watched(command);
		progress++;
	}
	return NULL;
}

static volatile int one = 1;

static void call_all(long count)
{
	for (int step = 0; step < count; step++) {
		CHECK(solve(&the_grid, step, 0.25 * step, 0.5f * (float)one) != -1);
		struct large result = many((signed char)-one, (struct small){ step, 1.5f },
					   (struct large){ { 1, 2, 3 } }, 4L * one,
					   (short)(-5 * one), 6.5 * one, one, 8 * one, step);
		CHECK(result.words[0] == 2 * step + 10 && result.words[1] == 8);
	}
}

static void obey(const char *order)
{
	char *rest;
	long first = strtol(order + 1, &rest, 10);
	long second = strtol(rest, NULL, 10);
	if (*order == 'c') // c N: calls solve and many N times
		call_all(first);
	if (*order == 'n') // n: makes the residual NaN
		the_grid.residual = NAN;
	if (*order == 'z') // z: calls solve with a null pointer
		solve(NULL, one, one, (float)one);
	if (*order == 'w') // w N
		set_watched(first);
	if (*order == 'b') { // b LOW HIGH
		bits.low = first;
		bits.high = second;
	}
	if (*order == 'p') // p INDEX VALUE
		pair[first] = (double)second / 4;
	if (*order == 't') { // t THREAD COMMAND: waits until the thread has taken it
		commands[first] = second;
		while (commands[first])
			usleep(1000);
	}
	if (*order == 's') // s: starts another thread
		start(work, (long)started_count + 1);
}

int main(int argc, char **argv)
{
	the_grid.cells = malloc(CELLS * sizeof(double));
	for (int i = 0; i < CELLS; i++)
		the_grid.cells[i] = i == 5 ? NAN : (double)(i % 1000);
	long threads = argument(argc, argv, 1, 4);
	for (long number = 1; number <= threads; number++)
		start(work, number);
	while (waiting < threads)
		usleep(1000);
	serve(obey);
	return finish();
}
