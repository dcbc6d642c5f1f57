// The gate at which each rank of a launched MPI program waits for expsh.
#include "hostd/agent/gate.h"

#include <signal.h>
#include <sys/stat.h>

#include "hostd/kernel/task.h"

// Prints the mark, the node, the shell's pid, the sleep's pid, the number of ranks, and any Slurm
// job.
#define GATE                                                                                       \
	"sleep 120 >/dev/null 2>&1 & echo \"$0 ${SLURMD_NODENAME:-$(uname -n)} $$ $! "             \
	"${OMPI_COMM_WORLD_SIZE:-${PMI_SIZE:-${SLURM_STEP_NUM_TASKS:-1}}} $SLURM_JOB_ID\" >&2; "   \
	"wait $! 2>/dev/null; exec \"$@\""

static bool is_executable(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool is_program(const char *word)
{
	if (strchr(word, '/'))
		return is_executable(word);
	cleanup_free char *folders = xasprintf(".:%s", getenv("PATH") ?: "");
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");
		cleanup_free char *path = xasprintf("%s/%s", folder, word);
		if (is_executable(path))
			return true;
	}
	return is_executable(word);
}

// Returns how many words after an option of a launcher are its values. The lists need only those
// options whose values could be mistaken for a program.
static size_t count_values(const char *option)
{
	static const char *const two[] = { "mca", "gmca", "prtemca", "pmixmca", "env", "genv" };
	static const char *const one[] = { "J",
					   "job-name",
					   "p",
					   "partition",
					   "A",
					   "account",
					   "q",
					   "qos",
					   "C",
					   "constraint",
					   "w",
					   "nodelist",
					   "x",
					   "H",
					   "host",
					   "hosts",
					   "hostfile",
					   "machinefile",
					   "f",
					   "o",
					   "output",
					   "e",
					   "error",
					   "i",
					   "input",
					   "launcher",
					   "launcher-exec",
					   "bootstrap",
					   "bootstrap-exec",
					   "launch-agent",
					   "prolog",
					   "epilog",
					   "task-prolog",
					   "task-epilog",
					   "map-by",
					   "bind-to",
					   "rank-by",
					   "mpi" };
	option += strspn(option, "-");
	if (strings_contain(&(struct strings){ (char **)two, LENGTH(two) }, option))
		return 2;
	if (strings_contain(&(struct strings){ (char **)one, LENGTH(one) }, option))
		return 1;
	return 0;
}

struct error *gate_insert(const Wire__Launch *launch, struct strings *ret)
{
	bool seeks_program = true;
	size_t values = 1; // words to pass over, beginning with the launcher's name
	array_each(each, launch->argv, launch->n_argv) {
		const char *word = *each;
		if (values) {
			values--;
		} else if (!seeks_program) {
			seeks_program = !strcmp(word, ":"); // which begins another program's part
		} else if (*word == '-') {
			values = count_values(word);
		} else if (is_program(word)) {
			const char *const gate[] = { "/bin/sh", "-c", GATE, launch->gate_mark };
			array_each(part, gate, LENGTH(gate))
				strings_add(ret, *part);
			seeks_program = false;
			// The launchers look in the current folder too, and sh does not.
			if (!strchr(word, '/') && is_executable(word)) {
				strings_addf(ret, "./%s", word);
				continue;
			}
		}
		strings_add(ret, word);
	}
	if (seeks_program)
		return error_new("no word after %s is a program that can be run here",
				 launch->argv[0]);
	return NULL;
}

void gate_open(pid_t pid, pid_t sleeper)
{
	struct task_stat stat;
	if (sleeper > 0 && task_stat(sleeper, sleeper, &stat) && stat.parent == pid)
		kill(sleeper, SIGKILL);
}
