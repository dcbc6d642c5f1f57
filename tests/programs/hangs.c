// Usage: hangs HOW. An MPI job of four ranks that hangs, or has an odd rank, or crashes. Each rank
// says "ready PID" just before.
#include <mpi.h>

#include "program.h"

static int *volatile nowhere;
static int rank, size;
static int buffer[2];

static void say_ready(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	dprintf(1, "ready %d\n", getpid());
}

static void await_file(const char *name)
{
	while (access(name, F_OK))
		usleep(10000);
}

static SEPARATE void receive_in_ring(void)
{
	MPI_Recv(buffer, 1, MPI_INT, (rank + 1) % size, 70 + rank, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
}

static SEPARATE void send_in_ring(void)
{
	MPI_Ssend(buffer, 1, MPI_INT, (rank + size - 1) % size, 80 + rank, MPI_COMM_WORLD);
}

// A receive that is not waited for must not be taken for one that is.
static SEPARATE void wait_for_neighbours(void)
{
	MPI_Request idle, requests[3];
	MPI_Irecv(buffer, 1, MPI_INT, (rank + 2) % size, 5, MPI_COMM_WORLD, &idle);
	MPI_Irecv(buffer, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[0]);
	requests[1] = MPI_REQUEST_NULL;
	MPI_Irecv(buffer + 1, 1, MPI_INT, (rank + size - 1) % size, 2, MPI_COMM_WORLD,
		  &requests[2]);
	MPI_Status statuses[3];
	MPI_Waitall(3, requests, statuses);
	MPI_Wait(&idle, MPI_STATUS_IGNORE);
}

// The ranks 0 and 2, and 1 and 3, wait for each other, and have their numbers the other way round.
static SEPARATE void receive_in_half(MPI_Comm half)
{
	int own;
	MPI_Comm_rank(half, &own);
	MPI_Recv(buffer, 1, MPI_INT, 1 - own, 9, half, MPI_STATUS_IGNORE);
}

static SEPARATE void skip_collective(void)
{
	if (rank != 2)
		MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Recv(buffer, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// This is no deadlock, though both ranks of a pair are mostly in MPI_Recv.
static SEPARATE void play_ping_pong(void)
{
	for (;;) {
		if (rank % 2)
			MPI_Send(buffer, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD);
		MPI_Recv(buffer, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank % 2 == 0)
			MPI_Send(buffer, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD);
	}
}

static SEPARATE void iterate(int step)
{
	await_file("crash");
	if (rank == 2)
		*nowhere = step; // LINE: crashes
	MPI_Barrier(MPI_COMM_WORLD);
	__asm__ volatile("" ::"r"(step));
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm half;
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
	const char *how = argv[1];
	say_ready();
	if (!strcmp(how, "recv"))
		receive_in_ring();
	if (!strcmp(how, "ssend"))
		send_in_ring();
	if (!strcmp(how, "waitall"))
		wait_for_neighbours();
	if (!strcmp(how, "split"))
		receive_in_half(half);
	if (!strcmp(how, "skip"))
		skip_collective();
	if (!strcmp(how, "pingpong"))
		play_ping_pong();
	iterate(rank == 3 ? 409 : 412);
	MPI_Finalize();
	return finish();
}
