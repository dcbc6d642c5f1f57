// Calls one of libc's indirect functions, and one of its own that is also inlined.
#include "program.h"

static char bytes[12345];
static volatile size_t size = sizeof(bytes);

static inline __attribute__((always_inline)) long twice(long value)
{
	return 2 * value + (long)size;
}

static long (*volatile whole)(long) = twice;

static void *work(void *unused)
{
	for (; !done; usleep(1000))
		CHECK(!memchr(bytes, 1, size) && twice(progress) == whole(progress));
	return unused;
}

int main(void)
{
	start(work, 0);
	serve(NULL);
	return finish();
}
