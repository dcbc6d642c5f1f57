// Sorts arrays from two callers, opens names and passes markers when told to, and tells what it
// did.
#include "program.h"

#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier): sys/sdt.h asks for it
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore,
	shop_stock_semaphore;

static volatile long stock = 41;
static long calls[4096][3], call_count;

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

static inline __attribute__((always_inline)) void sort(long caller, long count, long size)
{
	static char items[3000 * 8];
	qsort(items, count, size, compare);
	memcpy(calls[call_count++ % 4096], (long[]){ caller, count, size }, sizeof(*calls));
	progress++;
}

SEPARATE void sort_few(long count, long size)
{
	sort(0, count, size);
}

SEPARATE void sort_many(long count, long size)
{
	sort(1, count, size);
}

SEPARATE const char *greet(const char *name, long nap)
{
	usleep(nap);
	return strchr(name, '-') + 1;
}

static void *call_once(void *value)
{
	call_target((long)value);
	return NULL;
}

static void obey(const char *order)
{
	for (long i = 0; i < 300 && !strcmp(order, "sort"); i++)
		(i % 3 ? sort_few : sort_many)(i % 3 ? i % 12 : i * i * 7 % 3000, i % 2 ? 4 : 8);
	for (long i = -20; i < 20 && !strcmp(order, "values"); i++)
		call_target(i * i * i);
	if (!strncmp(order, "greet", 5))
		CHECK(!strcmp(greet(order, 20000), order + 6));
	for (int i = -2; i < 3 && !strcmp(order, "sell"); i++) {
		if (shop_sale_semaphore)
			STAP_PROBE3(shop, sale, i, (short)-7, "pear");
		STAP_PROBE1(shop, stock, stock);
	}
	if (!strcmp(order, "quiet"))
		CHECK(!shop_sale_semaphore);
	if (!strcmp(order, "thread")) {
		long before = progress;
		start(call_once, (long)started_count);
		while (progress == before)
			usleep(1000);
	}
	for (long i = 0; i < call_count && !strcmp(order, "tell"); i++)
		dprintf(1, "%ld,%ld,%ld%c", calls[i][0], calls[i][1], calls[i][2],
			i + 1 < call_count ? ' ' : '\n');
}

int main(void)
{
	serve(obey);
	return finish();
}
