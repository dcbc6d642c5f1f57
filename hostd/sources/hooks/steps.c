// Compiles the steps that a collector has declared for its hooks.
#include "hostd/sources/hooks/steps.h"

#include <expsh/collector.h>

#include "base/probe/buckets.h"
#include "hostd/inspect/formula.h"

// One clause of a program, while it is compiled.
struct clause_compiler {
	struct compiler *compiler;
	struct segment_user *user;
	struct step_variables *variables;
	size_t *exits; // the jumps to its end
	size_t exit_count;
	const Wire__Hook *hook;
	struct step_place *place;

	// From its EXPSH_REPEAT on, `exits` end only a round.
	struct repetition {
		bool is_open;
		unsigned counter;
		size_t first; // the operation that begins a round
		size_t *exits;
		size_t exit_count;
	} repetition;
};

// An empty text stands for 0.
static struct error *parse_text(struct clause_compiler *clause, const char *text, bool is_condition,
				struct expr **ret)
{
	struct step_variables *variables = clause->variables;
	if (!*text)
		text = "0";
	cleanup_expr struct expr *typed = NULL;
	TRY(error_wrap(
		expr_parse_with_names(text, variables->names, EXPR_PERCENT_IS_MEMBER, &typed),
		"'%s'", text));
	variables->uses_thread |= expr_uses(typed, step_variables_find(variables, "thread"));
	if (!expr_needs_program(typed))
		return error_wrap(expr_parse(text, variables->names, ret), "'%s'", text);

	clause->place->has_names = true;
	if (!clause->place->inspector)
		return expr_parse("0", variables->names, ret);
	cleanup_free char *formula = NULL;
	TRY(formula_translate(clause->place->inspector, text, variables->names, is_condition,
			      &formula));
	return error_wrap(expr_parse(formula, variables->in_formulas, ret), "'%s' is too involved",
			  text);
}

static struct error *compile_condition(struct clause_compiler *clause, const char *text,
				       struct place_of_value *ret)
{
	cleanup_expr struct expr *expr = NULL;
	TRY(parse_text(clause, text, true, &expr));
	*ret = compiler_expression(clause->compiler, expr, VALUE_FIRST_TEMPORARY);
	return NULL;
}

// With `is_kept`, the value is put in the temporary.
static struct error *compile_text(struct clause_compiler *clause, const char *text, unsigned free,
				  bool is_kept, struct place_of_value *ret)
{
	cleanup_expr struct expr *expr = NULL;
	TRY(parse_text(clause, text, false, &expr));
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
	*ret = VALUE_FIRST_TEMPORARY;
	if (!*step->variable && step->verb != EXPSH_SET && step->verb != EXPSH_REPEAT)
		return NULL;
	if (step->verb == EXPSH_SET && !strcmp(step->variable, "ucaller")) {
		*ret = VALUE_CALLER;
		return NULL;
	}
	return step_variables_find_own(clause->variables, step->variable, ret);
}

// After a division by zero, the variable is 0.
static void compile_assignment(struct compiler *compiler, size_t earlier_faults, unsigned target,
			       struct place_of_value value)
{
	compiler_move(compiler, target, value);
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

// Keys that are consecutive variables need no copying. Gives the index of the first, if they are.
static bool find_keys_in_place(const struct clause_compiler *clause, const Wire__Step *step,
			       unsigned *ret)
{
	unsigned first = 0;
	for (unsigned i = 0; i < step->n_keys; i++) {
		unsigned index = 0;
		error_free(step_variables_find_own(clause->variables, step->keys[i], &index));
		if (i == 0)
			first = index;
		if (!index || index != first + i)
			return false;
	}
	if (!first || step->scale != EXPSH_NO_BUCKETS)
		return false;
	*ret = first;
	return true;
}

// The keys go in consecutive temporaries, with the value's bucket as the last.
static struct error *compile_result(struct clause_compiler *clause, const Wire__Step *step,
				    size_t index, unsigned second_value)
{
	if (step->n_keys > EXPSH_STEP_KEYS)
		return error_new("it has more than %d keys", EXPSH_STEP_KEYS);
	unsigned first = VALUE_FIRST_TEMPORARY + 1;
	struct place_of_value value, key;
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &value));
	bool are_in_place = find_keys_in_place(clause, step, &first);
	for (size_t i = 0; !are_in_place && i < step->n_keys; i++)
		TRY(compile_text(clause, step->keys[i], first + i, true, &key));
	unsigned count = step->n_keys;
	if (step->scale != EXPSH_NO_BUCKETS) {
		uint32_t buckets = 0;
		TRY(store_buckets(clause, step, &buckets));
		compiler_emit(clause->compiler, OP_BUCKET, first + count++, value, no_operand,
			      buckets);
	}
	if (step->verb == EXPSH_ADD_UP && *step->variable)
		index |= second_value << STEP_BITS;
	compiler_emit(clause->compiler, step->verb == EXPSH_ADD_UP ? OP_ADD_UP : OP_REPORT, count,
		      compiler_value(first), value, index);
	return NULL;
}

// For an operation whose constant is not this operand's.
static struct error *compile_in_values(struct clause_compiler *clause, const char *text,
				       struct place_of_value *ret)
{
	TRY(compile_text(clause, text, VALUE_FIRST_TEMPORARY, false, ret));
	if (ret->index == VALUE_CONSTANT)
		return compile_text(clause, text, VALUE_FIRST_TEMPORARY, true, ret);
	return NULL;
}

static struct error *compile_sample(struct clause_compiler *clause, const Wire__Step *step,
				    unsigned target)
{
	if (!step->n_settings || step->settings[0] < 1 || step->settings[0] > INT32_MAX)
		return error_new("its interval is not from 1 to %d", INT32_MAX);
	struct place_of_value weight;
	TRY(compile_in_values(clause, step->value, &weight));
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
	TRY(compile_in_values(clause, step->keys[0], &address));
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY + 1, false, &value));
	enum opcode opcode = OP_REMEMBER;
	if (step->verb != EXPSH_REMEMBER)
		opcode = step->verb == EXPSH_RECALL ? OP_RECALL : OP_LOOK_UP;
	add_exit(clause, compiler_emit(clause->compiler, opcode, target, address, value, 0));
	return NULL;
}

static struct error *compile_call(struct clause_compiler *clause, const Wire__Step *step,
				  unsigned target)
{
	const Wire__Calls *calls = clause->hook->calls;
	if (!calls || !(calls->flags & EXPSH_TRUSTED))
		return error_new("it calls a function, which takes hook_calls and EXPSH_TRUSTED");
	if (step->n_keys > ARCH_ARGUMENTS)
		return error_new("it has more than %d arguments", ARCH_ARGUMENTS);
	struct shared *shared = clause->user->shared;
	struct function_call call = { .count = step->n_keys };
	TRY(step_variables_add_function(clause->variables, shared, step->value, &call.address_at));
	unsigned first = VALUE_FIRST_TEMPORARY + 1;
	for (unsigned i = 0; i < step->n_keys; i++) {
		if (*step->keys[i] != '&') {
			struct place_of_value argument;
			TRY(compile_text(clause, step->keys[i], first + i, true, &argument));
			continue;
		}
		unsigned variable;
		TRY(step_variables_find_own(clause->variables, step->keys[i] + 1, &variable));
		compiler_emit(clause->compiler, OP_MOVE, first + i, compiler_constant(variable),
			      no_operand, 0);
		call.pointers |= 1U << i;
	}
	uint32_t stored;
	TRY(shared_store(shared, &call, sizeof(call), &stored));
	add_exit(clause, compiler_emit(clause->compiler, OP_CALL, target, compiler_value(first),
				       compiler_constant(stored), 0));
	return NULL;
}

// The limit is worked out anew for each round.
static struct error *begin_repetition(struct clause_compiler *clause, const Wire__Step *step,
				      unsigned counter)
{
	struct compiler *compiler = clause->compiler;
	if (clause->repetition.is_open)
		return error_new("its clause repeats already");
	compiler_emit(compiler, OP_MOVE, counter, compiler_constant(0), no_operand, 0);
	size_t first = compiler->count;
	struct place_of_value limit;
	TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &limit));
	compiler_emit(compiler, OP_LESS, VALUE_FIRST_TEMPORARY, compiler_value(counter), limit, 0);
	add_exit(clause, compiler_emit(compiler, OP_JUMP_UNLESS, 0,
				       compiler_value(VALUE_FIRST_TEMPORARY), no_operand, 0));
	clause->repetition = (struct repetition){ .is_open = true,
						  .counter = counter,
						  .first = first,
						  .exits = take_ptr(clause->exits),
						  .exit_count = clause->exit_count };
	clause->exit_count = 0;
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
	case EXPSH_IF:
		if (!*step->value && step->verb != EXPSH_IF)
			return NULL;
		TRY(compile_condition(clause, step->value, &value));
		add_exit(clause, compiler_jump_unless(compiler, value));
		return NULL;
	case EXPSH_SET:
		TRY(compile_text(clause, step->value, VALUE_FIRST_TEMPORARY, false, &value));
		compile_assignment(compiler, earlier_faults, target, value);
		return NULL;
	case EXPSH_ADD_UP:
	case EXPSH_REPORT:
		return compile_result(clause, step, index, target);
	case EXPSH_SAMPLE:
		return compile_sample(clause, step, target);
	case EXPSH_REMEMBER:
	case EXPSH_RECALL:
	case EXPSH_LOOK_UP:
		return compile_table_step(clause, step, target);
	case EXPSH_DONE:
		compiler_emit(compiler, OP_END, 0, no_operand, no_operand, 0);
		return NULL;
	case EXPSH_REPEAT:
		return begin_repetition(clause, step, target);
	case EXPSH_CALL:
		return compile_call(clause, step, target);
	case EXPSH_WHILE_OPEN: // the agent takes this one
		return NULL;
	default:
		return error_new("its verb is unknown");
	}
}

static void land_exits(struct clause_compiler *clause)
{
	array_each(exit, clause->exits, clause->exit_count)
		compiler_land(clause->compiler, *exit);
	free(take_ptr(clause->exits));
	clause->exit_count = 0;
}

static void end_repetition(struct clause_compiler *clause)
{
	struct compiler *compiler = clause->compiler;
	struct repetition *repetition = &clause->repetition;
	compiler_emit(compiler, OP_ADD, repetition->counter, compiler_value(repetition->counter),
		      compiler_constant(1), 0);
	compiler_emit(compiler, OP_REPEAT, 0, no_operand, no_operand,
		      compiler->count - repetition->first);
	clause->exits = repetition->exits;
	clause->exit_count = repetition->exit_count;
	*repetition = (struct repetition){ 0 };
	land_exits(clause);
}

static void end_clause(struct clause_compiler *clause)
{
	struct compiler *compiler = clause->compiler;
	if (compiler->fault_count) {
		add_exit(clause, compiler_emit(compiler, OP_JUMP, 0, no_operand, no_operand, 0));
		compiler_land_faults(compiler);
		compiler_emit(compiler, OP_LOSS, 0, no_operand, no_operand, LOSS_DIVISION);
	}
	land_exits(clause);
	if (clause->repetition.is_open)
		end_repetition(clause);
}

struct error *steps_compile(struct compiler *compiler, struct segment_user *user,
			    struct step_variables *variables, const Wire__Hook *hook,
			    struct step_place *place)
{
	compiler->bindings = variables->bindings;
	if (!hook->n_steps) {
		compiler_emit(compiler, OP_REPORT, 0, no_operand, no_operand, 0);
		return NULL;
	}
	struct clause_compiler clause = { .compiler = compiler,
					  .user = user,
					  .variables = variables,
					  .hook = hook,
					  .place = place };
	struct error *err = NULL;
	for (size_t i = 0; i < hook->n_steps && !err; i++) {
		if (steps_is_at_return(hook, i) != place->is_return)
			continue;
		const Wire__Step *step = hook->steps[i];
		if (step->verb == EXPSH_AT_ENTRY || step->verb == EXPSH_AT_RETURN)
			end_clause(&clause);
		err = compile_step(&clause, step, i);
		// A fault in the program's names is the user's, who has never seen the steps.
		if (!place->inspector)
			err = error_wrap(err, "step %zu of its program", i);
	}
	end_clause(&clause);
	// A filter skips the counting of hits too, which only the hooks of hook_calls do without.
	if (hook->calls)
		compiler_mark_filter(compiler);
	return err;
}

const Wire__Step *steps_find(const Wire__Hook *hook, enum expsh_verb verb)
{
	array_each(step, hook->steps, hook->n_steps)
		if ((*step)->verb == verb)
			return *step;
	return NULL;
}

bool steps_use_duration(const Wire__Hook *hook)
{
	array_each(step, hook->steps, hook->n_steps) {
		if ((*step)->verb == EXPSH_WHILE_OPEN || strstr((*step)->value, "duration"))
			return true;
		array_each(key, (*step)->keys, (*step)->n_keys)
			if (strstr(*key, "duration"))
				return true;
	}
	return false;
}

bool steps_is_at_return(const Wire__Hook *hook, size_t index)
{
	while (index > 0 && hook->steps[index]->verb != EXPSH_AT_ENTRY &&
	       hook->steps[index]->verb != EXPSH_AT_RETURN)
		index--;
	return hook->steps[index]->verb == EXPSH_AT_RETURN;
}
