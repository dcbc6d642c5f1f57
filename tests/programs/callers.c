// On each order, passes an address to `note` from two lines of one function. Its progress is
// that address.
#include "program.h"

SEPARATE void note(long address)
{
	progress = address;
}

SEPARATE void visit(long address)
{
	note(address); // first call
	note(address); // second call
}

static void obey(const char *order)
{
	(void)order;
	visit((long)&progress); // outer call
}

int main(void)
{
	serve(obey);
	return finish();
}
