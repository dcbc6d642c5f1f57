// The gate at which each rank of a launched MPI program waits for expsh.
#include "hostd/agent/gate.h"

#include <sys/stat.h>

#include "base/idset.h"
#include "protocol/launchers.h"

// Prints the mark, the node, the shell's pid, the sleep's pid, the number of ranks or 0, and any
// Slurm job. The format's two arguments are the shell's words for the node and the number of ranks.
// An agent that needs consent writes its pid to the sleep's output. The shell's own error
// output is hidden, since it would say that the sleep was killed.
#define GATE                                                                                       \
	"{ agent=$(exec /bin/sh -c 'echo \"$0 $$ $1\" >&3; exec sleep 120' \"$0 %s $$\" "          \
	"\"%s $SLURM_JOB_ID\"); } 3>&2 2>/dev/null; "                                              \
	"[ -n \"$agent\" ] && [ -x /proc/$agent/exe ] && exec /proc/$agent/exe --gate $agent "     \
	"\"$@\"; "                                                                                 \
	"exec \"$@\""

// What the launcher's command line says.
struct command_line {
	size_t *programs; // the index of each program's word: a colon begins another program's part
	size_t program_count;
	uint32_t rank_count; // the sum of the parts' -n, or 0 if one of them has none
};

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
					   "mpi",
					   "cpu-bind",
					   "mem-bind",
					   "pmi",
					   "queue" };
	option += strspn(option, "-");
	if (strings_contain(&(struct strings){ (char **)two, LENGTH(two) }, option))
		return 2;
	if (strings_contain(&(struct strings){ (char **)one, LENGTH(one) }, option))
		return 1;
	return 0;
}

// Returns the number that an option such as "-n 8", "-n8" or "--np=8" gives, or 0. `next` is the
// word after the option, or "".
static uint32_t parse_rank_count(const char *option, const char *next)
{
	const char *name = option + strspn(option, "-");
	const char *value = NULL;
	if (starts_with(name, "np"))
		value = name + strlen("np");
	else if (starts_with(name, "n"))
		value = name + strlen("n");
	else
		return 0;
	if (!*value)
		value = next;
	else if (*value == '=')
		value++;
	uint32_t count;
	return id_parse(value, &count) ? count : 0;
}

static const char *launcher_of(const Wire__Launch *launch)
{
	return launch->argv[launcher_find(launch->argv, launch->n_argv)];
}

static struct error *read_command_line(const Wire__Launch *launch, struct command_line *ret)
{
	bool seeks_program = true;
	bool knows_every_count = true;
	uint32_t ranks_of_part = 0;
	for (size_t i = launcher_count_words(launch->argv, launch->n_argv); i < launch->n_argv;
	     i++) {
		const char *word = launch->argv[i];
		if (!seeks_program) {
			seeks_program = !strcmp(word, ":");
		} else if (*word == '-') {
			const char *next = i + 1 < launch->n_argv ? launch->argv[i + 1] : "";
			uint32_t count = parse_rank_count(word, next);
			if (count)
				ranks_of_part = count;
			i += count_values(word);
		} else if (is_program(word)) {
			array_push(ret->programs, ret->program_count, i);
			ret->rank_count += ranks_of_part;
			if (!ranks_of_part)
				knows_every_count = false;
			ranks_of_part = 0;
			seeks_program = false;
		}
	}
	if (!knows_every_count)
		ret->rank_count = 0;
	if (seeks_program)
		return error_new("no word after %s is a program that can be run here",
				 launcher_of(launch));
	return NULL;
}

// A rank also inherits the variables of the job or the step in which its launcher runs, and some
// launchers carry them to other nodes. So only those that this launcher sets anew can be trusted.
static char *write_gate(const char *launcher, uint32_t typed_rank_count)
{
	const char *name = path_base(launcher);
	if (!strcmp(name, "srun"))
		return xasprintf(GATE, "$SLURMD_NODENAME", "$SLURM_STEP_NUM_TASKS");
	if (!strcmp(name, "flux"))
		return xasprintf(GATE, "$(uname -n)", "$FLUX_JOB_SIZE");
	if (!strcmp(name, "jsrun"))
		return xasprintf(GATE, "$(uname -n)", "$JSM_NAMESPACE_SIZE");
	// Open MPI leaves Slurm's name for the node alone. Cray's PALS and ALPS give no size.
	cleanup_free char *size =
		xasprintf("${OMPI_COMM_WORLD_SIZE:-${PMI_SIZE:-%u}}", typed_rank_count);
	return xasprintf(
		GATE,
		"$(name=${OMPI_COMM_WORLD_SIZE:+$SLURMD_NODENAME}; echo ${name:-$(uname -n)})",
		size);
}

struct error *gate_insert(const Wire__Launch *launch, struct strings *ret)
{
	struct command_line line = { 0 };
	struct error *err = read_command_line(launch, &line);
	cleanup_free size_t *programs = line.programs;
	if (err)
		return err;
	cleanup_free char *gate = write_gate(launcher_of(launch), line.rank_count);
	size_t gated = 0;
	for (size_t i = 0; i < launch->n_argv; i++) {
		const char *word = launch->argv[i];
		if (gated == line.program_count || i != programs[gated]) {
			strings_add(ret, word);
			continue;
		}
		gated++;
		strings_add(ret, "/bin/sh");
		strings_add(ret, "-c");
		strings_add(ret, gate);
		strings_add(ret, launch->gate_mark);
		// The launchers look in the current folder too, and sh does not.
		bool is_here = !strchr(word, '/') && is_executable(word);
		strings_addf(ret, "%s%s", is_here ? "./" : "", word);
	}
	return NULL;
}
