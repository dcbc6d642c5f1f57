// Makes a system call without the C library on each order.
#include "program.h"

#include <sys/syscall.h>

static void obey(const char *order)
{
	long result = SYS_write;
#ifdef __x86_64__
	__asm__ volatile("syscall" : "+a"(result) : "D"(1), "S"(order), "d"(0) : "rcx", "r11");
#else
	__asm__ volatile("mov x0, 1; mov x1, %1; mov x2, 0; mov x8, %2; svc 0; mov %0, x0"
			 : "=r"(result)
			 : "r"(order), "i"(SYS_write)
			 : "x0", "x1", "x2", "x8");
#endif
	CHECK(result == 0);
}

int main(void)
{
	serve(obey);
	return finish();
}
