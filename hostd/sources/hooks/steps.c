// Compiles the steps that a collector has declared for its hooks.
#include "hostd/sources/hooks/steps.h"

#include <ctype.h>
#include <expsh/collector.h>

#include "base/probe/buckets.h"
#include "hostd/kernel/ranks.h"

static void declare(struct step_variables *variables, const char *name, struct binding binding)
{
	variables->names[variables->count].name = xstrdup(name);
	variables->bindings[variables->count++] = binding;
}

// Returns the count if there is no such variable.
static size_t find_variable(const struct step_variables *variables, const char *name)
{
	size_t index = 0;
	while (index < variables->count && strcmp(variables->names[index].name, name) != 0)
		index++;
	return index;
}

// Gives each self->NAME and this->NAME in the text one of the threads' variables.
static struct error *declare_own(struct step_variables *variables, const struct segment_user *user,
				 const char *text)
{
	for (const char *arrow = strstr(text, "->"); arrow; arrow = strstr(arrow + 1, "->")) {
		if ((size_t)(arrow - text) < strlen("self"))
			continue;
		const char *start = arrow - strlen("self");
		const char *end = arrow + strlen("->");
		while (isalnum((unsigned char)*end) || *end == '_')
			end++;
		cleanup_free char *name = xstrndup(start, end - start);
		if ((!starts_with(name, "self") && !starts_with(name, "this")) ||
		    find_variable(variables, name) < variables->count)
			continue;
		if (variables->count == MOST_STEP_VARIABLES)
			return error_new("its hooks have too many variables");
		uint8_t index;
		TRY(shared_add_variable(user, &index));
		declare(variables, name, (struct binding){ .place = compiler_value(index) });
	}
	return NULL;
}

struct error *steps_declare_variables(const struct segment_user *user, const Wire__Wants *wants,
				      struct step_variables *ret)
{
	static const char *const inputs[] = { "arg0", "arg1",	"arg2",	   "arg3",     "arg4",
					      "arg5", "retval", "ucaller", "duration", "tid" };
	_Static_assert(LENGTH(inputs) == VALUE_CONSTANT,
		       "the names are in the order of the values");
	pid_t pid = user->shared->pid;
	for (size_t i = 0; i < LENGTH(inputs); i++)
		declare(ret, inputs[i], (struct binding){ .place = compiler_value(i) });
	declare(ret, "timestamp", (struct binding){ .opcode = OP_TIME });
	declare(ret, "thread", (struct binding){ .opcode = OP_THREAD_NUMBER });
	declare(ret, "pid", (struct binding){ .place = compiler_constant(pid) });
	declare(ret, "rank",
		(struct binding){ .place = compiler_constant(ranks_look_up(pid).rank) });
	array_each(hook, wants->hooks, wants->n_hooks) {
		array_each(step, (*hook)->steps, (*hook)->n_steps) {
			TRY(declare_own(ret, user, (*step)->value));
			TRY(declare_own(ret, user, (*step)->variable));
			array_each(key, (*step)->keys, (*step)->n_keys)
				TRY(declare_own(ret, user, *key));
		}
	}
	return NULL;
}

void step_variables_clear(struct step_variables *variables)
{
	array_each(variable, variables->names, variables->count)
		free((char *)variable->name);
	*variables = (struct step_variables){ 0 };
}

// One clause of a program, while it is compiled.
struct clause_compiler {
	struct compiler *compiler;
	struct segment_user *user;
	struct step_variables *variables;
	size_t *exits; // the jumps to its end
	size_t exit_count;
};

// An empty text stands for 0. With `is_kept`, the value is put in the temporary.
static struct error *compile_text(struct clause_compiler *clause, const char *text, unsigned free,
				  bool is_kept, struct place_of_value *ret)
{
	struct step_variables *variables = clause->variables;
	cleanup_expr struct expr *expr = NULL;
	TRY(error_wrap(expr_parse(*text ? text : "0", variables->names, &expr), "'%s'", text));
	variables->uses_thread |= expr_uses(expr, find_variable(variables, "thread"));
	if (is_kept)
		compiler_expression_into(clause->compiler, expr, free);
	*ret = is_kept ? compiler_value(free) : compiler_expression(clause->compiler, expr, free);
	return NULL;
}

static void add_exit(struct clause_compiler *clause, size_t jump)
{
	array_push(clause->exits, clause->exit_count, jump);
}

// Gives the step's variable, or a temporary if it names none.
static struct error *find_target(const struct clause_compiler *clause, const Wire__Step *step,
				 unsigned *ret)
{
	const struct step_variables *variables = clause->variables;
	*ret = VALUE_FIRST_TEMPORARY;
	if (!*step->variable && step->verb != EXPSH_SET)
		return NULL;
	size_t index = find_variable(variables, step->variable);
	if (index == variables->count ||
	    variables->bindings[index].place.index < VALUE_FIRST_VARIABLE)
		return error_new("'%s' is no variable like self->NAME", step->variable);
	*ret = variables->bindings[index].place.index;
	return NULL;
}

// After a division by zero, the variable is 0.
static void compile_assignment(struct compiler *compiler, size_t earlier_faults, unsigned target,
			       struct place_of_value value)
{
	compiler_emit(compiler, OP_MOVE, target, value, no_operand, 0);
	if (compiler->fault_count == earlier_faults)
		return;
	size_t to_next = compiler_emit(compiler, OP_JUMP, 0, no_operand, no_operand, 0);
	while (compiler->fault_count > earlier_faults)
		compiler_land(compiler, compiler->faults[--compiler->fault_count]);
	compiler_emit(compiler, OP_MOVE, target, compiler_constant(0), no_operand, 0);
	size_t to_loss = compiler_emit(compiler, OP_JUMP, 0, no_operand, no_operand, 0);
	array_push(compiler->faults, compiler->fault_count, to_loss);
	compiler_land(compiler, to_next);
}

static struct error *store_buckets(const struct clause_compiler *clause, const Wire__Step *step,
				   uint32_t *ret)
{
	static const enum aggregator aggregators[] = { [EXPSH_POWERS_OF_TWO] = QUANTIZE,
						       [EXPSH_LINEAR] = LQUANTIZE,
						       [EXPSH_LOG_LINEAR] = LLQUANTIZE };
	if (step->scale >= LENGTH(aggregators))
		return error_new("it has an unknown scale");
	struct buckets buckets = { .aggregator = aggregators[step->scale] };
	for (size_t i = 0; i < MIN(step->n_settings, LENGTH(buckets.settings)); i++)
		buckets.settings[i] = step->settings[i];
	TRY(buckets_check(&buckets));
	return shared_store(clause->user->shared, &buckets, sizeof(buckets), ret);
}

// The keys go in consecutive temporaries, with the value's bucket as the last.
static struct error *compile_result(struct clause_compiler *clause, const Wire__Step *step,
				    size_t index)
{
	if (step->n_keys > EXPSH_STEP_KEYS)
		return error_new("it has more than %d keys", EXPSH_STEP_KEYS);
	unsigned first = VALUE_FIRST_TEMPORARY + 1;
	struct place_of_value value, key;
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &value));
	for (size_t i = 0; i < step->n_keys; i++)
		TRY(compile_text(clause, step->keys[i], first + i, true, &key));
	unsigned count = step->n_keys;
	if (step->scale != EXPSH_NO_BUCKETS) {
		uint32_t buckets = 0;
		TRY(store_buckets(clause, step, &buckets));
		compiler_emit(clause->compiler, OP_BUCKET, first + count++, value, no_operand,
			      buckets);
	}
	compiler_emit(clause->compiler, step->verb == EXPSH_ADD_UP ? OP_ADD_UP : OP_REPORT, count,
		      compiler_value(first), value, index);
	return NULL;
}

static struct error *compile_sample(struct clause_compiler *clause, const Wire__Step *step,
				    unsigned target)
{
	if (!step->n_settings || step->settings[0] < 1 || step->settings[0] > INT32_MAX)
		return error_new("its interval is not from 1 to %d", INT32_MAX);
	struct place_of_value weight;
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, true, &weight));
	struct place_of_value countdown = { .constant = step->settings[0] };
	TRY(shared_add_variable(clause->user, &countdown.index));
	add_exit(clause, compiler_emit(clause->compiler, OP_SAMPLE, target, weight, countdown, 0));
	return NULL;
}

static struct error *compile_table_step(struct clause_compiler *clause, const Wire__Step *step,
					unsigned target)
{
	if (step->n_keys != 1)
		return error_new("it needs an address as its one key");
	clause->user->uses_addresses = true;
	struct place_of_value address, value;
	TRY(compile_text(clause, step->keys[0], VALUE_FIRST_TEMPORARY, true, &address));
	if (step->verb == EXPSH_RECALL) {
		add_exit(clause, compiler_emit(clause->compiler, OP_RECALL, target, address,
					       no_operand, 0));
		return NULL;
	}
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY + 1, false, &value));
	compiler_emit(clause->compiler, OP_REMEMBER, 0, address, value, 0);
	return NULL;
}

static struct error *compile_step(struct clause_compiler *clause, const Wire__Step *step,
				  size_t index)
{
	struct compiler *compiler = clause->compiler;
	size_t earlier_faults = compiler->fault_count;
	struct place_of_value value;
	unsigned target;
	TRY(find_target(clause, step, &target));
	switch (step->verb) {
	case EXPSH_AT_ENTRY:
	case EXPSH_AT_RETURN:
		if (!*step->value)
			return NULL;
		TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &value));
		add_exit(clause, compiler_emit(compiler, OP_JUMP_UNLESS, 0, value, no_operand, 0));
		return NULL;
	case EXPSH_SET:
		TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &value));
		compile_assignment(compiler, earlier_faults, target, value);
		return NULL;
	case EXPSH_ADD_UP:
	case EXPSH_REPORT:
		return compile_result(clause, step, index);
	case EXPSH_SAMPLE:
		return compile_sample(clause, step, target);
	case EXPSH_REMEMBER:
	case EXPSH_RECALL:
		return compile_table_step(clause, step, target);
	default:
		return error_new("its verb is unknown");
	}
}

static void end_clause(struct clause_compiler *clause)
{
	struct compiler *compiler = clause->compiler;
	if (compiler->fault_count) {
		add_exit(clause, compiler_emit(compiler, OP_JUMP, 0, no_operand, no_operand, 0));
		compiler_land_faults(compiler);
		compiler_emit(compiler, OP_LOSS, 0, no_operand, no_operand, LOSS_DIVISION);
	}
	array_each(exit, clause->exits, clause->exit_count)
		compiler_land(compiler, *exit);
	free(take_ptr(clause->exits));
	clause->exit_count = 0;
}

struct error *steps_compile(struct compiler *compiler, struct segment_user *user,
			    struct step_variables *variables, const Wire__Hook *hook,
			    bool at_return)
{
	compiler->bindings = variables->bindings;
	if (!hook->n_steps) {
		compiler_emit(compiler, OP_REPORT, 0, no_operand, no_operand, 0);
		return NULL;
	}
	struct clause_compiler clause = { .compiler = compiler,
					  .user = user,
					  .variables = variables };
	struct error *err = NULL;
	for (size_t i = 0; i < hook->n_steps && !err; i++) {
		if (steps_is_at_return(hook, i) != at_return)
			continue;
		const Wire__Step *step = hook->steps[i];
		if (step->verb == EXPSH_AT_ENTRY || step->verb == EXPSH_AT_RETURN)
			end_clause(&clause);
		err = error_wrap(compile_step(&clause, step, i), "step %zu of its program", i);
	}
	end_clause(&clause);
	return err;
}

bool steps_is_at_return(const Wire__Hook *hook, size_t index)
{
	while (index > 0 && hook->steps[index]->verb != EXPSH_AT_ENTRY &&
	       hook->steps[index]->verb != EXPSH_AT_RETURN)
		index--;
	return hook->steps[index]->verb == EXPSH_AT_RETURN;
}
