// An MPI program whose last rank works four times as long as the others, which wait for it. It goes
// round as often as its argument says.
#include <mpi.h>

#include "program.h"

SEPARATE void compute(int share)
{
	for (double end = seconds(CLOCK_MONOTONIC) + 0.01 * share; seconds(CLOCK_MONOTONIC) < end;)
		usleep(1000);
}

SEPARATE void agree(int rank, int size)
{
	int sum;
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CHECK(sum == size * (size - 1) / 2);
}

int main(int argc, char **argv)
{
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (long left = argument(argc, argv, 1, 1); left; left--) {
		compute(rank == size - 1 ? 4 : 1);
		agree(rank, size);
	}
	MPI_Finalize();
	return rank ? 0 : finish();
}
