// Parses a probe's program into its clauses.
#include "base/probe/program.h"

#include <string.h>

#include "base/probe/action.h"
#include "base/probe/expressions.h"

// Parses all that comes before a clause's body: points, and perhaps a predicate between slashes.
static struct error *parse_head(const struct program *program, struct clause *clause,
				struct part head)
{
	const char *slash = part_find(head, "/");
	bool has_predicate = slash < head.end;
	struct part points = { head.whole, head.begin, slash };
	do {
		struct point *point = array_push(clause->points, clause->point_count, { 0 });
		TRY(point_parse(part_take(&points, ","), point));
	} while (!part_is_empty(points));

	array_each(point, clause->points, clause->point_count)
		if (point->kind == POINT_TICK && (clause->point_count > 1 || has_predicate))
			return part_error(head,
					  "a tick has a clause of its own, with no predicate");
	if (!has_predicate)
		return NULL;

	const char *last = head.end - 1;
	if (*last != '/' || last == slash)
		return part_error((struct part){ head.whole, slash, slash },
				  "this predicate lacks its closing '/'");
	struct part predicate = part_trim((struct part){ head.whole, slash + 1, last });
	return expressions_parse_predicate(program, clause, predicate);
}

static struct error *take_clause(struct program *program, struct part *rest)
{
	struct clause *clause = array_push(program->clauses, program->clause_count, { 0 });
	struct part head = { rest->whole, rest->begin, part_find(*rest, "{") };
	rest->begin = head.end;
	TRY(parse_head(program, clause, part_trim(head)));

	if (part_is_empty(*rest))
		return part_error(*rest, "expected a body, such as { @ = count() }");
	struct part body;
	if (!part_take_brackets(rest, "{}", &body))
		return part_error(*rest, "this '{' is never closed");
	while (!part_is_empty(body)) {
		struct part statement = part_take(&body, ";");
		if (!part_is_empty(statement))
			TRY(action_parse(program, clause, statement));
	}
	return NULL;
}

// Overwrites comments with spaces, which keeps the columns of errors. A "/*" within a word begins
// no comment, since it may be part of a glob such as /usr/lib/*.
static void blank_comments(char *text)
{
	for (char *open = strstr(text, "/*"); open; open = strstr(open + 1, "/*")) {
		const char *close = strstr(open + strlen("/*"), "*/");
		if (!close)
			return;
		if (open == text || strchr(" \t\r\n;{}", open[-1]))
			memset(open, ' ', close + strlen("*/") - open);
	}
}

static bool has_only_ticks(const struct program *program)
{
	array_each(clause, program->clauses, program->clause_count)
		if (clause->points[0].kind != POINT_TICK)
			return false;
	return true;
}

struct error *program_parse(const char *text, struct program **ret)
{
	if (strlen(text) > PROBE_LONGEST)
		return error_new("the probe is longer than the limit of %d bytes", PROBE_LONGEST);
	cleanup_free char *copy = xstrdup(text);
	blank_comments(copy);
	struct part all = part_trim((struct part){ copy, copy, copy + strlen(copy) });

	cleanup_program struct program *program = NEW(struct program, 0);
	TRY(expressions_declare_variables(program, all));
	struct part rest = all;
	do
		TRY(take_clause(program, &rest));
	while (!part_is_empty(rest));

	array_each(aggregation, program->aggregations, program->aggregation_count)
		if (!aggregation->is_filled)
			return error_at(error_new("no clause fills %s", aggregation->name),
					aggregation->offset);
	if (has_only_ticks(program))
		return part_error(all, "the probe has only ticks");
	*ret = take_ptr(program);
	return NULL;
}

static void clause_clear(struct clause *clause)
{
	array_each(point, clause->points, clause->point_count)
		point_clear(point);
	array_each(action, clause->actions, clause->action_count)
		action_clear(action);
	expr_free(clause->predicate);
	free(clause->points);
	free(clause->actions);
}

void program_free(struct program *program)
{
	array_each(clause, program->clauses, program->clause_count)
		clause_clear(clause);
	array_each(aggregation, program->aggregations, program->aggregation_count)
		aggregation_clear(aggregation);
	for (size_t i = VARIABLE_LOCALS; program->variables[i].name; i++)
		free((char *)program->variables[i].name);
	free(program->clauses);
	free(program->aggregations);
	free(program);
}
