// Two threads that compute, pass a trace point, and write to /tmp/traced.log.
#include <expsh/trace.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((noipa)) static long visit(long round)
{
	volatile long sum = 0;
	while (sum < 3000000)
		sum += 1 + round % 3;
	return sum;
}

static void *work(void *log)
{
	for (long round = 0; !ferror(log); round++) {
		EXPSH_TRACE(ROUNDS, 1, round);
		fprintf(log, "round took %ldms\n", visit(round) % 7);
		fflush(log);
		usleep(20000);
	}
	return NULL;
}

int main(void)
{
	pthread_t second;
	FILE *log = fopen("/tmp/traced.log", "w");
	if (!log || pthread_create(&second, NULL, work, log))
		return 1;
	printf("ready %d\n", getpid());
	fflush(stdout);
	work(log);
	return 1;
}
