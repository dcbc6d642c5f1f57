// Thread 1 reads from /dev/zero as fast as it can.
#include <fcntl.h>

#include "program.h"

static void *work(void *unused)
{
	char bytes[64];
	for (int fd = open("/dev/zero", O_RDONLY); !done; progress++)
		CHECK(read(fd, bytes, sizeof(bytes)) == sizeof(bytes));
	return unused;
}

int main(void)
{
	start(work, 0);
	serve(NULL);
	return finish();
}
