// Runs a probe's clauses for one hit.
#include "collectors/probe/firing.h"

#include <string.h>

enum {
	LONGEST_KEY_TEXT = 255,
	// Each byte of a text may need an escape, and each key is followed by a tab.
	KEYS_SIZE = PROBE_MOST_KEYS * (2 * LONGEST_KEY_TEXT + 1)
};

// copyinstr gets an address, which must be the argument or result whose string the agent has
// copied.
static const char *copied_string(struct firing *firing, int64_t address)
{
	const struct expsh_event *event = firing->event;
	for (size_t i = 0; i < LENGTH(event->args); i++)
		if (event->strings[i] && event->args[i] == address)
			return event->strings[i];
	if (event->strings[EXPSH_RESULT_STRING] && event->result == address)
		return event->strings[EXPSH_RESULT_STRING];
	firing->fault = "clauses were cut short, as copyinstr got an address that is no readable "
			"argument or result";
	return "";
}

static const char *probe_name(const struct firing *firing)
{
	if (firing->is_return)
		return "return";
	return *firing->event->marker ? firing->event->marker : "entry";
}

static const char *text_variable(struct firing *firing, size_t variable, int64_t argument)
{
	switch (variable) {
	case VARIABLE_EXECNAME:
		return firing->run->program;
	case VARIABLE_PROBEMOD:
		return firing->event->library;
	case VARIABLE_PROBEFUNC:
		return firing->event->name;
	case VARIABLE_PROBENAME:
		return probe_name(firing);
	case VARIABLE_COPYINSTR:
		return copied_string(firing, argument);
	default:
		return firing->locals->texts[variable - VARIABLE_LOCALS] ?: "";
	}
}

// As in DTrace, a return has its result in arg1, and no other arguments.
static int64_t argument_variable(const struct firing *firing, size_t variable)
{
	if (!firing->is_return)
		return firing->event->args[variable - VARIABLE_ARG0];
	return variable == VARIABLE_ARG1 ? firing->event->result : 0;
}

static int64_t number_variable(const struct firing *firing, size_t variable)
{
	const struct expsh_event *event = firing->event;
	switch (variable) {
	case VARIABLE_ARG0 ... VARIABLE_ARG5:
		return argument_variable(firing, variable);
	case VARIABLE_RETVAL:
		return event->result;
	case VARIABLE_TIMESTAMP:
		return event->time;
	case VARIABLE_PID:
		return event->pid;
	case VARIABLE_TID:
		return event->tid;
	case VARIABLE_THREAD:
		return event->thread;
	case VARIABLE_RANK:
		return firing->run->rank;
	case VARIABLE_UCALLER:
		return (int64_t)event->caller;
	default:
		return firing->locals->numbers[variable - VARIABLE_LOCALS];
	}
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	struct firing *firing = context;
	if (firing->program->variables[variable].type == EXPR_TEXT)
		return (union expr_value){ .text = text_variable(firing, variable, argument) };
	return (union expr_value){ .integer = number_variable(firing, variable) };
}

// Returns 0 for an expression that is NULL. Once firing->fault is set, the value means nothing.
static union expr_value evaluate(struct firing *firing, const struct expr *expr)
{
	union expr_value value = { 0 };
	if (expr && !expr_evaluate(expr, look_up, firing, &value))
		firing->fault = "clauses were cut short by a division by zero";
	return value;
}

static const char *string_of_key(struct firing *firing, size_t key)
{
	const char *text = firing->event->strings[EXPSH_KEY_STRING + key];
	if (!text)
		firing->fault = "clauses were cut short, as copyinstr got an unreadable address";
	return text;
}

// Writes a text with its tabs and backslashes escaped, and returns the end of what it wrote.
static char *write_key_text(struct firing *firing, char *out, const char *text)
{
	size_t length = strnlen(text, LONGEST_KEY_TEXT);
	if (text[length])
		firing->run->agent->note_loss(firing->run, "texts in keys were cut at 255 bytes",
					      firing->event->count);
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\t' || text[i] == '\\')
			*out++ = '\\';
		*out++ = (char)(text[i] == '\t' ? 't' : text[i]);
	}
	return out;
}

// Writes the action's keys, separated by tabs. `numbers` is NULL, or has those that are numbers,
// and the addresses of the texts that the program's names point to.
static void write_keys(struct firing *firing, const struct action *action, const char *types,
		       const int64_t *numbers, char out[KEYS_SIZE])
{
	size_t reported = 0;
	for (size_t i = 0; types[i]; i++) {
		union expr_value value;
		if (numbers && types[i] == KEY_INT)
			value.integer = numbers[reported++];
		else if (numbers && types[i] == KEY_TEXT && expr_needs_program(action->keys[i]))
			value.text = string_of_key(firing, reported++);
		else
			value = evaluate(firing, action->keys[i]);
		if (firing->fault)
			break;
		if (i > 0)
			*out++ = '\t';
		if (types[i] == KEY_INT)
			out += sprintf(out, "%jd", value.integer);
		if (types[i] == KEY_TEXT)
			out = write_key_text(firing, out, value.text);
	}
	*out = '\0';
}

static void emit(struct firing *firing, union expsh_value values[PROBE_FIELDS])
{
	values[PROBE_HITS].i = firing->hits;
	values[PROBE_COST].i = firing->cost;
	firing->hits = 0;
	firing->cost = 0;
	firing->run->agent->emit(firing->run, firing->event, values);
}

static void aggregate(struct firing *firing, const struct action *action)
{
	const struct aggregation *aggregation = &firing->program->aggregations[action->target];
	int64_t value = evaluate(firing, action->value).integer;
	char keys[KEYS_SIZE];
	write_keys(firing, action, aggregation->kind.types, NULL, keys);
	if (firing->fault)
		return;
	union expsh_value values[PROBE_FIELDS] = {
		[PROBE_AGGREGATION].s = aggregation->name,
		[PROBE_KIND].s = firing->kinds[action->target],
		[PROBE_KEY].s = keys,
		[PROBE_BUCKET].i = buckets_find(&aggregation->kind.buckets, value),
		[PROBE_COUNT].i = 1,
		[PROBE_SUM].i = value,
		[PROBE_MIN].i = value,
		[PROBE_MAX].i = value,
	};
	emit(firing, values);
}

// After a fault, the variable is empty or 0.
static void assign(struct firing *firing, const struct action *action)
{
	struct locals *locals = firing->locals;
	size_t index = action->target - VARIABLE_LOCALS;
	union expr_value value = evaluate(firing, action->value);
	// The old text is freed last, since it may be the new value too.
	cleanup_free char *old_text = take_ptr(locals->texts[index]);
	locals->numbers[index] = 0;
	if (firing->fault)
		return;
	if (expr_type(action->value) == EXPR_TEXT)
		locals->texts[index] = xstrdup(value.text);
	else
		locals->numbers[index] = value.integer;
}

static void run_clause(struct firing *firing, const struct clause *clause)
{
	if (clause->predicate && !evaluate(firing, clause->predicate).integer)
		return;
	for (size_t i = 0; i < clause->action_count && !firing->fault; i++) {
		const struct action *action = &clause->actions[i];
		if (action->kind == ACTION_ASSIGN)
			assign(firing, action);
		else
			aggregate(firing, action);
	}
}

static void take_totals(struct firing *firing, const struct action *action)
{
	const struct expsh_event *event = firing->event;
	const struct aggregation *aggregation = &firing->program->aggregations[action->target];
	char keys[KEYS_SIZE];
	write_keys(firing, action, aggregation->kind.types, event->keys, keys);
	if (firing->fault) {
		firing->run->agent->note_loss(firing->run, firing->fault, event->count);
		return;
	}
	union expsh_value values[PROBE_FIELDS] = {
		[PROBE_AGGREGATION].s = aggregation->name,
		[PROBE_KIND].s = firing->kinds[action->target],
		[PROBE_KEY].s = keys,
		[PROBE_BUCKET].i = event->bucket,
		[PROBE_COUNT].i = event->count,
		[PROBE_SUM].i = event->sum,
		[PROBE_MIN].i = event->min,
		[PROBE_MAX].i = event->max,
	};
	emit(firing, values);
}

// A hit counts even if it has filled no aggregation.
static void emit_rest(struct firing *firing)
{
	if (firing->hits || firing->cost)
		emit(firing, (union expsh_value[PROBE_FIELDS]){ 0 });
}

void firing_take_result(struct firing *firing, const struct action *action)
{
	if (action)
		take_totals(firing, action);
	emit_rest(firing);
}

void firing_run(struct firing *firing, const struct clause_list *clauses)
{
	array_each(clause, clauses->items, clauses->count) {
		firing->fault = NULL;
		run_clause(firing, *clause);
		if (firing->fault)
			firing->run->agent->note_loss(firing->run, firing->fault, 1);
	}
	emit_rest(firing);
}

void locals_clear(struct locals *locals)
{
	array_each(text, locals->texts, LENGTH(locals->texts))
		free(*text);
}
