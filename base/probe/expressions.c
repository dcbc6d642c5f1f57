// The variables and expressions within a probe's program.
#include "base/probe/expressions.h"

#include <string.h>

#include "base/strings.h"

enum {
	ALL_STRINGS = (1 << (VARIABLE_RETVAL + 1)) - 1
};

static const struct expr_variable builtin_variables[VARIABLE_LOCALS] = {
	{ .name = "arg0" },
	{ .name = "arg1" },
	{ .name = "arg2" },
	{ .name = "arg3" },
	{ .name = "arg4" },
	{ .name = "arg5" },
	[VARIABLE_RETVAL] = { .name = "retval" },
	[VARIABLE_TIMESTAMP] = { .name = "timestamp" },
	[VARIABLE_PID] = { .name = "pid" },
	[VARIABLE_TID] = { .name = "tid" },
	[VARIABLE_THREAD] = { .name = "thread" },
	[VARIABLE_RANK] = { .name = "rank" },
	[VARIABLE_UCALLER] = { .name = "ucaller" },
	[VARIABLE_EXECNAME] = { .name = "execname", .type = EXPR_TEXT },
	[VARIABLE_PROBEMOD] = { .name = "probemod", .type = EXPR_TEXT },
	[VARIABLE_PROBEFUNC] = { .name = "probefunc", .type = EXPR_TEXT },
	[VARIABLE_PROBENAME] = { .name = "probename", .type = EXPR_TEXT },
	[VARIABLE_COPYINSTR] = { .name = "copyinstr", .type = EXPR_TEXT, .is_function = true },
};

size_t expressions_find_variable(const struct program *program, struct part name)
{
	size_t index = 0;
	while (program->variables[index].name && !part_is(name, program->variables[index].name))
		index++;
	return index;
}

// Whether what follows a variable's name assigns a quoted text to it, or a variable that is a text.
static bool assigns_text(const struct program *program, struct part rest)
{
	if (rest.begin[0] != '=' || rest.begin[1] == '=')
		return false;
	part_take(&rest, "=");
	struct part name = part_take_name(&rest);
	if (part_is_empty(name))
		return *rest.begin == '"';
	return program->variables[expressions_find_variable(program, name)].type == EXPR_TEXT;
}

// Declares the variable around an arrow in the text, if the arrow follows "self" or "this".
static struct error *declare_local(struct program *program, struct part text, const char *arrow)
{
	if ((size_t)(arrow - text.begin) < strlen("self"))
		return NULL;
	const char *start = arrow - strlen("self");
	if (!starts_with(start, "self") && !starts_with(start, "this"))
		return NULL;

	struct part rest = { text.whole, arrow + strlen("->"), text.end };
	struct part member = part_take_name(&rest);
	struct part name = { text.whole, start, member.end };
	size_t index = expressions_find_variable(program, name);
	if (index == VARIABLE_LOCALS + PROBE_MOST_LOCALS)
		return part_error(rest, "more than the limit of %d variables", PROBE_MOST_LOCALS);

	struct expr_variable *variable = &program->variables[index];
	if (!variable->name)
		variable->name = part_text(name);
	if (assigns_text(program, rest))
		variable->type = EXPR_TEXT;
	return NULL;
}

struct error *expressions_declare_variables(struct program *program, struct part text)
{
	memcpy(program->variables, builtin_variables, sizeof(builtin_variables));
	for (const char *arrow = strstr(text.begin, "->"); arrow; arrow = strstr(arrow + 1, "->"))
		TRY(declare_local(program, text, arrow));
	return NULL;
}

// Strings are copied while the thread stands at the hit, before the clause runs. If copyinstr gets
// anything but a plain argument or retval, all of those are copied.
static void note_strings(const struct program *program, struct clause *clause, const char *text)
{
	static const char call[] = "copyinstr(";
	for (const char *found = strstr(text, call); found; found = strstr(found + 1, call)) {
		const char *argument = found + strlen(call);
		struct part name = { text, argument, strchrnul(argument, ')') };
		size_t index = expressions_find_variable(program, name);
		clause->strings |= index <= VARIABLE_RETVAL ? 1U << index : ALL_STRINGS;
	}
}

static struct error *parse(const struct program *program, struct clause *clause, struct part part,
			   bool is_condition, struct expr **ret)
{
	cleanup_free char *text = part_text(part);
	struct error *err =
		expr_parse_with_names(text, program->variables, EXPR_PERCENT_IS_MEMBER, ret);
	if (!err && is_condition)
		err = expr_check_condition(*ret);
	if (err) {
		err->column += (int)(part.begin - part.whole);
		return err;
	}
	if (expr_uses(*ret, VARIABLE_UCALLER))
		clause->needs_caller = true;
	if (!expr_needs_program(*ret))
		note_strings(program, clause, text);
	return NULL;
}

struct error *expressions_parse(const struct program *program, struct clause *clause,
				struct part text, struct expr **ret)
{
	return parse(program, clause, text, false, ret);
}

struct error *expressions_parse_predicate(const struct program *program, struct clause *clause,
					  struct part text)
{
	return parse(program, clause, text, true, &clause->predicate);
}

struct error *expressions_parse_constant(struct part text, int64_t *ret)
{
	static const struct expr_variable no_variables[] = { { 0 } };
	cleanup_free char *copy = part_text(text);
	cleanup_expr struct expr *expr = NULL;
	cleanup_error struct error *err = expr_parse(copy, no_variables, &expr);
	union expr_value value;
	if (err || !expr_evaluate(expr, NULL, NULL, &value))
		return part_error(text, "expected a constant number");
	*ret = value.integer;
	return NULL;
}
