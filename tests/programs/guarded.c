// Has a marker with a semaphore, and gives the semaphore's value as its progress. It passes the
// marker on the order "pass". On "raise" and "lower" it counts as another tool would, and on "exec"
// it starts anew.
#include "program.h"

#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier): sys/sdt.h asks for it
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;

static void obey(const char *order)
{
	if (!strcmp(order, "pass") && shop_sale_semaphore)
		STAP_PROBE1(shop, sale, 7);
	if (!strcmp(order, "raise"))
		shop_sale_semaphore++;
	if (!strcmp(order, "lower"))
		CHECK(shop_sale_semaphore--);
	if (!strcmp(order, "exec"))
		CHECK(!execl("/proc/self/exe", "guarded", NULL));
	progress = shop_sale_semaphore;
}

int main(void)
{
	serve(obey);
	return finish();
}
