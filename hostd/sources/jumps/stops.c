// The actions that have the tracer stop a thread: breakpoints, and the guards of the hooks
// themselves.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <utlist.h>

#include "hostd/kernel/ranks.h"
#include "hostd/sources/jumps/compiler.h"
#include "hostd/sources/jumps/state.h"
#include "protocol/condition.h"

// Stops if the condition holds, or divides by zero. The tracer tests it again, and says which.
static struct error *compile_stop(const struct segment_user *user, struct compiler *compiler,
				  const struct expr *condition, unsigned reason, uint32_t *ret)
{
	size_t skip = 0;
	if (condition) {
		struct place_of_value holds =
			compiler_expression(compiler, condition, VALUE_FIRST_TEMPORARY + 1);
		skip = compiler_emit(compiler, OP_JUMP_UNLESS, 0, holds, no_operand, 0);
	}
	compiler_land_faults(compiler);
	compiler_emit(compiler, OP_STOP, 0, no_operand, no_operand, reason);
	if (condition)
		compiler_land(compiler, skip);
	struct action action = { .kind = ACTION_RUN };
	TRY(compiler_finish(compiler, user->shared, &action.program));
	TRY(shared_store(user->shared, &(struct hook_settings){ 0 }, sizeof(struct hook_settings),
			 &action.settings));
	return shared_store_action(user, action, ret);
}

static void bind_arguments(struct binding *bindings)
{
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		bindings[CONDITION_ARG0 + i].place = compiler_value(VALUE_ARG0 + i);
}

// The condition may be NULL.
static struct error *compile_guard(struct process_jumps *jumps, const char *condition,
				   unsigned reason, uint32_t *ret)
{
	struct binding bindings[CONDITION_VARIABLES] = { 0 };
	bind_arguments(bindings);
	cleanup_compiler struct compiler compiler = { .bindings = bindings };
	cleanup_expr struct expr *expr = NULL;
	if (condition)
		TRY(condition_parse(condition, &expr));
	return compile_stop(&jumps->own, &compiler, expr, reason, ret);
}

// libseccomp also calls seccomp with no filter, to see what the kernel offers.
struct error *stops_compile(struct process_jumps *jumps)
{
	struct stop_actions *stops = &jumps->stops;
	TRY(shared_add_user(jumps->shared, &jumps->own));
	shared_choose_most(&jumps->own, true);
	cleanup_free char *by_prctl =
		xasprintf("(int)arg0 == %d || (int)arg0 == %d && (int)arg1 != %d", PR_SET_SECCOMP,
			  PR_SET_TSC, PR_TSC_ENABLE);
	cleanup_free char *by_number = xasprintf("arg0 == %d && (int)arg1 <= %d || arg0 == %d && "
						 "((int)arg1 == %d || (int)arg1 == %d)",
						 SYS_seccomp, SECCOMP_SET_MODE_FILTER, SYS_prctl,
						 PR_SET_SECCOMP, PR_SET_TSC);
	TRY(compile_guard(jumps, NULL, WAIT_AT_BREAKPOINT, &stops->always));
	TRY(compile_guard(jumps, NULL, WAIT_AT_LIBRARIES, &stops->libraries));
	TRY(compile_guard(jumps, NULL, WAIT_AT_EXEC, &stops->exec));
	TRY(compile_guard(jumps, by_prctl, WAIT_AT_SANDBOX, &stops->prctl));
	return compile_guard(jumps, by_number, WAIT_AT_SANDBOX, &stops->system_call);
}

// Returns whether the C library has the function. In a static program it is the program's own.
static bool add_guard(struct process *process, struct source_plan *plan, const char *function,
		      uint32_t action)
{
	struct sites sites = { 0 };
	locate_in_libc(&process->space, function, &sites);
	array_each(site, sites.items, sites.count) {
		Wire__Site *point = NULL;
		error_free(points_at(&process->facilities->layouts, &process->space,
				     (*site)->address, &point));
		if (point)
			jumps_add_point(plan, point, action);
		message_free(*site);
	}
	free(sites.items);
	return sites.count > 0;
}

bool stops_add_guards(struct process *process, struct source_plan *plan)
{
	const struct stop_actions *stops = &process->jumps->stops;
	add_guard(process, plan, "prctl", stops->prctl);
	add_guard(process, plan, "syscall", stops->system_call);
	add_guard(process, plan, "fexecve", stops->exec);
	add_guard(process, plan, "execveat", stops->exec);
	return add_guard(process, plan, "execve", stops->exec);
}

// The process knows neither a thread's name nor its CPU. It must count only selected threads' hits.
static bool can_be_tested_inside(const Wire__Breakpoint *breakpoint, const struct expr *condition)
{
	struct ruleset rules = { 0 };
	error_free(ruleset_decode(breakpoint->rules, breakpoint->n_rules, &rules));
	bool has_names = ruleset_has_names(&rules);
	ruleset_clear(&rules);
	return !expr_uses(condition, CONDITION_PCPU) &&
	       !(has_names && expr_uses(condition, CONDITION_HITS));
}

static struct error *compile_formula(const struct process *process,
				     const Wire__Breakpoint *breakpoint, const char *formula,
				     struct compiled_condition *compiled, uint32_t *ret)
{
	cleanup_expr struct expr *condition = NULL;
	if (*formula)
		TRY(condition_parse(formula, &condition));
	if (condition && !can_be_tested_inside(breakpoint, condition))
		expr_free(take_ptr(condition));

	struct binding bindings[CONDITION_VARIABLES + FORMULA_VARIABLES] = {
		[CONDITION_HITS].place = compiler_value(VALUE_FIRST_TEMPORARY),
		[CONDITION_THREAD].opcode = OP_THREAD_NUMBER,
		[CONDITION_TID].place = compiler_value(VALUE_TID),
		[CONDITION_PID].place = compiler_constant(process->pid),
		[CONDITION_RANK].place = compiler_constant(ranks_look_up(process->pid).rank),
	};
	bind_arguments(bindings);
	compiler_bind_formula(bindings + CONDITION_VARIABLES);
	cleanup_compiler struct compiler compiler = { .bindings = bindings };
	if (condition && expr_uses(condition, CONDITION_HITS)) {
		if (!compiled->counter)
			TRY(shared_store(process->jumps->shared, &(int64_t){ 0 }, sizeof(int64_t),
					 &compiled->counter));
		compiler_emit(&compiler, OP_COUNT_ARRIVAL, VALUE_FIRST_TEMPORARY, no_operand,
			      no_operand, compiled->counter);
	}
	return compile_stop(&compiled->user, &compiler, condition, WAIT_AT_BREAKPOINT, ret);
}

// A formula that cannot be compiled has no action, and is left to the tracer, which then also
// counts the arrivals.
static uint32_t get_action(const struct process *process, const Wire__Breakpoint *breakpoint,
			   const char *formula, struct compiled_condition *compiled)
{
	array_each(known, compiled->actions, compiled->action_count)
		if (!strcmp(known->formula, formula))
			return known->action;
	uint32_t action = 0;
	cleanup_error struct error *err =
		compile_formula(process, breakpoint, formula, compiled, &action);
	if (err)
		compiled->counter = 0;
	array_push(compiled->actions, compiled->action_count,
		   { xstrdup(formula), err ? 0 : action });
	return err ? 0 : action;
}

static struct compiled_condition *get_condition(const struct process *process,
						const Wire__Breakpoint *breakpoint)
{
	struct compiled_condition *compiled;
	LL_SEARCH_SCALAR(process->jumps->conditions, compiled, breakpoint, breakpoint->id);
	if (compiled)
		return compiled;
	compiled = NEW(struct compiled_condition, .breakpoint = breakpoint->id);
	LL_PREPEND(process->jumps->conditions, compiled);
	cleanup_error struct error *err = shared_add_user(process->jumps->shared, &compiled->user);
	compiled->has_user = !err;
	if (compiled->has_user)
		shared_choose_most(&compiled->user, true);
	return compiled;
}

static void drop_unplanned(struct process_jumps *jumps)
{
	struct compiled_condition *compiled, *next;
	LL_FOREACH_SAFE(jumps->conditions, compiled, next) {
		if (compiled->is_planned) {
			compiled->is_planned = false;
			continue;
		}
		shared_remove_user(&compiled->user);
		LL_DELETE(jumps->conditions, compiled);
		array_each(action, compiled->actions, compiled->action_count)
			free(action->formula);
		free(compiled->actions);
		free(compiled);
	}
}

void stops_plan_breakpoints(struct process *process, Wire__Plan *plan)
{
	array_each(each, plan->breakpoints, plan->n_breakpoints) {
		Wire__Breakpoint *breakpoint = *each;
		array_each(site, breakpoint->sites, breakpoint->n_sites)
			jumps_offer_detour(process, *site);
		if (breakpoint->hook || !*breakpoint->location)
			continue;
		struct compiled_condition *compiled = get_condition(process, breakpoint);
		compiled->is_planned = true;
		breakpoint->has_actions = compiled->has_user;
		for (size_t i = 0; compiled->has_user && i < breakpoint->n_sites; i++) {
			Wire__Site *site = breakpoint->sites[i];
			site->action =
				get_action(process, breakpoint, site->formula ?: "", compiled);
		}
		breakpoint->user = compiled->user.index;
		breakpoint->counter = compiled->counter;
		breakpoint->prefers_jump = *breakpoint->condition != '\0';
	}
	drop_unplanned(process->jumps);
}

void stops_clear(struct process_jumps *jumps)
{
	drop_unplanned(jumps);
	shared_remove_user(&jumps->own);
}
