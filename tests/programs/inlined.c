// Makes a system call without the C library on each order.
#include "program.h"

#include <sys/syscall.h>

static void obey(const char *order)
{
	long result = SYS_write;
	__asm__ volatile("syscall" : "+a"(result) : "D"(1), "S"(order), "d"(0) : "rcx", "r11");
	CHECK(result == 0);
}

int main(void)
{
	serve(obey);
	return finish();
}
