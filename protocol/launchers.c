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

static bool is_flux_run(char *const *words, size_t count)
{
	return count > 1 && !strcmp(path_base(words[0]), "flux") && !strcmp(words[1], "run");
}

// Whether the word is a program that runs the rest of its command, or could be an option, a number
// or a variable that such a program is given.
static bool can_come_before_launcher(const char *word, bool is_first)
{
	static const char *const prefixes[] = { "time",	   "env",    "nice",  "nohup",
						"timeout", "stdbuf", "ionice" };
	if (is_among(path_base(word), prefixes, LENGTH(prefixes)) && !ends_with(word, ".sh"))
		return true;
	return !is_first && (*word == '-' || strspn(word, "0123456789") || strpbrk(word, "=%"));
}

size_t launcher_find(char *const *words, size_t count)
{
	size_t index = 0;
	while (index + 1 < count && can_come_before_launcher(words[index], index == 0))
		index++;
	return index;
}

size_t launcher_count_words(char *const *words, size_t count)
{
	size_t index = launcher_find(words, count);
	if (count && is_launcher(words[index]))
		return index + 1;
	return is_flux_run(words + index, count - index) ? index + 2 : 0;
}

bool launcher_starts_remote_daemon(const char *name, const char *command)
{
	if (strcmp(name, "ssh") != 0 && strcmp(name, "rsh") != 0)
		return false;
	return strstr(command, "orted") || strstr(command, "prted") || strstr(command, "hydra_");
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
