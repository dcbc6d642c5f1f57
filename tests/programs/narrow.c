// A 32-bit x86 program. It says "narrow", copies its input to its output, and exits with 0.
enum {
	EXIT = 1,
	READ = 3,
	WRITE = 4
};

static int call(int number, int first, const void *second, int third)
{
	int result;
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(number), "b"(first), "c"(second), "d"(third)
			 : "memory");
	return result;
}

__attribute__((noinline)) void target(const char *bytes, int size)
{
	call(WRITE, 1, bytes, size);
}

void _start(void)
{
	char bytes[64];
	target("narrow\n", 7);
	int size = call(READ, 0, bytes, sizeof(bytes));
	while (size > 0) {
		target(bytes, size);
		size = call(READ, 0, bytes, sizeof(bytes));
	}
	call(EXIT, -size, 0, 0);
}
