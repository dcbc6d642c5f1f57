// What shell and agent both know of the programs that start parallel jobs.
#include "protocol/launchers.h"

#include "base/strings.h"

// Whether `text` is the first `length` bytes of `stem`, alone or followed by a dot and more.
static bool has_stem(const char *text, const char *stem, size_t length)
{
	return !strncmp(text, stem, length) && (!text[length] || text[length] == '.');
}

// An ending is ignored, since Debian installs launchers under names such as mpirun.mpich.
static bool is_among(const char *name, const char *const *names, size_t count)
{
	array_each(each, names, count)
		if (has_stem(name, *each, strlen(*each)))
			return true;
	return false;
}

static bool is_launcher(const char *path)
{
	static const char *const names[] = { "mpirun", "mpiexec", "orterun", "prterun",
					     "srun",   "aprun",	  "jsrun" };
	return is_among(path_base(path), names, LENGTH(names));
}

size_t launcher_count_words(char *const *words, size_t count)
{
	if (count && is_launcher(words[0]))
		return 1;
	if (count > 1 && !strcmp(path_base(words[0]), "flux") && !strcmp(words[1], "run"))
		return 2;
	return 0;
}

bool launcher_is_helper(const char *name)
{
	// The kernel keeps 15 bytes of a name, which cuts hydra_bstrap_proxy's.
	static const char *const daemons[] = { "orted",		  "prted",	"hydra_pmi_proxy",
					       "hydra_bstrap_pr", "slurmstepd", "salloc",
					       "sbatch",	  "palsd",	"flux",
					       "flux-shell",	  "flux-job",	"pbs_tmrsh",
					       "pbs_attach",	  "blaunch",	"jsmd" };
	if (is_among(name, daemons, LENGTH(daemons)) || starts_with(name, "flux-broker"))
		return true;
	return is_launcher(name) && !ends_with(name, ".sh");
}

bool launcher_is_mpi_library(const char *path)
{
	const char *name = path_base(path);
	return starts_with(name, "libmpi") && !starts_with(name, "libmpir");
}

bool launcher_job_is_among(const char *list, const char *job)
{
	if (!*job)
		return false;
	while (*list) {
		size_t length = strcspn(list, ",");
		if (has_stem(job, list, length))
			return true;
		list += length;
		if (*list == ',')
			list++;
	}
	return false;
}
