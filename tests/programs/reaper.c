// One thread starts and reaps children, with SIGCHLD at its default. Others wait in epoll_wait, and
// may never see EINTR. The progress is the number of children.
#include <sys/epoll.h>
#include <sys/wait.h>

#include "program.h"

static void *reap(void *unused)
{
	pthread_setname_np(pthread_self(), "reap");
	for (long i = 0; !done; i++) {
		pid_t child = fork();
		if (!child)
			_exit(0);
		// Busy while the child ends, so that samples and breakpoints stop it just then.
		while (!waitpid(child, NULL, WNOHANG)) {
			CHECK(awkward(i) == 3 * i + 7);
			spin(20000);
		}
		call_target(i);
		usleep(500);
	}
	return unused;
}

static void *wait_for_nothing(void *timeout)
{
	int epoll = epoll_create1(0);
	while (!done)
		CHECK(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, (int)(long)timeout) == 0);
	return NULL;
}

int main(void)
{
	start(wait_for_nothing, 200);
	start(wait_for_nothing, 5);
	start(reap, 0);
	// The kernel gives a signal to this thread first, unless it is blocked here.
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child, NULL);
	serve(NULL);
	return finish();
}
