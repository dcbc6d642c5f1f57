// The names that the steps of a collector's hooks can use.
#include "hostd/sources/hooks/step_variables.h"

#include <ctype.h>

#include "hostd/kernel/ranks.h"

static void declare(struct step_variables *variables, const char *name, struct binding binding)
{
	variables->names[variables->count].name = xstrdup(name);
	variables->bindings[variables->count++] = binding;
}

static void declare_function(struct step_variables *variables, const char *name,
			     struct binding binding)
{
	variables->names[variables->count].is_function = true;
	declare(variables, name, binding);
}

size_t step_variables_find(const struct step_variables *variables, const char *name)
{
	size_t index = 0;
	while (index < variables->count && strcmp(variables->names[index].name, name) != 0)
		index++;
	return index;
}

struct error *step_variables_find_own(const struct step_variables *variables, const char *name,
				      unsigned *ret)
{
	size_t index = step_variables_find(variables, name);
	if (index == variables->count ||
	    variables->bindings[index].place.index < VALUE_FIRST_VARIABLE)
		return error_new("'%s' is no variable like self->NAME", name);
	*ret = variables->bindings[index].place.index;
	return NULL;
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
		    step_variables_find(variables, name) < variables->count)
			continue;
		if (variables->count == MOST_STEP_VARIABLES)
			return error_new("its hooks have too many variables");
		uint8_t index;
		TRY(shared_add_variable(user, &index));
		declare(variables, name, (struct binding){ .place = compiler_value(index) });
	}
	return NULL;
}

// These names need a thread that runs the program itself.
static struct error *declare_for_calls(struct step_variables *variables, struct shared *shared)
{
	static const char *const later[] = { "arg6", "arg7", "arg8", "arg9", "arg10", "arg11" };
	for (uint32_t i = 0; i < LENGTH(later); i++)
		declare(variables, later[i], (struct binding){ .opcode = OP_ARGUMENT, .extra = i });
	declare(variables, "function", (struct binding){ .opcode = OP_FUNCTION });
	declare(variables, "nested", (struct binding){ .place = compiler_value(VALUE_IS_NESTED) });
	declare(variables, "chosen", (struct binding){ .opcode = OP_IS_CHOSEN });
	declare_function(variables, "int_at", (struct binding){ .opcode = OP_LOAD_INT });
	declare_function(variables, "long_at",
			 (struct binding){ .opcode = OP_LOAD, .extra = sizeof(int64_t) });
	struct binding counter = { .opcode = OP_COUNT };
	TRY(shared_store(shared, &(int64_t){ 0 }, sizeof(int64_t), &counter.extra));
	declare_function(variables, "counter", counter);
	return NULL;
}

struct error *step_variables_declare(const struct segment_user *user, const Wire__Wants *wants,
				     struct step_variables *ret)
{
	static const char *const inputs[] = { "arg0", "arg1",	"arg2",	   "arg3",     "arg4",
					      "arg5", "retval", "ucaller", "duration", "tid" };
	_Static_assert(LENGTH(inputs) == VALUE_TID + 1, "the names are in the order of the values");
	pid_t pid = user->shared->pid;
	for (size_t i = 0; i < LENGTH(inputs); i++)
		declare(ret, inputs[i], (struct binding){ .place = compiler_value(i) });
	declare(ret, "timestamp", (struct binding){ .opcode = OP_TIME });
	declare(ret, "thread", (struct binding){ .opcode = OP_THREAD_NUMBER });
	declare(ret, "pid", (struct binding){ .place = compiler_constant(pid) });
	declare(ret, "rank",
		(struct binding){ .place = compiler_constant(ranks_look_up(pid).rank) });
	if (wants->hooks_calls)
		TRY(declare_for_calls(ret, user->shared));
	array_each(hook, wants->hooks, wants->n_hooks) {
		array_each(step, (*hook)->steps, (*hook)->n_steps) {
			TRY(declare_own(ret, user, (*step)->value));
			TRY(declare_own(ret, user, (*step)->variable));
			array_each(key, (*step)->keys, (*step)->n_keys)
				TRY(declare_own(ret, user, *key));
		}
	}
	memcpy(ret->in_formulas, ret->names, ret->count * sizeof(*ret->names));
	formula_declare(ret->in_formulas + ret->count);
	compiler_bind_formula(ret->bindings + ret->count);
	return NULL;
}

struct error *step_variables_add_function(struct step_variables *variables, struct shared *shared,
					  const char *symbol, uint32_t *ret)
{
	array_each(function, variables->functions, variables->function_count) {
		if (!strcmp(function->symbol, symbol)) {
			*ret = function->address_at;
			return NULL;
		}
	}
	TRY(shared_store(shared, &(uint64_t){ 0 }, sizeof(uint64_t), ret));
	array_push(variables->functions, variables->function_count, { xstrdup(symbol), *ret });
	return NULL;
}

void step_variables_clear(struct step_variables *variables)
{
	array_each(variable, variables->names, variables->count)
		free((char *)variable->name);
	array_each(function, variables->functions, variables->function_count)
		free(function->symbol);
	free(variables->functions);
	*variables = (struct step_variables){ 0 };
}
