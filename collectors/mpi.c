// mpi: the time that threads spend in MPI's calls, by samples of their stacks. The agent finds the
// call and its caller itself, in hostd/collect/mpi.c.
#define EXPSH_COLLECTOR_SYMBOL collector_mpi
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "sampling_rate", "50", "samples of each thread a second", 0.001, 1000 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "samples", "count", EXPSH_INT, EXPSH_SUM, "samples in MPI" },
	{ "seconds", "us", EXPSH_INT, EXPSH_SUM, "time in MPI" },
	{ "caller", "", EXPSH_TEXT, EXPSH_KEY, "the function that made the call" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vMPI", "time in each MPI function, with its main caller", "functions,~caller",
	  "seconds" },
	{ "mpiRanks", "time in MPI by rank", "ranks", "seconds" },
	{ 0 },
};

EXPSH_COLLECTOR(.name = "mpi", .summary = "time in MPI calls, by function, caller and rank",
		.params = params, .fields = fields, .views = views, .keeps_stacks = 1);
