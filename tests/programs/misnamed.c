// Has a function with the name of a signal, and calls it on each order.
#include "program.h"

#undef SIGUSR1
SEPARATE void SIGUSR1(const char *order)
{
	progress += *order;
}

int main(void)
{
	serve(SIGUSR1);
	return finish();
}
