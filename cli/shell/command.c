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

const struct command *command_find(const char *name, const char **modifier)
{
	static const char *const list_prefixes[] = { "list", "expGet" };
	*modifier = NULL;
	for (size_t i = 0; commands[i]; i++) {
		if (!strcasecmp(commands[i]->name, name))
			return commands[i];
		array_each(alias, commands[i]->aliases, LENGTH(commands[i]->aliases))
			if (*alias && !strcasecmp(*alias, name))
				return commands[i];
		array_each(prefix, list_prefixes,
			   strcmp(commands[i]->name, "list") ? 0 : LENGTH(list_prefixes))
			if (!strncasecmp(name, *prefix, strlen(*prefix)) &&
			    (*modifier = command_modifier(commands[i], name + strlen(*prefix))))
				return commands[i];
	}
	return NULL;
}

void command_names(struct strings *ret)
{
	for (size_t i = 0; commands[i]; i++) {
		strings_add(ret, commands[i]->name);
		array_each(alias, commands[i]->aliases, LENGTH(commands[i]->aliases))
			if (*alias)
				strings_add(ret, *alias);
	}
}

static const char *const long_options[128] = {
	['B'] = "--by", ['N'] = "--name", ['P'] = "--port", ['R'] = "--rows", ['S'] = "--steps"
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

void command_options(const struct command *command, struct strings *ret)
{
	unsigned takes = command->takes;
	cleanup_free char *letters = xasprintf(
		"%s%s%s%s%s%s", takes & (TAKES_EXPERIMENT | TAKES_ANY_EXPERIMENT) ? "x" : "",
		command->modifiers || takes & TAKES_ALL ? "v" : "",
		takes & TAKES_TARGETS ? "hpntrj" : "", takes & TAKES_PROGRAM ? "f" : "",
		command->options ?: "", command->lists ?: "");
	for (const char *letter = letters; *letter; letter++)
		strings_add(ret, long_options[(size_t)*letter] ?: (char[]){ '-', *letter, 0 });
	if (takes & TAKES_TARGETS)
		strings_add(ret, "--tid");
	if (takes & TAKES_GUI)
		strings_add(ret, "-gui");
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
