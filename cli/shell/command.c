// Finding commands, and the small things that their bodies share.
#include "cli/shell/command.h"

#include <strings.h>

#include "cli/shell/shell.h"

const char *command_modifier(const struct command *command, const char *typed)
{
	for (const char *const *modifier = command->modifiers; modifier && *modifier; modifier++)
		if (!strcasecmp(*modifier, typed))
			return *modifier;
	return NULL;
}

static bool is_called(const struct command *command, const char *name)
{
	if (!strcasecmp(command->name, name))
		return true;
	array_each(alias, command->aliases, LENGTH(command->aliases))
		if (*alias && !strcasecmp(*alias, name))
			return true;
	return false;
}

// listPids and expGetPids are older spellings of list -v pids. Returns that modifier, or NULL.
static const char *modifier_in_name(const struct command *command, const char *name)
{
	static const char *const prefixes[] = { "list", "expGet" };
	if (strcmp(command->name, "list") != 0)
		return NULL;
	array_each(prefix, prefixes, LENGTH(prefixes))
		if (!strncasecmp(name, *prefix, strlen(*prefix)))
			return command_modifier(command, name + strlen(*prefix));
	return NULL;
}

const struct command *command_find(const struct command *const *commands, const char *name,
				   const char **modifier)
{
	for (size_t i = 0; commands[i]; i++) {
		const char *implied = modifier_in_name(commands[i], name);
		if (!implied && !is_called(commands[i], name))
			continue;
		if (modifier)
			*modifier = implied;
		return commands[i];
	}
	return NULL;
}

void command_names(const struct command *const *commands, struct strings *ret)
{
	for (size_t i = 0; commands[i]; i++) {
		strings_add(ret, commands[i]->name);
		array_each(alias, commands[i]->aliases, LENGTH(commands[i]->aliases))
			if (*alias)
				strings_add(ret, *alias);
	}
}

static const char *const long_options[128] = {
	['B'] = "--by",	    ['L'] = "--baseline", ['N'] = "--name", ['P'] = "--port",
	['Q'] = "--search", ['O'] = "--sort",	  ['R'] = "--rows", ['S'] = "--steps",
};

char command_long_option(const char *word, size_t *length)
{
	for (size_t letter = 0; letter < LENGTH(long_options); letter++) {
		if (long_options[letter] && starts_with(word, long_options[letter])) {
			*length = strlen(long_options[letter]);
			return (char)letter;
		}
	}
	return 0;
}

// The letters may be NULL.
static void add_options(const char *letters, struct strings *ret)
{
	for (const char *letter = letters; letter && *letter; letter++) {
		const char *long_name = long_options[(size_t)*letter];
		if (long_name)
			strings_add(ret, long_name);
		else
			strings_addf(ret, "-%c", *letter);
	}
}

void command_options(const struct command *command, struct strings *ret)
{
	unsigned takes = command->takes;
	if (takes & (TAKES_EXPERIMENT | TAKES_ANY_EXPERIMENT))
		add_options("x", ret);
	if (command->modifiers || takes & TAKES_ALL)
		add_options("v", ret);
	if (takes & TAKES_TARGETS) {
		add_options("hpntrj", ret);
		strings_add(ret, "--tid");
	}
	if (takes & TAKES_PROGRAM)
		add_options("f", ret);
	if (takes & TAKES_GUI)
		strings_add(ret, "-gui");
	add_options(command->options, ret);
	add_options(command->lists, ret);
}

struct error *call_require_experiment(const struct invocation *call)
{
	if (call->experiment_count)
		return NULL;
	return error_new(
		"there is no experiment\n  Start one with expCreate, or open one with expRestore.");
}

const char *call_operand(const struct invocation *call)
{
	return call->operands.count ? call->operands.items[0].text : NULL;
}

const char *call_f_or_operand(const struct invocation *call)
{
	return call->options['f'].text ?: call_operand(call);
}

bool call_has(const struct invocation *call, const char *modifier)
{
	return strings_contain(&call->modifiers, modifier);
}

void call_say(struct invocation *call, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	array_push(call->messages.items, call->messages.count, xvasprintf(format, args));
	va_end(args);
}

void call_warn(struct invocation *call, const char *format, ...)
{
	struct strings *warnings = &call->shell->fleet.warnings;
	va_list args;
	va_start(args, format);
	array_push(warnings->items, warnings->count, xvasprintf(format, args));
	va_end(args);
}

static void operands_clear(struct operands *operands)
{
	array_each(operand, operands->items, operands->count)
		free(operand->text);
	free(operands->items);
}

void call_clear(struct invocation *call)
{
	targets_clear(&call->targets);
	strings_clear(&call->modifiers);
	operands_clear(&call->operands);
	operands_clear(&call->params);
	operands_clear(&call->own_modifiers);
	array_each(option, call->options, LENGTH(call->options))
		free(option->text);
	array_each(list, call->lists, LENGTH(call->lists))
		operands_clear(list);
	free(call->rest.text);
	free(call->output_path);
	free(call->experiments);
	table_clear(&call->table);
	strings_clear(&call->messages);
}

struct error *call_failed_in(struct invocation *call, const struct experiment *failed,
			     struct error *err)
{
	array_each(experiment, call->experiments, call->experiment_count) {
		if (*experiment == failed)
			break;
		call_warn(call, "%s has taken effect in experiment %u, and failed in experiment %u",
			  call->command->name, (*experiment)->id, failed->id);
	}
	return err;
}
