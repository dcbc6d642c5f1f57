// Threads are born and die, a thousand a second or more. Each calls target once, with its ordinal.
#include "program.h"

SEPARATE static void brief(void)
{
	spin(100000);
}

static void *live(void *value)
{
	brief();
	call_target((long)value);
	return NULL;
}

static void *breed(void *unused)
{
	static atomic_long born;
	while (!done) {
		pthread_t child;
		CHECK(!pthread_create(&child, NULL, live, (void *)born++));
		CHECK(!pthread_join(child, NULL));
	}
	return unused;
}

int main(void)
{
	start(breed, 0);
	serve(NULL);
	return finish();
}
