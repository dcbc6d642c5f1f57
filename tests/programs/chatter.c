// chatter: one MPI rank that sends to nobody, which is MPI's cheapest call that has a size and a
// partner.
#include <mpi.h>

#include "program.h"

static void *work(void *unused)
{
	for (long step = 0; !atomic_load_explicit(&done, memory_order_relaxed); step++) {
		MPI_Send(&step, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
		atomic_store_explicit(&progress, step, memory_order_relaxed);
	}
	return unused;
}

int main(int argc, char **argv)
{
	MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){ 0 });
	start(work, 0);
	serve(NULL);
	MPI_Finalize();
	return finish();
}
