// A probe's program.
#include "base/probe/program.h"

#include <string.h>
#include <sys/param.h>

#include "base/idset.h"
#include "base/strings.h"

enum {
	ALL_STRINGS = (1 << (VARIABLE_RETVAL + 1)) - 1
};

static const struct expr_variable common[VARIABLE_LOCALS] = {
	{ .name = "arg0" },
	{ .name = "arg1" },
	{ .name = "arg2" },
	{ .name = "arg3" },
	{ .name = "arg4" },
	{ .name = "arg5" },
	{ .name = "retval" },
	{ .name = "timestamp" },
	{ .name = "pid" },
	{ .name = "tid" },
	{ .name = "thread" },
	{ .name = "rank" },
	{ .name = "ucaller" },
	{ "execname", EXPR_TEXT, false },
	{ "probemod", EXPR_TEXT, false },
	{ "probefunc", EXPR_TEXT, false },
	{ "probename", EXPR_TEXT, false },
	{ "copyinstr", EXPR_TEXT, true },
};

char *aggregation_kind_format(const struct aggregation_kind *kind)
{
	const int64_t *settings = kind->buckets.settings;
	return xasprintf("%s %jd %jd %jd %jd %u %s", aggregator_names[kind->buckets.aggregator],
			 settings[0], settings[1], settings[2], settings[3], kind->depth,
			 kind->types);
}

static enum aggregator find_aggregator(const char *name, size_t length)
{
	enum aggregator aggregator = 0;
	while (aggregator < AGGREGATORS &&
	       (strncmp(aggregator_names[aggregator], name, length) != 0 ||
		aggregator_names[aggregator][length]))
		aggregator++;
	return aggregator;
}

bool aggregation_kind_parse(const char *text, struct aggregation_kind *ret)
{
	char *next = strchrnul(text, ' ');
	*ret = (struct aggregation_kind){ .buckets.aggregator =
						  find_aggregator(text, next - text) };
	array_each(setting, ret->buckets.settings, LENGTH(ret->buckets.settings))
		*setting = strtoll(next, &next, 10);
	ret->depth = strtoul(next, &next, 10);
	snprintf(ret->types, sizeof(ret->types), "%s", next + (*next == ' '));
	cleanup_error struct error *err = buckets_check(&ret->buckets);
	return ret->buckets.aggregator < AGGREGATORS && !err;
}

struct parser {
	struct program *program;
	struct clause *clause;
};

static size_t find_variable(const struct program *program, const char *name, size_t length)
{
	size_t index = 0;
	for (const char *known; (known = program->variables[index].name) &&
				(strncmp(known, name, length) != 0 || known[length]);)
		index++;
	return index;
}

// A thread's variable may be used in a clause before the one that sets it.
static struct error *declare_locals(struct program *program, struct part all)
{
	for (const char *arrow = all.begin; (arrow = strstr(arrow + 1, "->"));) {
		const char *start = arrow - strlen("self");
		if (start < all.begin ||
		    !(starts_with(start, "self") || starts_with(start, "this")))
			continue;
		struct part rest = { all.whole, arrow + 2, all.end };
		size_t length = part_take_name(&rest).end - start,
		       index = find_variable(program, start, length);
		if (index == VARIABLE_LOCALS + PROBE_MOST_LOCALS)
			return part_error(rest, "more than the limit of %d variables",
					  PROBE_MOST_LOCALS);
		struct expr_variable *variable = &program->variables[index];
		variable->name = variable->name ?: xstrndup(start, length);
		if (rest.begin[0] != '=' || rest.begin[1] == '=')
			continue;
		part_take(&rest, "=");
		struct part first = part_take_name(&rest);
		if (part_is_empty(first)
			    ? *rest.begin == '"'
			    : program->variables[find_variable(program, first.begin,
							       first.end - first.begin)]
					      .type == EXPR_TEXT)
			variable->type = EXPR_TEXT;
	}
	return NULL;
}

// The tracer copies strings at the hit, so it must be told beforehand which.
static void note_strings(struct parser *parser, const char *text)
{
	for (const char *next = text; (next = strstr(next, "copyinstr("));) {
		next += strlen("copyinstr(");
		size_t index = find_variable(parser->program, next, strcspn(next, ")"));
		parser->clause->strings |= index <= VARIABLE_RETVAL ? 1U << index : ALL_STRINGS;
	}
}

static struct error *parse_expression(struct parser *parser, struct part part, bool is_condition,
				      struct expr **ret)
{
	cleanup_free char *text = part_text(part);
	struct error *err = (is_condition ? expr_parse_condition
					  : expr_parse)(text, parser->program->variables, ret);
	if (err)
		err->column += (int)(part.begin - part.whole);
	else
		parser->clause->needs_caller |= expr_uses(*ret, VARIABLE_UCALLER);
	note_strings(parser, text);
	return err;
}

static struct error *parse_constant(struct part part, int64_t *ret)
{
	cleanup_free char *text = part_text(part);
	cleanup_expr struct expr *expr = NULL;
	cleanup_error struct error *err = expr_parse(text, &(struct expr_variable){ 0 }, &expr);
	union expr_value value;
	if (err || !expr_evaluate(expr, NULL, NULL, &value))
		return part_error(part, "expected a constant number");
	*ret = value.integer;
	return NULL;
}

static struct error *parse_key(struct parser *parser, struct part text,
			       struct aggregation_kind *kind, struct expr **ret)
{
	struct part rest = text, name = part_take_name(&rest), inside;
	char *type = strchr(kind->types, '\0');
	bool is_call = part_take_brackets(&rest, "()", &inside) && part_is_empty(rest);
	if (is_call && part_is(name, "ustack")) {
		int64_t depth = 0;
		TRY(part_is_empty(inside) ? NULL : parse_constant(inside, &depth));
		kind->depth = (uint32_t)MAX(MIN(depth, ID_MAX), 0);
		*type = KEY_STACK;
		parser->clause->needs_stack = true;
		return NULL;
	}
	if (is_call && (part_is(name, "ufunc") || part_is(name, "usym") || part_is(name, "umod"))) {
		*type = part_is(name, "umod") ? KEY_LIBRARY : KEY_CALLER;
		parser->clause->needs_caller = true;
		return part_is(inside, "ucaller") ? NULL
						  : part_error(inside, "only ucaller can be named");
	}
	TRY(parse_expression(parser, text, false, ret));
	*type = expr_type(*ret) == EXPR_TEXT ? KEY_TEXT : KEY_INT;
	return NULL;
}

// Takes @name off the front.
static struct error *take_aggregation(struct program *program, struct part *rest, size_t *ret)
{
	const char *at = rest->begin;
	if (part_is_empty(*rest) || *at != '@')
		return part_error(*rest, "expected an aggregation, such as @");
	rest->begin++;
	struct part name = { rest->whole, at, part_take_name(rest).end };
	for (*ret = 0;
	     *ret < program->aggregation_count && !part_is(name, program->aggregations[*ret].name);)
		++*ret;
	if (*ret == program->aggregation_count)
		array_push(program->aggregations, program->aggregation_count,
			   { .name = part_text(name), .offset = at - rest->whole });
	return NULL;
}

static struct error *parse_aggregator(struct parser *parser, struct part rest,
				      struct buckets *buckets, struct expr **value)
{
	struct part name = part_take_name(&rest), inside;
	enum aggregator aggregator = buckets->aggregator =
		find_aggregator(name.begin, name.end - name.begin);
	if (aggregator == AGGREGATORS || !part_take_brackets(&rest, "()", &inside) ||
	    !part_is_empty(rest))
		return part_error(
			name,
			"probes have no aggregating function '%.*s'\n  They have count(), sum(), "
			"min(), max(), avg(), quantize(), lquantize() and llquantize().",
			(int)(name.end - name.begin), name.begin);
	if (aggregator != COUNT) {
		struct part first = part_take(&inside, ",");
		TRY(parse_expression(parser, first, false, value));
		if (expr_type(*value) == EXPR_TEXT)
			return part_error(first, "this needs a number, not a text");
	}
	buckets->settings[2] = aggregator == LQUANTIZE;
	for (size_t i = 0; i < (aggregator == LLQUANTIZE  ? 4
				: aggregator == LQUANTIZE ? 3
							  : 0);
	     i++)
		if (!part_is_empty(inside) || aggregator == LLQUANTIZE || i < 2)
			TRY(parse_constant(part_take(&inside, ","), &buckets->settings[i]));
	return part_is_empty(inside) ? error_at(buckets_check(buckets), name.begin - name.whole)
				     : part_error(inside, "%s takes no more arguments",
						  aggregator_names[aggregator]);
}

static struct error *parse_aggregating(struct parser *parser, struct part text,
				       struct action *action)
{
	struct part rest = text, keys = { 0 };
	struct aggregation_kind kind = { 0 };
	action->kind = ACTION_AGGREGATE;
	TRY(take_aggregation(parser->program, &rest, &action->target));
	part_take_brackets(&rest, "[]", &keys);
	struct aggregation *aggregation = &parser->program->aggregations[action->target];
	for (size_t i = 0; !part_is_empty(keys); i++) {
		if (i == PROBE_MOST_KEYS)
			return part_error(keys, "more than the limit of %d keys", PROBE_MOST_KEYS);
		struct part key = part_take(&keys, ",");
		TRY(parse_key(parser, key, &kind, &action->keys[i]));
		if (!aggregation->is_filled)
			aggregation->key_texts[i] = part_text(key);
	}
	if (part_is_empty(rest) || *rest.begin != '=')
		return part_error(rest, "expected '=' and an aggregating function");
	part_take(&rest, "=");
	TRY(parse_aggregator(parser, rest, &kind.buckets, &action->value));
	if (!aggregation->is_filled)
		aggregation->function_text = part_text(rest);

	cleanup_free char *before = aggregation_kind_format(&aggregation->kind),
			  *now = aggregation_kind_format(&kind);
	if (aggregation->is_filled && strcmp(before, now) != 0)
		return part_error(text,
				  "%s has other keys or another function elsewhere\n  Give each "
				  "its own name, as in @sizes.",
				  aggregation->name);
	aggregation->kind = kind;
	aggregation->is_filled = true;
	return NULL;
}

static struct error *parse_action(struct parser *parser, struct part text, struct action *action)
{
	if (*text.begin == '@')
		return parse_aggregating(parser, text, action);
	struct part rest = text, target = part_take(&rest, "="),
		    name = part_take_name(&(struct part){ text.whole, text.begin, text.end });
	action->target = find_variable(parser->program, target.begin, target.end - target.begin);
	const struct expr_variable *variable = &parser->program->variables[action->target];
	if (action->target < VARIABLE_LOCALS || !variable->name)
		return part_error(
			text,
			"probes have no '%.*s' here\n  A clause can fill aggregations and set "
			"self->NAME; a tick can printa, clear and trunc.",
			(int)((part_is_empty(name) || *name.end != '(' ? target : name).end -
			      text.begin),
			text.begin);
	TRY(parse_expression(parser, rest, false, &action->value));
	return expr_type(action->value) == variable->type || part_is(rest, "0")
		       ? NULL
		       : part_error(rest, "%s is a %s", variable->name,
				    variable->type == EXPR_TEXT ? "text" : "number");
}

static struct error *parse_tick_action(struct parser *parser, struct part text,
				       struct action *action)
{
	struct part name = part_take_name(&text), inside;
	action->kind = part_is(name, "printa")	? ACTION_PRINT
		       : part_is(name, "clear") ? ACTION_CLEAR
						: ACTION_TRUNCATE;
	if ((action->kind == ACTION_TRUNCATE && !part_is(name, "trunc")) ||
	    !part_take_brackets(&text, "()", &inside) || !part_is_empty(text))
		return part_error(name, "a tick has no '%.*s'\n  It can printa, clear and trunc.",
				  (int)(name.end - name.begin), name.begin);
	if (*inside.begin == '"')
		return part_error(inside, "printa takes no format");
	TRY(take_aggregation(parser->program, &inside, &action->target));
	int64_t rows = 0;
	if (action->kind == ACTION_TRUNCATE && !part_is_empty(inside) &&
	    part_is_empty(part_take(&inside, ",")))
		TRY(parse_constant(part_take(&inside, ","), &rows));
	action->rows = (uint32_t)MAX(MIN(rows, ID_MAX), 0);
	action->kind =
		action->kind == ACTION_TRUNCATE && !action->rows ? ACTION_CLEAR : action->kind;
	return part_is_empty(inside) && rows >= 0
		       ? NULL
		       : part_error(name,
				    "this takes one aggregation, and trunc also a number of rows");
}

static struct error *parse_head(struct parser *parser, struct part head)
{
	struct clause *clause = parser->clause;
	const char *slash = part_find(head, "/");
	struct part points = { head.whole, head.begin, slash };
	do
		TRY(point_parse(part_take(&points, ","),
				array_push(clause->points, clause->point_count, { 0 })));
	while (!part_is_empty(points));
	array_each(point, clause->points, clause->point_count)
		if (point->kind == POINT_TICK && (clause->point_count > 1 || slash < head.end))
			return part_error(head,
					  "a tick has a clause of its own, with no predicate");
	if (slash == head.end)
		return NULL;
	if (head.end[-1] != '/' || head.end - 1 == slash)
		return part_error((struct part){ head.whole, slash, slash },
				  "this predicate lacks its closing '/'");
	return parse_expression(parser,
				part_trim((struct part){ head.whole, slash + 1, head.end - 1 }),
				true, &clause->predicate);
}

static struct error *parse_clause(struct program *program, struct part *rest)
{
	struct parser parser = { program,
				 array_push(program->clauses, program->clause_count, { 0 }) };
	struct part head = { rest->whole, rest->begin, part_find(*rest, "{") }, body;
	rest->begin = head.end;
	TRY(parse_head(&parser, part_trim(head)));
	if (!part_take_brackets(rest, "{}", &body))
		return part_error(*rest, part_is_empty(*rest)
						 ? "expected a body, such as { @ = count() }"
						 : "this '{' is never closed");
	while (!part_is_empty(body)) {
		struct part text = part_take(&body, ";");
		if (!part_is_empty(text))
			TRY((parser.clause->points->kind == POINT_TICK ? parse_tick_action
								       : parse_action)(
				&parser, text,
				array_push(parser.clause->actions, parser.clause->action_count,
					   { 0 })));
	}
	return NULL;
}

// Not within a word, where it may be part of a path in a glob.
static void blank_comments(char *text)
{
	for (char *open = text, *close;
	     (open = strstr(open, "/*")) && (close = strstr(open + 2, "*/")); open++)
		if (open == text || strchr(" \t\r\n;{}", open[-1]))
			memset(open, ' ', close + 2 - open);
}

struct error *program_parse(const char *text, struct program **ret)
{
	if (strlen(text) > PROBE_LONGEST)
		return error_new("the probe is longer than the limit of %d bytes", PROBE_LONGEST);
	cleanup_program struct program *program = NEW(struct program, 0);
	cleanup_free char *copy = xstrdup(text);
	blank_comments(copy);
	memcpy(program->variables, common, sizeof(common));
	struct part all = part_trim((struct part){ copy, copy, strchr(copy, '\0') }), rest = all;
	TRY(part_is_empty(all) ? NULL : declare_locals(program, all));
	bool fires = false;
	do {
		TRY(parse_clause(program, &rest));
		fires |= program->clauses[program->clause_count - 1].points->kind != POINT_TICK;
	} while (!part_is_empty(rest));
	array_each(aggregation, program->aggregations, program->aggregation_count)
		if (!aggregation->is_filled)
			return error_at(error_new("no clause fills %s", aggregation->name),
					aggregation->offset);
	if (!fires)
		return part_error(all, "the probe has only ticks");
	*ret = take_ptr(program);
	return NULL;
}

void program_free(struct program *program)
{
	array_each(clause, program->clauses, program->clause_count) {
		array_each(point, clause->points, clause->point_count)
			point_clear(point);
		array_each(action, clause->actions, clause->action_count) {
			array_each(key, action->keys, LENGTH(action->keys))
				expr_free(*key);
			expr_free(action->value);
		}
		expr_free(clause->predicate);
		free(clause->points);
		free(clause->actions);
	}
	array_each(aggregation, program->aggregations, program->aggregation_count) {
		free(aggregation->name);
		array_each(text, aggregation->key_texts, LENGTH(aggregation->key_texts))
			free(*text);
		free(aggregation->function_text);
	}
	for (size_t i = VARIABLE_LOCALS; program->variables[i].name; i++)
		free((char *)program->variables[i].name);
	free(program->clauses);
	free(program->aggregations);
	free(program);
}
