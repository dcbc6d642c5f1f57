// What shell and agent both know of MPI's and Slurm's programs.
#include "protocol/launchers.h"

#include "base/strings.h"

// Debian's have an ending: mpirun.mpich.
static bool is_among(const char *name, const char *const *names, size_t count)
{
	array_each(each, names, count)
		if (starts_with(name, *each) &&
		    (!name[strlen(*each)] || name[strlen(*each)] == '.'))
			return true;
	return false;
}

bool launcher_starts_ranks(const char *path)
{
	static const char *const names[] = { "mpirun", "mpiexec", "orterun", "prterun", "srun" };
	return is_among(path_base(path), names, LENGTH(names));
}

bool launcher_is_helper(const char *name)
{
	static const char *const names[] = { "orted",	   "prted",  "hydra_pmi_proxy",
					     "slurmstepd", "salloc", "sbatch" };
	return (launcher_starts_ranks(name) && !ends_with(name, ".sh")) ||
	       is_among(name, names, LENGTH(names));
}

bool launcher_is_mpi_library(const char *path)
{
	const char *name = path_base(path);
	return starts_with(name, "libmpi") && !starts_with(name, "libmpir");
}

bool launcher_job_is_among(const char *list, const char *job)
{
	for (size_t length; *job && *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (!strncmp(list, job, length) && (!job[length] || job[length] == '.'))
			return true;
	}
	return false;
}
