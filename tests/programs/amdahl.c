// An MPI program with a known serial part. Rank 0 alone takes 1 s to prepare, while the others
// wait, and then the ranks share 2 s of work. It sleeps in place of computing, so that the times
// hold on any number of cores.
#include <mpi.h>

#include "program.h"

SEPARATE void prepare(void)
{
	sleep(1);
}

SEPARATE void solve(int size)
{
	usleep(2000000 / size);
}

int main(int argc, char **argv)
{
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (!rank)
		prepare();
	MPI_Barrier(MPI_COMM_WORLD);
	solve(size);
	MPI_Finalize();
	return rank ? 0 : finish();
}
