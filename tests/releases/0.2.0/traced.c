// One MPI rank that gives every collector something. It crashes once /tmp/traced.end exists.
#include <expsh/trace.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
struct {
	long rounds;
	double share;
} state = { 0, 0.25 };
void *volatile kept;
static char sent[16 << 20], received[16 << 20];

__attribute__((noipa)) long visit(long round)
{
	volatile long sum = 0;
	while (sum < 3000000)
		sum += 1 + round % 3;
	return sum;
}

static void *work(void *log)
{
	for (long round = 0; access("/tmp/traced.end", F_OK); round++) {
		EXPSH_TRACE(ROUNDS, 1, round);
		pthread_mutex_lock(&turn);
		fprintf(log, "round took %ldms\n", visit(round) % 7);
		fflush(log);
		kept = malloc(100);
		state.rounds++;
		MPI_Sendrecv(sent, sizeof(sent), MPI_BYTE, 0, 0, received, sizeof(received), MPI_BYTE,
			     0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		usleep(15000);
		pthread_mutex_unlock(&turn);
		usleep(5000);
	}
	abort();
}

int main(int argc, char **argv)
{
	MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){ 0 });
	unlink("/tmp/traced.end");
	pthread_t second;
	FILE *log = fopen("/tmp/traced.log", "w");
	if (!log || pthread_create(&second, NULL, work, log))
		return 1;
	printf("ready %d\n", getpid());
	fflush(stdout);
	work(log);
}
