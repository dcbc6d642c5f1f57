// mpi: the time that threads spend in MPI's calls, by samples of their stacks.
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

static int start(struct expsh_run *run)
{
	// The libraries whose names begin with "libmpir" are not MPI's interface.
	if (run->agent->only_calls_into(run, "MPI", "libmpi[!r]*", "?(P)MPI_*"))
		return -1;
	return run->agent->sample_wall(run, run->agent->number(run, "sampling_rate"));
}

static int on_sample(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = {
		{ .i = 1 },
		{ .i = event->duration / 1000 },
		{ .s = event->caller_name },
	};
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "mpi", .summary = "time in MPI calls, by function, caller and rank",
		.params = params, .fields = fields, .views = views, .start = start,
		.on_sample = on_sample, .keeps_stacks = 1);
