// Builds srun's command line.
#include "cli/fleet/transport/srun.h"

const char *srun_login_host(const char *job)
{
	const char *at = strchr(job, '@');
	return at ? at + 1 : NULL;
}

void srun_add_command(struct strings *command, const char *job, const struct strings *nodes)
{
	static const char *const words[] = {
		// These would change the output, and no option undoes them.
		"env", "-uSLURM_LABELIO", "-uSLURM_UNBUFFEREDIO",
		// The step takes none of the job's resources.
		"srun", "--overlap", "--mem=0", "--gres=none", "--cpu-bind=none", "--mpi=none",
		// The end of one task or node leaves the others alone, whatever the site's
		// defaults.
		"--kill-on-bad-exit=0", "--wait=0", "--no-kill", "--quiet", "--job-name=expsh"
	};
	array_each(word, words, LENGTH(words))
		strings_add(command, *word);

	cleanup_free char *id = xstrndup(job, strcspn(job, "@"));
	const char *plus = strchrnul(id, '+');
	strings_addf(command, "--jobid=%.*s", (int)(plus - id), id);
	if (*plus)
		strings_addf(command, "--het-group=%s", plus + 1);

	cleanup_free char *list = strings_join(nodes, ",");
	strings_addf(command, "--nodelist=%s", list);
	strings_addf(command, "--nodes=%zu", nodes->count);
	strings_addf(command, "--ntasks=%zu", nodes->count);
	if (nodes->count == 1)
		strings_add(command, "--unbuffered");
	else
		strings_add(command, "--ntasks-per-node=1");
	strings_add(command, "sh");
}
