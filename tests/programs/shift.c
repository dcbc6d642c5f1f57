// shift SECONDS FILE: uses that much CPU time, and then appends to the file its Slurm step and the
// CPU time that it has used in all. While FILE.hold exists, it rests before it ends.
#include "program.h"

#include <fcntl.h>

SEPARATE static void toil(double until)
{
	while (seconds(CLOCK_PROCESS_CPUTIME_ID) < until)
		spin(1000 * random_percent());
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	toil(strtod(argv[1], NULL));
	char *hold;
	CHECK(asprintf(&hold, "%s.hold", argv[2]) > 0);
	while (!access(hold, F_OK))
		usleep(50000);
	free(hold);
	int log = open(argv[2], O_WRONLY | O_APPEND | O_CREAT, 0644);
	CHECK(log >= 0);
	dprintf(log, "%s.%s %f\n", getenv("SLURM_JOB_ID") ?: "none",
		getenv("SLURM_STEP_ID") ?: "batch", seconds(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
