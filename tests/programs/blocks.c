// On an order with a number, takes that many blocks of 995 to 1,094 bytes. Another thread then
// gives every second one back.
#include "program.h"

static void **blocks;
static long count;

SEPARATE void *take(long size)
{
	progress++;
	return malloc(size);
}

SEPARATE void give(void *block)
{
	free(block);
}

static void *give_half(void *unused)
{
	for (long i = 0; i < count; i += 2)
		give(blocks[i]);
	return unused;
}

static void obey(const char *order)
{
	count = strtol(order, NULL, 10);
	blocks = calloc(count, sizeof(*blocks));
	for (long i = 0; i < count; i++)
		blocks[i] = take(995 + i % 100);
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, give_half, NULL) && !pthread_join(thread, NULL));
}

int main(void)
{
	serve(obey);
	return finish();
}
