// expsh-hostd, the agent. The shell copies it to each host and starts it; nobody else needs to.
//
//   expsh-hostd --check                   exits with 0 if it can run here at all
//   expsh-hostd MARK FOLDER [--streams]   prints MARK and serves, working in FOLDER
//   expsh-hostd MARK FOLDER --relay=END   prints MARK and relays for a Slurm step: see relay.h
//   expsh-hostd --job FOLDER              follows the orders in FOLDER: see job_agent.h
//   expsh-hostd --gate AGENT PROGRAM...   holds a launched rank: see gate.h
//
// With --streams, descriptors 3 to 5 are the standard streams of a shell on this machine.
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "hostd/agent/agent.h"
#include "hostd/agent/gate.h"
#include "hostd/agent/job_agent.h"
#include "hostd/agent/keeper.h"
#include "hostd/agent/relay.h"
#include "hostd/control/control.h"

enum {
	FIRST_STREAM = 3,
	DESCRIPTORS_FORESEEN = 8191
};

static struct error *serve(char **argv, bool has_streams)
{
	bool is_for_job = !strcmp(argv[1], "--job");
	cleanup_free char *orders_folder = is_for_job ? xstrdup(argv[2]) : NULL;
	cleanup_free char *folder = NULL;
	if (is_for_job)
		TRY(job_agent_make_folder(&folder));
	else
		folder = getcwd(NULL, 0);
	if (!folder || (!is_for_job && chdir(argv[2])))
		return error_os(errno, "cannot work in %s", argv[2]);
	TRY(keeper_start());
	setsid();
	prctl(PR_SET_NAME, "expsh-hostd");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	struct inheritance inheritance;
	for (int i = 0; i < 3; i++) {
		inheritance.streams[i] = has_streams ? FIRST_STREAM + i : -1;
		fcntl(inheritance.streams[i], F_SETFD, FD_CLOEXEC);
	}
	getrlimit(RLIMIT_NOFILE, &inheritance.files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inheritance.files.rlim_max, inheritance.files.rlim_max });

	if (!is_for_job)
		dprintf(STDOUT_FILENO, "%s\n", argv[1]);
	struct control control;
	TRY(control_start(&inheritance, argv, &control));
	// Once there are threads, each doubling of the table of descriptors takes the kernel some
	// 15 ms. Sampling 700 threads would wait for five of those, so grow the table now.
	close(fcntl(control.fd, F_DUPFD_CLOEXEC,
		    (int)MIN(inheritance.files.rlim_max - 1, DESCRIPTORS_FORESEEN)));
	return agent_run(&control, folder, orders_folder);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--check"))
		return 0;
	if (argc > 3 && !strcmp(argv[1], "--gate"))
		gate_consent((pid_t)strtol(argv[2], NULL, 10), argv + 3);
	if (argc < 3) {
		fputs("expsh-hostd is started by expsh\n", stderr);
		return EXIT_FAILURE;
	}
	cleanup_error struct error *err = NULL;
	if (argc > 3 && starts_with(argv[3], "--relay="))
		err = relay_run(argv[1], argv[3] + strlen("--relay="), argv[2]);
	else
		err = serve(argv, argc > 3);
	if (!err)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", err->message);
	return EXIT_FAILURE;
}
