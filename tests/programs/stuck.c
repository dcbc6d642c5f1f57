// A thread named "stuck" is in uninterruptible sleep until the end: its vfork child lingers.
#include "program.h"

static int lifeline[2];
static atomic_bool lingering;

static void *stick(void *unused)
{
	pthread_setname_np(pthread_self(), "stuck");
	if (!vfork()) {		  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
		lingering = true; // NOLINT(clang-analyzer-unix.Vfork)
		_exit(read(lifeline[0], &(char){ 0 }, 1) != 1);
	}
	return unused;
}

static void *work(void *unused)
{
	for (; !done; usleep(1000))
		progress++;
	CHECK(write(lifeline[1], "", 1) == 1);
	return unused;
}

int main(void)
{
	CHECK(!pipe(lifeline));
	start(stick, 0);
	start(work, 0);
	while (!lingering)
		usleep(1000);
	serve(NULL);
	return finish();
}
