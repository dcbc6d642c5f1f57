// The scenario's application. Built as it is, it has 300 threads and the old algorithm; with -DNEW,
// 400 and the new one.
//
//   new: a.out PORT LEAD SECONDS     old: a.out PORT ADDRESS
//
// The new one sets the pace for both. It goes in cycles until it is traced, or for LEAD seconds.
// Then come four more cycles, the I/O, and SECONDS of the algorithm. Time is counted in naps, so a
// pause takes none, and the result depends on none of it.
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, used))
#ifdef NEW
enum {
	THREADS = 400
};
#define ALGORITHM newAlgorithm
#else
enum {
	THREADS = 300
};
#define ALGORITHM oldAlgorithm
#endif

enum {
	NAP = 200000,
	BLOCKS = 50,
	BLOCK_SIZE = 4096,
	CALLS = 20,
	STEPS = 20000
};
enum phase {
	CYCLING,
	IO_DUE,
	IO,
	IO_DONE,
	COMPUTING,
	COMPUTED,
	OVER
};

static _Atomic enum phase phase;
static atomic_int cycles, finished;
static _Atomic uint64_t result;
static char **arguments;

static void check(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static inline __attribute__((always_inline)) uint64_t mix(uint64_t value, long steps)
{
	while (steps--)
		value = value * 6364136223846793005U + (value >> 33);
	return value;
}

SEPARATE static uint64_t chore(uint64_t value)
{
	return mix(value, STEPS);
}

SEPARATE static uint64_t ALGORITHM(long size)
{
	return mix(size, size * STEPS / THREADS);
}

SEPARATE static void startxyz(void)
{
	cycles++;
}

SEPARATE static void flyingRT(void)
{
	phase = IO;
}

SEPARATE static void flyingST(void)
{
	phase++;
}

static void await(enum phase wanted)
{
	while (phase < wanted)
		usleep(NAP / 10);
}

static void transfer(int link, void *bytes, size_t size, bool sends)
{
	check((sends ? send(link, bytes, size, 0) : recv(link, bytes, size, MSG_WAITALL)) ==
		      (ssize_t)size,
	      "the link");
}

static bool is_traced(void)
{
	char status[4096] = "";
	FILE *file = fopen("/proc/self/status", "r");
	check(file && fread(status, 1, sizeof(status) - 1, file) && !fclose(file), "status");
	return !strstr(status, "TracerPid:\t0\n");
}

static int open_link(void)
{
	struct sockaddr_in address = {
		AF_INET, htons(strtol(arguments[1], NULL, 10)), { 0 }, { 0 }
	};
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	if (THREADS == 300) {
		check(inet_aton(arguments[2], &address.sin_addr), arguments[2]);
		while (connect(fd, (struct sockaddr *)&address, sizeof(address)))
			usleep(NAP / 10);
		return fd;
	}
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	check(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1), "listen");
	return accept(fd, NULL, NULL);
}

// The new one's last thread.
static void lead(int link)
{
	for (long naps = strtol(arguments[2], NULL, 10) * 1000000 / NAP; naps > 0 && !is_traced();
	     naps--)
		usleep(NAP);
	for (int last = cycles + 4; cycles < last;)
		usleep(NAP / 10);
	uint64_t block[BLOCK_SIZE / 8];
	FILE *file = tmpfile();
	transfer(link, &(char){ 0 }, 1, true);
	for (int i = 0; i < BLOCKS; i++) {
		transfer(link, block, sizeof(block), false);
		check(write(fileno(file), block, sizeof(block)) == sizeof(block), "write");
		result += block[i];
	}
	phase = IO_DONE;
	await(OVER);
	transfer(link, &(char){ 0 }, 1, true);
}

// The old one's.
static void follow(int link)
{
	transfer(link, &(char){ 0 }, 1, false);
	phase = IO_DUE;
	await(IO);
	for (int i = 0; i < BLOCKS; i++) {
		uint64_t block[BLOCK_SIZE / 8] = { 0 };
		result += block[i] = chore(i);
		usleep(NAP / 10);
		transfer(link, block, sizeof(block), true);
	}
	phase = COMPUTING;
	transfer(link, &(char){ 0 }, 1, false);
	phase = OVER;
}

static void *work(void *argument)
{
	long number = (long)argument, calls = 0;
	bool is_new = THREADS == 400, computes = number >= 12 && number <= 96;
	long naps_a_call = is_new ? strtol(arguments[3], NULL, 10) * 1000000 / NAP / CALLS : 1;
	result += chore(number);
	for (long naps = 0; phase < OVER || (computes && calls < CALLS); naps++) {
		for (int i = number <= 4 ? 400 : 1; i > 0; i--) // a few threads are busy
			check(chore(naps + i) != 1, "chore");
		if (is_new && number == 1 && naps % 2)
			startxyz();
		if (!is_new && number == 128 && phase == IO_DUE)
			flyingRT();
		if (is_new && number == 78 && (phase == IO_DONE || phase == COMPUTED))
			flyingST();
		if (computes && phase >= COMPUTING && calls < CALLS &&
		    naps % (naps_a_call ?: 1) == 0) {
			result += ALGORITHM(100L << calls % 5);
			if (++calls == CALLS && is_new && ++finished == 96 - 12 + 1)
				phase = COMPUTED;
		}
		usleep(NAP);
	}
	return NULL;
}

static void *talk(void *unused)
{
	int link = open_link();
	printf("ready %d\n", getpid());
	fflush(stdout);
	(THREADS == 400 ? lead : follow)(link);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[THREADS];
	arguments = argv;
	if (argc != (THREADS == 400 ? 4 : 3)) {
		fputs(THREADS == 400 ? "Usage: a.out PORT LEAD SECONDS\n"
				     : "Usage: a.out PORT ADDRESS\n",
		      stderr);
		return 2;
	}
	for (long i = 1; i < THREADS; i++)
		check(!pthread_create(&threads[i], NULL, i < THREADS - 1 ? work : talk, (void *)i),
		      "a thread");
	for (long i = 1; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("result %016jx\n", (uintmax_t)result);
	return 0;
}
