// The arguments that expsh is started with.
#include "cli/launchline.h"

#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>

#include "cli/experiment/budget.h"
#include "cli/experiment/hooking.h"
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

enum {
	OPERAND = 1, // what getopt_long returns for a word that is no option
	LONG_JSON = 256,
	LONG_KEEP_GOING,
	LONG_SSH_CONFIG,
	LONG_LAUNCHER,
	LONG_HEARTBEAT,
	LONG_HELP,
	LONG_VERSION,
	LONG_FOR,
	LONG_TID,
	LONG_LEAVE_RUNNING,
};

// The "-" keeps operands in their places, and the ":" leaves the messages to us.
static const char short_options[] = "-:e:o:h:p:n:t:r:j:v:f:";

static const struct option long_options[] = {
	{ "json", no_argument, NULL, LONG_JSON },
	{ "keep-going", no_argument, NULL, LONG_KEEP_GOING },
	{ "ssh-config", required_argument, NULL, LONG_SSH_CONFIG },
	{ "launcher", required_argument, NULL, LONG_LAUNCHER },
	{ "heartbeat", required_argument, NULL, LONG_HEARTBEAT },
	{ "help", no_argument, NULL, LONG_HELP },
	{ "version", no_argument, NULL, LONG_VERSION },
	{ "for", required_argument, NULL, LONG_FOR },
	{ "tid", required_argument, NULL, LONG_TID },
	{ "leave-running", no_argument, NULL, LONG_LEAVE_RUNNING },
	{ 0 },
};

static void list_long_options(struct strings *ret)
{
	for (const struct option *option = long_options; option->name; option++)
		strings_addf(ret, "--%s", option->name);
}

// getopt_long also accepts abbreviations. They are refused, as a new option could break a script
// that used one.
static bool is_misspelled_long_option(const char *word)
{
	if (!starts_with(word, "--"))
		return false;
	cleanup_strings struct strings known = { 0 };
	list_long_options(&known);
	cleanup_free char *name = xstrndup(word, strcspn(word, "="));
	return !strings_contain(&known, name);
}

static struct error *parse_time(const char *option, const char *value, int64_t least, int64_t *ret)
{
	TRY(error_wrap(duration_parse(value, SECOND, ret), "%s", option));
	cleanup_free char *shown = duration_format(least);
	if (*ret < least)
		return error_new("%s must be at least %s", option, shown);
	return NULL;
}

static struct error *unknown_option(const char *word)
{
	cleanup_strings struct strings known = { 0 };
	list_long_options(&known);
	cleanup_free char *hint = strings_suggest(&known, word);
	return error_new("unknown option %s%s", word, hint);
}

static struct error *set_launcher(struct launchline *line, const char *command)
{
	strings_clear(&line->launcher);
	TRY(error_wrap(words_split_program(command, &line->launcher), "--launcher"));
	if (!line->launcher.count)
		return error_new("--launcher needs a command");
	return NULL;
}

// Acts on what getopt_long has returned for the word.
static struct error *take_option(struct launchline *line, int option, const char *word,
				 const char *value)
{
	switch (option) {
	case '?':
		return unknown_option(word);
	case ':':
		return error_new("%s needs a value", word);
	case LONG_FOR:
		return parse_time("--for", value, MILLISECOND, &line->duration);
	case LONG_HEARTBEAT:
		return parse_time("--heartbeat", value, SECOND, &line->silence);
	case LONG_LAUNCHER:
		return set_launcher(line, value);
	case LONG_JSON:
		line->json = true;
		break;
	case LONG_KEEP_GOING:
		line->keep_going = true;
		break;
	case LONG_LEAVE_RUNNING:
		line->leave_running = true;
		break;
	case LONG_SSH_CONFIG:
		line->ssh_config = value;
		break;
	case 'e':
		strings_add(&line->commands, value);
		break;
	case 'o':
		line->output = value;
		break;
	case LONG_TID:
		strings_add(&line->words, "--tid");
		strings_add(&line->words, value);
		break;
	default: // an option of expCreate or doctor, which parse it themselves
		strings_addf(&line->words, "-%c", option);
		strings_add(&line->words, value);
	}
	return NULL;
}

// Any binary file counts, so that the user hears why it is no experiment, and not a script's error.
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
	if (is_doctor)
		return NULL;
	if (is_one_shot)
		line->mode = MODE_ONE_SHOT;
	else if (line->commands.count)
		line->mode = MODE_COMMANDS;
	else if (line->script.count)
		line->mode = MODE_SCRIPT;
	else
		line->mode = MODE_INPUT;
	return NULL;
}

// Whether the arguments hold an option that names a host or a process, or a program after "--".
static bool has_target(char **arguments)
{
	for (; *arguments; arguments++) {
		const char *word = *arguments;
		if (!strcmp(word, "--") || (word[0] == '-' && word[1] && strchr("hpnrj", word[1])))
			return true;
	}
	return false;
}

// Takes the first of the remaining arguments. If that names a script, takes all of them.
static struct error *take_operand(struct launchline *line, char **remaining)
{
	const char *word = remaining[0];
	bool may_be_plugin = access(word, F_OK) != 0 && has_target(remaining);
	if (!strcmp(word, "doctor") && !line->experiments.count) {
		line->mode = MODE_DOCTOR;
	} else if (starts_one_shot(line, word) || may_be_plugin) {
		strings_add(&line->words, word);
	} else if (line->commands.count || is_experiment(word)) {
		strings_add(&line->experiments, word);
	} else if (line->experiments.count) {
		return error_new("unexpected '%s' after the experiment", word);
	} else {
		for (; *remaining; remaining++)
			strings_add(&line->script, *remaining);
	}
	return NULL;
}

struct error *launchline_parse(int argc, char **argv, struct launchline *ret)
{
	TRY(hooking_defaults(&(struct hooking){ 0 }));
	TRY(budget_init(&(struct budget){ 0 }));
	while (optind < argc && !ret->script.count) {
		char **remaining = argv + optind;
		const char *word = remaining[0];
		if (!strcmp(word, "--")) {
			ret->program = remaining + 1;
			break;
		}
		// Open|SpeedShop's two flags are accepted, and mean nothing.
		if (!strcmp(word, "-cli") || !strcmp(word, "-batch")) {
			optind++;
			continue;
		}
		if (is_misspelled_long_option(word))
			return unknown_option(word);

		int option = getopt_long(argc, argv, short_options, long_options, NULL);
		bool is_bare_h = option == ':' && optopt == 'h';
		if (option == LONG_HELP || is_bare_h) {
			ret->mode = MODE_HELP;
			return NULL;
		}
		if (option == LONG_VERSION) {
			ret->mode = MODE_VERSION;
			return NULL;
		}
		if (option == OPERAND)
			TRY(take_operand(ret, remaining));
		else
			TRY(take_option(ret, option, word, optarg));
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
