// What a half-typed word could become.
#include "cli/shell/complete.h"

#include <strings.h>

#include "base/file.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/types.h"

void complete_params(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	struct workspace *workspace = &shell->workspace;
	types_discover(&workspace->types);
	cleanup_strings struct strings common = { 0 };
	collectors_list_common_params(&common);
	array_each(name, common.items, common.count)
		strings_addf(ret, "%s=", *name);
	array_each(type, workspace->types.items, workspace->types.count)
		array_each(param, type->model->params, type->model->param_count)
			strings_addf(ret, "%s=", param->name);
}

void complete_collectors(struct shell *shell, const char *prefix, struct strings *ret)
{
	types_discover(&shell->workspace.types);
	array_each(type, shell->workspace.types.items, shell->workspace.types.count)
		strings_add(ret, type->model->name);
	const struct experiment *focused = shell_focused(shell);
	if (focused)
		array_each(collector, focused->collectors, focused->collector_count)
			strings_add(ret, (*collector)->name);
	if (*prefix)
		complete_params(shell, prefix, ret);
}

static void complete_hosts(const struct shell *shell, struct strings *ret)
{
	hash_each(host, shell->fleet.hosts)
		if (strcmp(host->name, UNPRIVILEGED_LOCAL_HOST) != 0)
			strings_add(ret, host->name);
	cleanup_free char *path =
		file_expand_home(shell->fleet.transport.ssh_config ?: "~/.ssh/config");
	cleanup_fclose FILE *file = fopen(path, "re");
	cleanup_free char *line = NULL;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		char *rest;
		const char *word = strtok_r(line, " \t\r\n=", &rest);
		if (!word || strcasecmp(word, "Host") != 0)
			continue;
		for (;;) {
			const char *alias = strtok_r(NULL, " \t\r\n=\"", &rest);
			if (!alias || *alias == '#')
				break;
			if (!strpbrk(alias, "*?!"))
				strings_add(ret, alias);
		}
	}
}

// The option whose value is being typed, or 0.
static char option_before(const struct words *words)
{
	size_t last = words->count - 1;
	while (last && ends_with(words->items[last].text, ","))
		last--;
	const char *text = words->items[last].text;
	if (text[0] == '-' && strlen(text) == 2)
		return text[1];
	return 0;
}

// Adds all that could follow the words. Returns false if that is a file's name.
static bool gather(struct shell *shell, const struct words *words, const char *word,
		   struct strings *ret)
{
	const struct command *command = command_find(shell->commands, words->items->text, NULL);
	enum word_kind last = words->items[words->count - 1].kind;
	char option = option_before(words);
	if (!command || last == WORD_WRITE || last == WORD_APPEND || option == 'o' ||
	    (option == 'f' && !(command->takes & (TAKES_VIEW | TAKES_EXPRESSIONS))))
		return false;
	if (*word == '-') {
		command_options(command, ret);
	} else if (option == 'h') {
		complete_hosts(shell, ret);
	} else if (option == 'v') {
		for (size_t i = 0; command->modifiers && command->modifiers[i]; i++)
			strings_add(ret, command->modifiers[i]);
		if (command->complete_option)
			command->complete_option(shell, option, ret);
	} else if (option == 'x') {
		array_each(experiment, shell->workspace.experiments,
			   shell->workspace.experiment_count)
			strings_addf(ret, "%u", (*experiment)->id);
	} else if (option && command->complete_option) {
		command->complete_option(shell, option, ret);
	} else if ((!option || option == 'f') && command->complete) {
		command->complete(shell, word, ret);
	} else {
		return option || !strchr(command->options ?: "", 'f');
	}
	return true;
}

// Returns whether the word is part of an expression with the program's names. The prompt begins a
// word after the > of an arrow too, so what stands before that is put in front.
static bool gather_expression(struct shell *shell, const char *before, const char *word,
			      struct strings *ret)
{
	cleanup_words struct words words = { 0 };
	error_free(words_split(before, &(struct syntax){ .commands = shell->commands }, &words));
	const struct command *command =
		words.count ? command_find(shell->commands, words.items->text, NULL) : NULL;
	if (!command || !command->complete_expression || *word == '-')
		return false;
	enum word_kind last = words.items[words.count - 1].kind;
	if (last != WORD_EXPRESSIONS && last != WORD_REST &&
	    !words_expect_expression(command, &words))
		return false;

	const char *lead = before + strlen(before);
	while (lead > before && !strchr(" \t", lead[-1]))
		lead--;
	cleanup_free char *typed = xasprintf("%s%s", lead, word);
	cleanup_strings struct strings whole = { 0 };
	command->complete_expression(shell, typed, &whole);
	array_each(each, whole.items, whole.count)
		if (starts_with(*each, typed))
			strings_add(ret, *each + strlen(lead));
	return true;
}

enum completed complete_word(struct shell *shell, const char *before, const char *word,
			     struct strings *ret)
{
	cleanup_words struct words words = { 0 };
	cleanup_strings struct strings all = { 0 };
	error_free(words_split(before, &(struct syntax){ 0 }, &words));
	enum completed completed = COMPLETED_WORD;
	if (!words.count)
		command_names(shell->commands, &all);
	else if (gather_expression(shell, before, word, &all))
		completed = COMPLETED_EXPRESSION;
	else if (!gather(shell, &words, word, &all))
		return COMPLETED_NOTHING;
	strings_sort_unique(&all);
	array_each(choice, all.items, all.count) {
		cleanup_free char *safe = text_for_terminal(*choice, false);
		if (!strncasecmp(*choice, word, strlen(word)) && !strcmp(safe, *choice))
			strings_add(ret, *choice);
	}
	return completed;
}
