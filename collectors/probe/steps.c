// Declares a probe's clauses as programs of its hooks.
#include "collectors/probe/steps.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/strings.h"

#define COPYINSTR "copyinstr("

struct steps {
	struct expsh_step *items;
	size_t count;
	struct strings texts; // that the steps point to
	struct probe_place *place;
	bool at_return;
};

static bool uses_text(const struct program *program, const struct expr *expr)
{
	for (size_t i = 0; expr && program->variables[i].name; i++)
		if (program->variables[i].type == EXPR_TEXT && expr_uses(expr, i))
			return true;
	// The agent can compare a text of the program's with a quoted one.
	return expr && !expr_needs_program(expr) && strchr(expr_source(expr), '"');
}

// Whether a key that is text needs more than the place that was hit.
static bool depends_on_hit(const struct expr *key)
{
	for (size_t i = VARIABLE_ARG0; i <= VARIABLE_UCALLER; i++)
		if (expr_uses(key, i))
			return true;
	return expr_uses(key, VARIABLE_COPYINSTR);
}

static bool uses_locals(const struct program *program, const struct expr *expr)
{
	for (size_t i = VARIABLE_LOCALS; program->variables[i].name; i++)
		if (expr_uses(expr, i))
			return true;
	return false;
}

// For a key like copyinstr(path), returns the length of what stands in its brackets; or else 0.
static size_t copied_name_length(const struct expr *key)
{
	const char *text = expr_source(key);
	if (!expr_needs_program(key) || !starts_with(text, COPYINSTR) || !ends_with(text, ")"))
		return 0;
	return strlen(text) - strlen(COPYINSTR) - 1;
}

static bool can_be_step(const struct program *program, const struct action *action)
{
	if (uses_text(program, action->value))
		return false;
	array_each(key, action->keys, PROBE_MOST_KEYS) {
		if (!*key)
			continue;
		if (copied_name_length(*key))
			continue;
		if (expr_type(*key) == EXPR_TEXT
			    ? uses_locals(program, *key) || expr_needs_program(*key)
			    : uses_text(program, *key))
			return false;
	}
	return true;
}

bool probe_steps_suffice(const struct program *program)
{
	array_each(clause, program->clauses, program->clause_count) {
		if (uses_text(program, clause->predicate))
			return false;
		array_each(action, clause->actions, clause->action_count)
			if (!can_be_step(program, action))
				return false;
	}
	return true;
}

bool probe_steps_are_needed(const struct program *program)
{
	array_each(clause, program->clauses, program->clause_count) {
		if (clause->predicate && expr_needs_program(clause->predicate))
			return true;
		array_each(action, clause->actions, clause->action_count) {
			if (action->value && expr_needs_program(action->value))
				return true;
			array_each(key, action->keys, PROBE_MOST_KEYS)
				if (*key && expr_needs_program(*key))
					return true;
		}
	}
	return false;
}

unsigned probe_steps_key_strings(const struct program *program, const struct clause *clause)
{
	unsigned strings = 0;
	array_each(action, clause->actions, clause->action_count) {
		if (action->kind != ACTION_AGGREGATE)
			continue;
		const char *types = program->aggregations[action->target].kind.types;
		unsigned bit = EXPSH_KEY_STRING;
		for (size_t i = 0; types[i]; i++) {
			if (types[i] == KEY_TEXT && copied_name_length(action->keys[i]))
				strings |= 1U << bit++;
			else if (types[i] == KEY_INT)
				bit++;
		}
	}
	return strings;
}

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

// Whether arg0 to arg5 stands at that place in the text, and no name of the program's like it.
static bool is_argument_at(const char *text, const char *place)
{
	bool is_part_of_more =
		(place > text && (is_in_name(place[-1]) || strchr(".`", place[-1]))) ||
		(place > text + 1 && starts_with(place - 2, "->"));
	return !is_part_of_more && starts_with(place, "arg") && place[3] >= '0' &&
	       place[3] <= '5' && !is_in_name(place[4]);
}

// As in DTrace, a probe's return has its result in arg1, and no other arguments.
static const char *spell_text(struct steps *steps, const char *text)
{
	struct buffer spelled = { 0 };
	for (const char *next = text; *next;) {
		if (!steps->at_return || !is_argument_at(text, next)) {
			buffer_append(&spelled, next++, 1);
			continue;
		}
		buffer_printf(&spelled, "%s", starts_with(next, "arg1") ? "retval" : "0");
		next += strlen("arg1");
	}
	return *array_push(steps->texts.items, steps->texts.count, buffer_take(&spelled));
}

static const char *spell(struct steps *steps, const struct expr *expr)
{
	return expr ? spell_text(steps, expr_source(expr)) : NULL;
}

static void add_step(struct steps *steps, struct expsh_step step, const struct action *action)
{
	array_push(steps->items, steps->count, step);
	array_push(steps->place->actions, steps->place->step_count, action);
}

static void add_aggregation(struct steps *steps, const struct program *program,
			    const struct action *action)
{
	static const enum expsh_scale scales[AGGREGATORS] = { [QUANTIZE] = EXPSH_POWERS_OF_TWO,
							      [LQUANTIZE] = EXPSH_LINEAR,
							      [LLQUANTIZE] = EXPSH_LOG_LINEAR };
	const struct aggregation_kind *kind = &program->aggregations[action->target].kind;
	struct expsh_step step = { .verb = EXPSH_ADD_UP,
				   .value = spell(steps, action->value),
				   .scale = scales[kind->buckets.aggregator] };
	memcpy(step.settings, kind->buckets.settings, sizeof(step.settings));
	// A marker's caller is found only in its stack.
	bool is_at_marker = *steps->place->hook.marker;
	size_t count = 0;
	for (size_t i = 0; kind->types[i]; i++) {
		enum key_type type = (unsigned char)kind->types[i];
		bool is_of_caller = type == KEY_CALLER || type == KEY_LIBRARY;
		// Only the agent can work out the address of such a text.
		size_t length = type == KEY_TEXT ? copied_name_length(action->keys[i]) : 0;
		if (length) {
			cleanup_free char *name =
				xstrndup(expr_source(action->keys[i]) + strlen(COPYINSTR), length);
			step.keys[count++] = spell_text(steps, name);
		}
		if (type == KEY_INT)
			step.keys[count++] = spell(steps, action->keys[i]);
		else if (type == KEY_STACK || (is_of_caller && is_at_marker) ||
			 (type == KEY_TEXT && depends_on_hit(action->keys[i])))
			step.verb = EXPSH_REPORT;
	}
	add_step(steps, step, action);
}

static void add_clauses(struct steps *steps, const struct program *program,
			const struct clause_list *clauses)
{
	enum expsh_verb start = steps->at_return ? EXPSH_AT_RETURN : EXPSH_AT_ENTRY;
	array_each(each, clauses->items, clauses->count) {
		const struct clause *clause = *each;
		add_step(steps,
			 (struct expsh_step){ .verb = start,
					      .value = spell(steps, clause->predicate) },
			 NULL);
		array_each(action, clause->actions, clause->action_count) {
			if (action->kind == ACTION_AGGREGATE) {
				add_aggregation(steps, program, action);
				continue;
			}
			add_step(steps,
				 (struct expsh_step){
					 .verb = EXPSH_SET,
					 .variable = program->variables[action->target].name,
					 .value = spell(steps, action->value) },
				 NULL);
		}
	}
}

int probe_steps_declare(struct expsh_run *run, const struct program *program,
			struct probe_place *place)
{
	struct steps steps = { .place = place };
	add_clauses(&steps, program, &place->on_entry);
	steps.at_return = true;
	add_clauses(&steps, program, &place->on_return);
	int result = run->agent->hook_program(run, steps.items, steps.count);
	free(steps.items);
	strings_clear(&steps.texts);
	return result;
}
