// The arguments that expsh is started with.
#include "cli/launchline.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "collectors/builtin.h"

const char launchline_usage[] =
	"Usage: expsh [FILE.expdb...]              the prompt, with those experiments restored\n"
	"       expsh SCRIPT [ARG...]              run a script; also from standard input\n"
	"       expsh -e COMMAND... [FILE...]      run commands, then exit\n"
	"       expsh [TARGETS] [--for 10s] [-o FILE] COLLECTOR... [name=value...] [-- PROGRAM "
	"ARG...]\n"
	"                                          attach or launch, collect, print the view, "
	"save\n"
	"       expsh doctor [-h HOSTS]            what works on each host, and remedies\n"
	"\n"
	"Instruments an application that is already running, on any number of hosts.\n"
	"\n"
	"Targets: -h HOSTS  -p PIDS  -n NAMES  -t THREADS  --tid TIDS  -r RANKS  -j JOB\n"
	"\n"
	"  --json               one JSON object a line on standard output\n"
	"  --keep-going         carry on after a command has failed\n"
	"  --leave-running      do not end PROGRAM when --for is up, or at Ctrl-C\n"
	"  --ssh-config FILE    as ssh -F\n"
	"  --launcher 'CMD %h'  reach hosts through this command, which is given sh to run\n"
	"  --heartbeat TIME     give a silent host up, and have it let go, after this (20s)\n"
	"  --help, --version\n"
	"\n"
	"Try:  expsh -n redis-server --for 5s pcsamp\n"
	"At the prompt, help lists the commands.\n";

// Whether the argument is this option. Its value may be glued on; *ret is NULL if there is none.
static bool take_option(char ***next, const char *name, const char **ret)
{
	const char *rest = **next + strlen(name);
	bool is_long = name[1] == '-';
	if (!starts_with(**next, name) || (is_long && *rest && *rest != '='))
		return false;
	*ret = *rest ? rest + is_long : (*next)[1] ? *++*next : NULL;
	return true;
}

static struct error *parse_time(const char *option, const char *value, int64_t least, int64_t *ret)
{
	TRY(error_wrap(duration_parse(value, SECOND, ret), "%s", option));
	cleanup_free char *shown = duration_format(least);
	return *ret < least ? error_new("%s must be at least %s", option, shown) : NULL;
}

static struct error *unknown_option(const char *option)
{
	static const char *const known[] = { "--json",	       "--keep-going", "--ssh-config",
					     "--launcher",     "--heartbeat",  "--help",
					     "--version",      "--for",	       "--tid",
					     "--leave-running" };
	cleanup_free char *hint =
		strings_suggest(&(struct strings){ (char **)known, LENGTH(known) }, option);
	return error_new("unknown option %s%s", option, hint);
}

static struct error *take_valued(char ***next, struct launchline *line)
{
	static const char *const names[] = { "-e",	   "-o",	  "--for", "--ssh-config",
					     "--launcher", "--heartbeat", "-h",	   "-p",
					     "-n",	   "-t",	  "--tid", "-r",
					     "-j",	   "-v",	  "-f" };
	const char *value = NULL, *const *name = names;
	while (name < names + LENGTH(names) && !take_option(next, *name, &value))
		name++;
	if (name == names + LENGTH(names))
		return unknown_option(**next);
	if (!value)
		return error_new("%s needs a value", *name);
	if (!strcmp(*name, "--for"))
		return parse_time(*name, value, MILLISECOND, &line->duration);
	if (!strcmp(*name, "--heartbeat"))
		return parse_time(*name, value, SECOND, &line->silence);
	if (!strcmp(*name, "--launcher")) {
		strings_clear(&line->launcher);
		TRY(error_wrap(words_split_program(value, &line->launcher), "%s", *name));
		return line->launcher.count ? NULL : error_new("--launcher needs a command");
	}
	if (!strcmp(*name, "-e")) {
		strings_add(&line->commands, value);
	} else if (!strcmp(*name, "-o")) {
		line->output = value;
	} else if (!strcmp(*name, "--ssh-config")) {
		line->ssh_config = value;
	} else {
		strings_add(&line->words, *name);
		strings_add(&line->words, value);
	}
	return NULL;
}

// Whatever is not text is taken for an experiment, so that it gets an experiment's refusal.
static bool is_experiment(const char *path)
{
	char start[512];
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return ends_with(path, ".expdb");
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = read(fd, start, sizeof(start));
	return ends_with(path, ".expdb") || (got > 0 && memchr(start, '\0', got));
}

static bool has_one_shot_option(const struct launchline *line)
{
	return line->duration || line->output || line->leave_running;
}

static bool starts_one_shot(const struct launchline *line, const char *word)
{
	if (line->words.count || has_one_shot_option(line) || line->mode == MODE_DOCTOR)
		return true;
	cleanup_free char *first = xstrndup(word, strcspn(word, ",@"));
	return builtin_collector(first);
}

static struct error *choose_mode(struct launchline *line)
{
	bool is_doctor = line->mode == MODE_DOCTOR;
	if (is_doctor && (line->program || has_one_shot_option(line) || line->commands.count))
		return error_new("doctor takes only -h HOSTS or -j JOB");
	bool is_one_shot = line->words.count || line->program || has_one_shot_option(line);
	if (is_one_shot && (line->commands.count || line->experiments.count))
		return error_new("targets, --for, --leave-running and -o belong to the one-shot "
				 "form, and cannot go "
				 "with -e or an experiment");
	if (line->program && !*line->program)
		return error_new("no program follows --");
	if (line->ssh_config && strcmp(line->ssh_config, "none") != 0 &&
	    access(line->ssh_config, R_OK))
		return error_os(errno, "cannot read %s", line->ssh_config);
	line->mode = is_doctor		    ? MODE_DOCTOR
		     : is_one_shot	    ? MODE_ONE_SHOT
		     : line->commands.count ? MODE_COMMANDS
		     : line->script.count   ? MODE_SCRIPT
					    : MODE_INPUT;
	return NULL;
}

// A word that is no file is taken for a plugin's name, if a target or a program follows.
static bool leads_to_target(char **next)
{
	for (; *next; next++)
		if (!strcmp(*next, "--") ||
		    ((*next)[0] == '-' && (*next)[1] && strchr("hpnrj", (*next)[1])))
			return true;
	return false;
}

static struct error *take_operand(char ***next, struct launchline *line)
{
	const char *word = **next;
	if (!strcmp(word, "doctor") && !line->experiments.count) {
		line->mode = MODE_DOCTOR;
	} else if (starts_one_shot(line, word) || (access(word, F_OK) && leads_to_target(*next))) {
		strings_add(&line->words, word);
	} else if (line->commands.count || is_experiment(word)) {
		strings_add(&line->experiments, word);
	} else if (line->experiments.count) {
		return error_new("unexpected '%s' after the experiment", word);
	} else {
		for (strings_add(&line->script, word); (*next)[1];)
			strings_add(&line->script, *++*next);
	}
	return NULL;
}

struct error *launchline_parse(char **argv, struct launchline *ret)
{
	for (char **next = argv + 1; *next && !ret->program; next++) {
		const char *word = *next;
		if (!strcmp(word, "--help") || !strcmp(word, "--version") ||
		    (!strcmp(word, "-h") && !next[1])) {
			ret->mode = !strcmp(word, "--version") ? MODE_VERSION : MODE_HELP;
			return NULL;
		}
		if (!strcmp(word, "--json"))
			ret->json = true;
		else if (!strcmp(word, "--keep-going"))
			ret->keep_going = true;
		else if (!strcmp(word, "--leave-running"))
			ret->leave_running = true;
		else if (!strcmp(word, "--"))
			ret->program = next + 1;
		else if (word[0] != '-' || !word[1])
			TRY(take_operand(&next, ret));
		else if (strcmp(word, "-cli") != 0 && strcmp(word, "-batch") != 0)
			TRY(take_valued(&next, ret));
	}
	return choose_mode(ret);
}

void launchline_clear(struct launchline *line)
{
	strings_clear(&line->launcher);
	strings_clear(&line->script);
	strings_clear(&line->experiments);
	strings_clear(&line->commands);
	strings_clear(&line->words);
}
