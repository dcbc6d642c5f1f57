// touches: an order makes 30,000 page faults in one function and 10,000 in another, in a new
// thread.
#include <sys/mman.h>

#include "program.h"

enum {
	PAGES = 100,
	ROUNDS = 100
};

static inline __attribute__((always_inline)) void touch(long pages)
{
	size_t size = pages * getpagesize();
	volatile char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long page = 0; page < pages; page++)
		memory[page * getpagesize()] = 1;
	CHECK(!munmap((void *)memory, size));
}

SEPARATE static void many(void)
{
	touch(3L * PAGES);
}

SEPARATE static void few(void)
{
	touch(PAGES);
}

static void *work(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		many();
		few();
	}
	return unused;
}

static void obey(const char *order)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, work, (void *)order) && !pthread_join(thread, NULL));
}

int main(void)
{
	serve(obey);
	return finish();
}
