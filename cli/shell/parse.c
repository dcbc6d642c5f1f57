// From words to an invocation.
#include "cli/shell/parse.h"

#include <ctype.h>
#include <strings.h>

#include "cli/fleet/hostlist.h"

enum {
	OPTION_TID = 1
};

struct parser {
	const struct word *next, *end;
	struct invocation *call;
	bool target_closed; // by a semicolon
};

static bool consists_of(const char *text, const char *bytes)
{
	return text[strspn(text, bytes)] == '\0';
}

// Whether the word has this byte, unquoted, at the index.
static bool is_bare(const struct word *word, size_t index, char byte)
{
	return word->kind == WORD_PLAIN && word->text[index] == byte && !word->quoted[index];
}

static bool is_option(const struct word *word)
{
	return is_bare(word, 0, '-') && word->text[1] && !isdigit((unsigned char)word->text[1]);
}

static bool has_value(const struct parser *parser)
{
	return parser->next < parser->end && parser->next->kind == WORD_PLAIN &&
	       !is_option(parser->next);
}

// Adds the items of a list that begins at an index of the word, and returns whether it ends in a
// comma. A comma within brackets belongs to a range of hosts.
static bool split_at_commas(const struct word *word, size_t from, struct operands *items)
{
	size_t length = strlen(word->text);
	int depth = 0;
	for (size_t i = from; i <= length; i++) {
		if (word->text[i] == '[')
			depth++;
		else if (word->text[i] == ']')
			depth--;
		if (i < length && (depth > 0 || !is_bare(word, i, ',')))
			continue;
		if (i > from)
			array_push(items->items, items->count,
				   { xstrndup(word->text + from, i - from), word->offset + from });
		else if (i == length)
			return length > 0;
		from = i + 1;
	}
	return false;
}

static struct error *lacks_value(const struct word *option, size_t length)
{
	return error_at(error_new("%.*s needs a value", (int)length, option->text), option->offset);
}

// The option's name is `length` bytes long. Its list may begin in the same word, and may have
// blanks around its commas.
static struct error *take_list(struct parser *parser, const struct word *option, size_t length,
			       struct operands *items)
{
	size_t before = items->count;
	bool wants_more = !option->text[length] || split_at_commas(option, length, items);
	while (has_value(parser) && (wants_more || is_bare(parser->next, 0, ',')))
		wants_more = split_at_commas(parser->next++, 0, items);
	return items->count > before ? NULL : lacks_value(option, length);
}

static struct error *take_value(struct parser *parser, const struct word *option, size_t length,
				struct operand *ret)
{
	if (ret->text)
		return error_at(error_new("%.*s is given twice", (int)length, option->text),
				option->offset);
	if (option->text[length]) {
		*ret = (struct operand){ xstrdup(option->text + length), option->offset + length };
		return NULL;
	}
	bool may_be_empty = option->text[1] == 'a'; // expSetArgs -a ""
	if (parser->next == parser->end || parser->next->kind != WORD_PLAIN ||
	    (!*parser->next->text && !may_be_empty))
		return lacks_value(option, length);
	*ret = (struct operand){ xstrdup(parser->next->text), parser->next->offset };
	parser->next++;
	return NULL;
}

// The unit of spans of time may come as a word before them.
static struct error *take_spans(struct parser *parser, const struct word *option,
				struct operands *items)
{
	size_t first = items->count;
	TRY(take_list(parser, option, 2, items));
	if (items->count != first + 1 || strchr(items->items[first].text, ':') ||
	    !has_value(parser))
		return NULL;
	cleanup_free char *unit = items->items[--items->count].text;
	TRY(take_list(parser, option, strlen(option->text), items));
	array_each(item, items->items + first, items->count - first) {
		cleanup_free char *span = item->text;
		item->text = xasprintf("%s %s", unit, span);
	}
	return NULL;
}

// The target that an option adds to. A semicolon, or a second -h or -f, starts a new one.
static struct target *current_target(struct parser *parser, char letter)
{
	struct targets *targets = &parser->call->targets;
	struct target *last = targets->count ? &targets->items[targets->count - 1] : NULL;
	if (last && !parser->target_closed && !(letter == 'h' && last->hosts.count) &&
	    !(letter == 'f' && last->program.count))
		return last;
	parser->target_closed = false;
	struct target next = { 0 };
	if (last && letter == 'f') // another program on the same hosts
		array_each(host, last->hosts.items, last->hosts.count)
			strings_add(&next.hosts, *host);
	return array_push(targets->items, targets->count, next);
}

static struct error *parse_job(struct target *target, const char *item)
{
	strings_add(&target->jobs, item);
	const char *at = strchrnul(item, '@');
	if (*at && (!at[1] || at[1] == '-'))
		return error_new("a host must follow the @, as in 4711@login");
	cleanup_free char *named = xstrndup(item, at - item);
	const char *step = strchrnul(named, '.');
	cleanup_free char *job = xstrndup(named, step - named);
	bool is_step = !strcmp(step, ".batch") || !strcmp(step, ".interactive") ||
		       consists_of(step, ".0123456789");
	if (!isdigit((unsigned char)*job) || !consists_of(job, "0123456789_+") || !is_step)
		return error_new("a job is like 4711, 4711_3, 4711+1 or, for a step, 4711.0");
	return NULL;
}

// A thread is given by number, as in 3, 3:9 or *, or else by a glob for its name, such as 3*.
static struct error *parse_thread(struct target *target, const char *item)
{
	bool is_glob = strchr(item, '*') && strcmp(item, "*") != 0 && !strchr(item, ':');
	if (consists_of(item, "0123456789:*") && !is_glob)
		return idset_parse(&target->threads.numbers, item);
	if (isdigit((unsigned char)*item) && strchr(item, '-') && consists_of(item, "0123456789-"))
		return error_new("a range of threads is written with a colon, as in 3:9");
	strings_add(&target->threads.names, item);
	return NULL;
}

struct error *parse_target_item(struct target *target, char letter, const char *item)
{
	cleanup_idset struct idset pids = { 0 };
	switch (letter) {
	case 'h':
		return hostlist_expand(item, &target->hosts);
	case 'p':
		strings_add(&target->pids, item);
		return idset_parse(&pids, item);
	case 'n':
		strings_add(&target->names, item);
		return NULL;
	case 'r':
		return idset_parse(&target->ranks, item);
	case 'j':
		return parse_job(target, item);
	case OPTION_TID:
		return idset_parse(&target->threads.tids, item);
	default:
		return parse_thread(target, item);
	}
}

static struct error *take_program(struct parser *parser, const struct word *option)
{
	struct operand value = { 0 };
	TRY(take_value(parser, option, 2, &value));
	cleanup_free char *text = value.text;
	// A comma before the next target is not the program's.
	const struct word *word = parser->next - 1;
	if (is_bare(word, strlen(word->text) - 1, ','))
		text[strlen(text) - 1] = '\0';
	struct strings *program = &current_target(parser, 'f')->program;
	TRY(error_at(words_split_program(text, program), value.offset));
	return program->count ? NULL : lacks_value(option, 2);
}

static struct error *add_modifier(struct invocation *call, const struct operand *item)
{
	const struct command *command = call->command;
	const char *modifier = command_modifier(command, item->text);
	if (modifier) {
		strings_add_once(&call->modifiers, modifier);
		return NULL;
	}
	if (command->takes & TAKES_ALL && !strcasecmp(item->text, "all")) {
		call->all = true;
		return NULL;
	}
	if (command->takes & TAKES_VIEW) {
		array_push(call->own_modifiers.items, call->own_modifiers.count,
			   { xstrdup(item->text), item->offset });
		return NULL;
	}
	cleanup_strings struct strings known = { 0 };
	for (size_t i = 0; command->modifiers && command->modifiers[i]; i++)
		strings_add(&known, command->modifiers[i]);
	if (command->takes & TAKES_ALL)
		strings_add(&known, "all");
	cleanup_free char *hint = strings_suggest(&known, item->text);
	cleanup_free char *all = strings_join(&known, ", ");
	return error_new("%s has no -v %s%s\n  There are: %s.", command->name, item->text, hint,
			 all);
}

static struct error *set_experiment(struct invocation *call, const struct operand *item)
{
	if (call->command->takes & TAKES_ALL &&
	    (!strcmp(item->text, "*") || !strcasecmp(item->text, "all"))) {
		call->all = true;
		return NULL;
	}
	if (call->experiment_id && !(call->command->takes & TAKES_SIDES))
		return error_new("%s takes one experiment", call->command->name);
	if (!id_parse(item->text, &call->experiment_id) || !call->experiment_id)
		return error_new("'%s' is not an experiment's id", item->text);
	return NULL;
}

static struct error *check_option(const struct command *command, const struct word *word,
				  size_t length)
{
	cleanup_strings struct strings options = { 0 };
	command_options(command, &options);
	cleanup_free char *name = xstrndup(word->text, length);
	if (strings_contain(&options, name))
		return NULL;
	return error_at(error_new("%s has no option %s\n  Usage: %s %s", command->name, word->text,
				  command->name, command->usage),
			word->offset);
}

// Returns the letter that stands for the option at the start of the word, and its name's length.
static char option_letter(const char *word, size_t *length)
{
	if (starts_with(word, "--tid")) {
		*length = strlen("--tid");
		return OPTION_TID;
	}
	char letter = command_long_option(word, length);
	if (letter)
		return letter;
	*length = 2;
	return word[1];
}

static bool has_letter(const char *letters, char letter)
{
	return letters && strchr(letters, letter);
}

static struct error *add_to_target(struct parser *parser, char letter, const struct operands *items)
{
	struct target *target = current_target(parser, letter);
	array_each(item, items->items, items->count) {
		if (parser->call->is_stored && letter == 'h' && *item->text == '@')
			return error_new("a view that is kept or in the page cannot take its hosts "
					 "from a file");
		TRY(error_at(parse_target_item(target, letter, item->text), item->offset));
	}
	if (letter == 'h')
		hostlist_drop_repeats(&target->hosts);
	return NULL;
}

// Takes -v, -x or an option of a target, which mean the same in every command.
static struct error *take_common_option(struct parser *parser, const struct word *word, char letter,
					size_t length)
{
	struct invocation *call = parser->call;
	struct operands *all = &call->lists[(size_t)letter];
	size_t first = all->count;
	TRY(take_list(parser, word, length, all));
	struct operands added = { .items = all->items + first, .count = all->count - first };
	if (letter != 'v' && letter != 'x')
		return add_to_target(parser, letter, &added);
	array_each(item, added.items, added.count) {
		struct error *err =
			letter == 'v' ? add_modifier(call, item) : set_experiment(call, item);
		TRY(error_at(err, item->offset));
	}
	return NULL;
}

static struct error *take_option(struct parser *parser, const struct word *word)
{
	struct invocation *call = parser->call;
	const struct command *command = call->command;
	if (command->takes & TAKES_GUI && !strcasecmp(word->text, "-gui")) {
		call->gui = true;
		return NULL;
	}
	size_t length;
	char letter = option_letter(word->text, &length);
	TRY(check_option(command, word, length));
	bool is_long = length > 2;
	if (is_long && word->text[length] == '=')
		length++;

	if (has_letter(command->options, letter))
		return take_value(parser, word, length, &call->options[(size_t)letter]);
	if (has_letter(command->lists, letter)) {
		struct operands *items = &call->lists[(size_t)letter];
		if (letter == 'I')
			return take_spans(parser, word, items);
		return take_list(parser, word, length, items);
	}
	if (letter == 'f')
		return take_program(parser, word);
	return take_common_option(parser, word, letter, length);
}

static struct error *take_operand(struct parser *parser, const struct word *word)
{
	struct invocation *call = parser->call;
	const struct command *command = call->command;
	struct operands *operands = &call->operands;
	// An = that comes after a { or a / is part of a probe's program.
	size_t equals = strcspn(word->text, "={/");
	if (command->takes & TAKES_PARAMS && equals && word->text[equals] == '=')
		array_push(call->params.items, call->params.count,
			   { xstrdup(word->text), word->offset });
	else if (command->takes & TAKES_ALL && !strcasecmp(word->text, "all"))
		call->all = true;
	else if (command->takes & TAKES_LIST ||
		 (command->list_modifier && call_has(call, command->list_modifier)) ||
		 (command->takes & TAKES_TARGETS && !strcmp(word->text, ",")))
		split_at_commas(word, 0, operands);
	else
		array_push(operands->items, operands->count, { xstrdup(word->text), word->offset });
	if (operands->count <= command->most_operands)
		return NULL;
	return error_at(error_new("unexpected '%s'\n  Usage: %s %s", word->text, command->name,
				  command->usage),
			word->offset);
}

static void take_expressions(const struct word *word, struct operands *operands)
{
	for (const char *next = word->text; *next;) {
		next += strspn(next, " \t");
		size_t length = words_expression_length(next);
		struct operand operand = { xstrndup(next, length),
					   word->offset + (next - word->text) };
		if (words_unquote(operand.text))
			operand.offset++;
		array_push(operands->items, operands->count, operand);
		next += length + (next[length] ? strlen(",") : 0);
	}
}

static struct error *take_redirection(struct parser *parser, const struct word *mark)
{
	struct invocation *call = parser->call;
	if (parser->next == parser->end || parser->next->kind != WORD_PLAIN || call->output_path)
		return error_at(error_new("%s needs one file after it", mark->text), mark->offset);
	call->output_path = xstrdup(parser->next++->text);
	call->appends = mark->kind == WORD_APPEND;
	return NULL;
}

// Whether the command still takes options here. A script's arguments may look like options.
static bool is_still_option(const struct invocation *call, const struct word *word)
{
	unsigned takes = call->command->takes;
	bool has_file =
		call->operands.count || (call->options['f'].text && strcmp(word->text, "-h") != 0);
	return !(takes & TAKES_TEXT) && !(takes & TAKES_ARGUMENTS && has_file);
}

static struct error *take_next(struct parser *parser)
{
	struct invocation *call = parser->call;
	const struct word *word = parser->next++;
	switch (word->kind) {
	case WORD_WRITE:
	case WORD_APPEND:
		return take_redirection(parser, word);
	case WORD_BACKGROUND:
		call->background = true;
		if (!(call->command->takes & TAKES_BACKGROUND))
			return error_at(error_new("only expGo takes &"), word->offset);
		return NULL;
	case WORD_SEMICOLON:
		parser->target_closed = true;
		if (!call->targets.count && parser->next != parser->end)
			return error_at(
				error_new("a ; only parts targets: write one command a line"),
				word->offset);
		return NULL;
	case WORD_EXPRESSIONS:
		take_expressions(word, &call->operands);
		return NULL;
	case WORD_REST:
		call->rest = (struct operand){ xstrdup(word->text), word->offset };
		return NULL;
	default:
		if (is_option(word) && is_still_option(call, word))
			return take_option(parser, word);
		return take_operand(parser, word);
	}
}

struct error *parse_command(const struct command *const *commands, const struct words *words,
			    struct invocation *ret)
{
	const char *modifier;
	ret->command = command_find(commands, words->items->text, &modifier);
	if (!ret->command) {
		cleanup_strings struct strings names = { 0 };
		command_names(commands, &names);
		cleanup_free char *hint = strings_suggest(&names, words->items->text);
		return error_at(error_new("unknown command '%.100s'%s", words->items->text,
					  *hint ? hint : "\n  help lists the commands."),
				words->items->offset);
	}
	if (modifier)
		strings_add(&ret->modifiers, modifier);
	ret->words = words;
	struct parser parser = { .next = words->items + 1,
				 .end = words->items + words->count,
				 .call = ret };
	while (parser.next < parser.end)
		TRY(take_next(&parser));
	array_each(target, ret->targets.items, ret->targets.count)
		if (target->program.count && target_names_processes(target))
			return error_new("-f launches a program, and cannot go with -p, -n, -r or "
					 "-j in one target\n"
					 "  Start another target with -h or a semicolon.");
	return NULL;
}
