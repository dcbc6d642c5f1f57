// Preloaded into one rank of a real program, it makes that slow. Once /tmp/hang exists, the rank no
// longer comes to the next reduction.
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

// Open MPI's handles are pointers.
typedef int reduction(const void *, void *, int, void *, void *, void *);
reduction MPI_Allreduce;

__attribute__((noinline)) static void planted_delay(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

__attribute__((noinline)) static void planted_hang(void)
{
	while (!access("/tmp/hang", F_OK))
		usleep(100000);
}

int MPI_Allreduce(const void *from, void *to, int count, void *type, void *operation, void *group)
{
	planted_delay();
	planted_hang();
	return ((reduction *)dlsym(RTLD_NEXT, "PMPI_Allreduce"))(from, to, count, type, operation,
								 group);
}
