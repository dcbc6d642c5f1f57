// Thread 1 calls a compiled function as fast as it can. It begins with a push, which is the
// cheapest case for a uprobe.
#include "program.h"

SEPARATE long step(long value)
{
#ifdef __x86_64__
	__asm__ volatile("" ::: "rbx");
#endif
	return value * 3 + 0x1000;
}

static void *work(void *unused)
{
	while (!done) {
		for (long i = 0; i < 100; i++)
			CHECK(step(i) == i * 3 + 0x1000);
		progress += 100;
	}
	return unused;
}

int main(void)
{
	start(work, 0);
	serve(NULL);
	return finish();
}
