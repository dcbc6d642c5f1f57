// On the order "FIRST COUNT", passes that many different numbers to `target`. It pauses now and
// then, so that a probe's buffer can be emptied.
#include "program.h"

static void obey(const char *order)
{
	char *rest;
	long first = strtol(order, &rest, 10);
	long count = strtol(rest, NULL, 10);
	for (long i = 0; i < count; i++) {
		call_target(first + i);
		if (i % 500 == 499)
			usleep(2000);
	}
}

int main(void)
{
	serve(obey);
	return finish();
}
