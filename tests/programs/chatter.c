// chatter [poll]: one MPI rank that sends to nobody, which is MPI's cheapest call that has a size
// and a partner. With an argument, it polls too.
#include <mpi.h>

#include "program.h"

static void *work(void *polls)
{
	for (long step = 0; !atomic_load_explicit(&done, memory_order_relaxed); step++) {
		MPI_Send(&step, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
		if (polls)
			MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){ 0 }, MPI_STATUS_IGNORE);
		atomic_store_explicit(&progress, step, memory_order_relaxed);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){ 0 });
	start(work, argc > 1);
	serve(NULL);
	MPI_Finalize();
	return finish();
}
