// errands: each order is a number of times to call target, with an argument that is never repeated.
#include "program.h"

static void obey(const char *order)
{
	for (long left = strtol(order, NULL, 10); left > 0; left--)
		call_target(progress);
}

int main(void)
{
	serve(obey);
	return finish();
}
