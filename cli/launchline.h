// The arguments that expsh is started with.
#pragma once

#include "base/clock.h"
#include "cli/shell/words.h"

enum {
	EXIT_USAGE = 2
};

enum mode {
	MODE_HELP,
	MODE_VERSION,
	MODE_INPUT, // the prompt, or a script on standard input
	MODE_SCRIPT,
	MODE_COMMANDS, // -e
	MODE_ONE_SHOT,
	MODE_DOCTOR,
};

struct launchline {
	enum mode mode;
	bool json, keep_going;
	const char *ssh_config;
	struct strings launcher;
	int64_t silence; // --heartbeat

	struct strings experiments; // to restore first
	struct strings script;	    // its path and arguments
	struct strings commands;

	// The one-shot form, and the doctor's targets.
	struct strings words; // targets, collectors and parameters
	char **program;	      // what follows "--", or NULL
	int64_t duration;     // --for, or 0
	bool leave_running;   // a launched program outlives the collection
	const char *output;
};

extern const char launchline_usage[];

struct error *launchline_parse(int argc, char **argv, struct launchline *ret);
void launchline_clear(struct launchline *line);

#define cleanup_launchline __attribute__((cleanup(launchline_clear)))
