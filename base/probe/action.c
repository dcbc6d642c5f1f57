// The statements in the body of a probe's clause.
#include "base/probe/action.h"

#include <string.h>
#include <sys/param.h>

#include "base/idset.h"
#include "base/probe/expressions.h"

// The action that is being parsed, and what it belongs to.
struct parser {
	struct program *program;
	struct clause *clause;
	struct action *action;
};

static uint32_t clamp_count(int64_t count)
{
	return (uint32_t)MAX(MIN(count, ID_MAX), 0);
}

// Takes @name off the front, and makes that aggregation the action's target. A new one is created.
static struct error *take_aggregation(const struct parser *parser, struct part *rest)
{
	struct program *program = parser->program;
	const char *at = rest->begin;
	if (part_is_empty(*rest) || *at != '@')
		return part_error(*rest, "expected an aggregation, such as @");
	rest->begin++;
	struct part name = part_take_name(rest);
	name.begin = at;

	size_t index = 0;
	while (index < program->aggregation_count &&
	       !part_is(name, program->aggregations[index].name))
		index++;
	if (index == program->aggregation_count)
		array_push(program->aggregations, program->aggregation_count,
			   { .name = part_text(name), .offset = at - rest->whole });
	parser->action->target = index;
	return NULL;
}

static struct error *parse_key(const struct parser *parser, struct part text, size_t index,
			       struct aggregation_kind *kind)
{
	struct part rest = text;
	struct part name = part_take_name(&rest);
	struct part inside;
	bool is_call = part_take_brackets(&rest, "()", &inside) && part_is_empty(rest);

	if (is_call && part_is(name, "ustack")) {
		int64_t depth = 0;
		if (!part_is_empty(inside))
			TRY(expressions_parse_constant(inside, &depth));
		kind->depth = clamp_count(depth);
		kind->types[index] = KEY_STACK;
		parser->clause->needs_stack = true;
		return NULL;
	}
	if (is_call && (part_is(name, "ufunc") || part_is(name, "usym") || part_is(name, "umod"))) {
		if (!part_is(inside, "ucaller"))
			return part_error(inside, "only ucaller can be named");
		kind->types[index] = part_is(name, "umod") ? KEY_LIBRARY : KEY_CALLER;
		parser->clause->needs_caller = true;
		return NULL;
	}
	struct expr **key = &parser->action->keys[index];
	TRY(expressions_parse(parser->program, parser->clause, text, key));
	kind->types[index] = expr_type(*key) == EXPR_TEXT ? KEY_TEXT : KEY_INT;
	return NULL;
}

// Takes the keys in square brackets off the front, if there are any.
static struct error *take_keys(const struct parser *parser, struct part *rest,
			       struct aggregation_kind *kind)
{
	struct aggregation *aggregation = &parser->program->aggregations[parser->action->target];
	struct part keys;
	if (!part_take_brackets(rest, "[]", &keys))
		return NULL;
	for (size_t i = 0; !part_is_empty(keys); i++) {
		if (i == PROBE_MOST_KEYS)
			return part_error(keys, "more than the limit of %d keys", PROBE_MOST_KEYS);
		struct part key = part_take(&keys, ",");
		TRY(parse_key(parser, key, i, kind));
		if (!aggregation->is_filled)
			aggregation->key_texts[i] = part_text(key);
	}
	return NULL;
}

static struct error *take_constant(struct part *arguments, int64_t *ret)
{
	return expressions_parse_constant(part_take(arguments, ","), ret);
}

// Takes the arguments of lquantize or llquantize that follow the value.
static struct error *take_settings(struct part *arguments, struct buckets *buckets)
{
	int64_t *settings = buckets->settings;
	if (buckets->aggregator == LQUANTIZE) {
		TRY(take_constant(arguments, &settings[LQUANTIZE_LOW]));
		TRY(take_constant(arguments, &settings[LQUANTIZE_HIGH]));
		settings[LQUANTIZE_STEP] = 1;
		if (!part_is_empty(*arguments))
			TRY(take_constant(arguments, &settings[LQUANTIZE_STEP]));
	}
	if (buckets->aggregator == LLQUANTIZE)
		array_each(setting, settings, LENGTH(buckets->settings))
			TRY(take_constant(arguments, setting));
	return NULL;
}

// Parses a call of an aggregating function, such as sum(arg2).
static struct error *parse_aggregator(const struct parser *parser, struct part text,
				      struct buckets *buckets)
{
	struct part name = part_take_name(&text);
	struct part arguments;
	buckets->aggregator = aggregator_find(name.begin, part_length(name));
	if (buckets->aggregator == AGGREGATORS || !part_take_brackets(&text, "()", &arguments) ||
	    !part_is_empty(text))
		return part_error(
			name,
			"probes have no aggregating function '%.*s'\n  They have count(), sum(), "
			"min(), max(), avg(), quantize(), lquantize() and llquantize().",
			(int)part_length(name), name.begin);

	if (buckets->aggregator != COUNT) {
		struct part value = part_take(&arguments, ",");
		TRY(expressions_parse(parser->program, parser->clause, value,
				      &parser->action->value));
		if (expr_type(parser->action->value) == EXPR_TEXT)
			return part_error(value, "this needs a number, not a text");
	}
	TRY(take_settings(&arguments, buckets));
	if (!part_is_empty(arguments))
		return part_error(arguments, "%s takes no more arguments",
				  aggregator_names[buckets->aggregator]);
	return error_at(buckets_check(buckets), name.begin - name.whole);
}

static bool kinds_are_equal(const struct aggregation_kind *a, const struct aggregation_kind *b)
{
	cleanup_free char *first = aggregation_kind_format(a);
	cleanup_free char *second = aggregation_kind_format(b);
	return !strcmp(first, second);
}

// @name[keys] = function(arguments)
static struct error *parse_aggregating(const struct parser *parser, struct part text)
{
	struct part rest = text;
	struct aggregation_kind kind = { 0 };
	parser->action->kind = ACTION_AGGREGATE;
	TRY(take_aggregation(parser, &rest));
	TRY(take_keys(parser, &rest, &kind));
	if (part_is_empty(rest) || *rest.begin != '=')
		return part_error(rest, "expected '=' and an aggregating function");
	part_take(&rest, "=");
	TRY(parse_aggregator(parser, rest, &kind.buckets));

	struct aggregation *aggregation = &parser->program->aggregations[parser->action->target];
	if (!aggregation->is_filled) {
		aggregation->function_text = part_text(rest);
		aggregation->kind = kind;
		aggregation->is_filled = true;
	} else if (!kinds_are_equal(&aggregation->kind, &kind)) {
		return part_error(text,
				  "%s has other keys or another function elsewhere\n  Give each "
				  "its own name, as in @sizes.",
				  aggregation->name);
	}
	return NULL;
}

// The message quotes the function's name if the statement is a call, and else all before its '='.
static struct error *refuse_statement(struct part text)
{
	struct part rest = text;
	struct part quoted = part_take_name(&rest);
	if (part_is_empty(quoted) || *quoted.end != '(') {
		rest = text;
		quoted = part_take(&rest, "=");
	}
	return part_error(text,
			  "probes have no '%.*s' here\n  A clause can fill aggregations and set "
			  "self->NAME; a tick can printa, clear and trunc.",
			  (int)part_length(quoted), quoted.begin);
}

// self->name = value
static struct error *parse_assignment(const struct parser *parser, struct part text)
{
	struct action *action = parser->action;
	struct part value = text;
	action->kind = ACTION_ASSIGN;
	action->target = expressions_find_variable(parser->program, part_take(&value, "="));
	const struct expr_variable *variable = &parser->program->variables[action->target];
	if (action->target < VARIABLE_LOCALS || !variable->name)
		return refuse_statement(text);

	TRY(expressions_parse(parser->program, parser->clause, value, &action->value));
	// As in DTrace, 0 empties a variable of either type.
	bool is_text = expr_type(action->value) == EXPR_TEXT;
	if (is_text != (variable->type == EXPR_TEXT) && !part_is(value, "0"))
		return part_error(value, "%s is a %s", variable->name,
				  variable->type == EXPR_TEXT ? "text" : "number");
	return NULL;
}

static bool find_tick_action(struct part name, enum action_kind *ret)
{
	if (part_is(name, "printa"))
		*ret = ACTION_PRINT;
	else if (part_is(name, "clear"))
		*ret = ACTION_CLEAR;
	else if (part_is(name, "trunc"))
		*ret = ACTION_TRUNCATE;
	else
		return false;
	return true;
}

// printa(@name), clear(@name), trunc(@name) or trunc(@name, rows)
static struct error *parse_tick_action(const struct parser *parser, struct part text)
{
	struct action *action = parser->action;
	struct part name = part_take_name(&text);
	struct part arguments;
	if (!find_tick_action(name, &action->kind) ||
	    !part_take_brackets(&text, "()", &arguments) || !part_is_empty(text))
		return part_error(name, "a tick has no '%.*s'\n  It can printa, clear and trunc.",
				  (int)part_length(name), name.begin);
	if (*arguments.begin == '"')
		return part_error(arguments, "printa takes no format");
	TRY(take_aggregation(parser, &arguments));

	int64_t rows = 0;
	if (action->kind == ACTION_TRUNCATE && !part_is_empty(arguments)) {
		struct part before_comma = part_take(&arguments, ",");
		if (part_is_empty(before_comma))
			TRY(take_constant(&arguments, &rows));
	}
	if (!part_is_empty(arguments) || rows < 0)
		return part_error(name,
				  "this takes one aggregation, and trunc also a number of rows");
	action->rows = clamp_count(rows);
	if (action->kind == ACTION_TRUNCATE && !rows)
		action->kind = ACTION_CLEAR;
	return NULL;
}

struct error *action_parse(struct program *program, struct clause *clause, struct part text)
{
	struct action *action = array_push(clause->actions, clause->action_count, { 0 });
	const struct parser parser = { .program = program, .clause = clause, .action = action };
	if (clause->points[0].kind == POINT_TICK)
		return parse_tick_action(&parser, text);
	if (*text.begin == '@')
		return parse_aggregating(&parser, text);
	return parse_assignment(&parser, text);
}

void action_clear(struct action *action)
{
	array_each(key, action->keys, LENGTH(action->keys))
		expr_free(*key);
	expr_free(action->value);
}
