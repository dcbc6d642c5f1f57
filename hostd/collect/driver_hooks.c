// The functions with which a collector's start function asks for hooks and for trace points.
#include "hostd/arch/calls.h"
#include "hostd/collect/driver_private.h"

enum {
	LAST_ARGUMENT = 5,
	ALL_FLAGS = EXPSH_WITH_RETURN | EXPSH_WITH_STACK,
	ALL_FLAGS_OF_CALLS = EXPSH_WITH_STACK | EXPSH_ALL_THREADS | EXPSH_TRUSTED | EXPSH_OPTIONAL,
	ALL_STRINGS = (1 << EXPSH_STRINGS) - 1,
};

// Returns NULL if the collector may not add a hook now, or not with these flags.
static Wire__Hook *add_hook(struct expsh_run *run, const char *function, int flags)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || wants->n_hooks == EXPSH_MAX_HOOKS || (flags & ~ALL_FLAGS))
		return NULL;
	Wire__Hook *hook = NEW_BODY(Hook, hook, .function = xstrdup(function),
				    .returns = (flags & EXPSH_WITH_RETURN) != 0,
				    .with_stack = (flags & EXPSH_WITH_STACK) != 0);
	array_push(wants->hooks, wants->n_hooks, hook);
	return hook;
}

static int hook_function(struct expsh_run *run, const char *function, int flags)
{
	if (!function || !*function)
		return -1;
	return add_hook(run, function, flags) ? 0 : -1;
}

static int hook_matching(struct expsh_run *run, const struct expsh_hook *wanted)
{
	if (!wanted || wanted->size < sizeof(*wanted) || (wanted->strings & ~ALL_STRINGS))
		return -1;
	bool is_on_markers = wanted->marker && *wanted->marker;
	if (is_on_markers && (wanted->flags & EXPSH_WITH_RETURN))
		return -1;
	const char *function = wanted->function ?: "";
	if (!*function && !is_on_markers)
		function = "*";
	Wire__Hook *hook = add_hook(run, function, wanted->flags);
	if (!hook)
		return -1;
	hook->is_probe = true;
	hook->library = xstrdup(wanted->library ?: "");
	hook->provider = xstrdup(wanted->provider ?: "");
	hook->marker = xstrdup(wanted->marker ?: "");
	hook->advice = xstrdup(wanted->advice ?: "");
	hook->strings = wanted->strings;
	return 0;
}

// Returns what messages call the hook: the first of its functions, or its system call.
static char *name_calls(const Wire__Calls *calls)
{
	if (!*calls->functions)
		return xstrdup(arch_call_name(calls->system_call));
	int length = (int)strcspn(calls->functions, " ");
	return xasprintf("%.*s%s", length, calls->functions,
			 calls->functions[length] ? ", ..." : "");
}

static int hook_calls(struct expsh_run *run, const struct expsh_calls *wanted)
{
	if (!wanted || wanted->size < sizeof(*wanted) || (wanted->flags & ~ALL_FLAGS_OF_CALLS) ||
	    wanted->level < 0 || wanted->level > EXPSH_LEVELS)
		return -1;
	long number = wanted->system_call ? arch_call_by_name(wanted->system_call) : -1;
	bool has_functions = wanted->functions && *wanted->functions;
	if (wanted->system_call ? number < 0 || !wanted->level : !has_functions)
		return -1;
	cleanup_message Wire__Calls *calls = NEW_BODY(
		Calls, calls, .functions = xstrdup(wanted->functions ?: ""),
		.except = xstrdup(wanted->except ?: ""), .beside = xstrdup(wanted->beside ?: ""),
		.not_in = xstrdup(wanted->not_in ?: ""), .absence = xstrdup(wanted->absence ?: ""),
		.system_call = (int32_t)number, .level = wanted->level, .flags = wanted->flags);
	cleanup_free char *name = name_calls(calls);
	Wire__Hook *hook = add_hook(run, name, wanted->flags & EXPSH_WITH_STACK);
	if (!hook)
		return -1;
	hook->calls = take_ptr(calls);
	hook->returns = wanted->level > 0;
	driver_of(run)->wants->hooks_calls = true;
	return 0;
}

static int skip_frames(struct expsh_run *run, const char *libraries, const char *functions)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || wants->skipped || !libraries || !functions)
		return -1;
	wants->skipped = NEW_BODY(StackFilter, stack_filter, .libraries = xstrdup(libraries),
				  .functions = xstrdup(functions));
	return 0;
}

static int copy_memory(struct expsh_run *run, int argument, size_t length)
{
	const Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !wants->n_hooks)
		return -1;
	if (argument < EXPSH_RESULT || argument > LAST_ARGUMENT || length > EXPSH_MAX_MEMORY)
		return -1;
	Wire__Hook *hook = wants->hooks[wants->n_hooks - 1];
	hook->copies = true;
	hook->argument = argument;
	hook->length = length;
	return 0;
}

static Wire__Step *copy_step(const struct expsh_step *step)
{
	Wire__Step *copy =
		NEW_BODY(Step, step, .verb = step->verb, .value = xstrdup(step->value ?: ""),
			 .variable = xstrdup(step->variable ?: ""), .scale = step->scale,
			 .settings = xmemdup(step->settings, sizeof(step->settings)),
			 .n_settings = LENGTH(step->settings));
	for (size_t i = 0; i < EXPSH_STEP_KEYS && step->keys[i]; i++)
		array_push(copy->keys, copy->n_keys, xstrdup(step->keys[i]));
	return copy;
}

// The agent checks the steps as it compiles them.
static int hook_program(struct expsh_run *run, const struct expsh_step *steps, size_t count)
{
	const Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !wants->n_hooks || !steps || count < 1 || count > EXPSH_MAX_STEPS)
		return -1;
	Wire__Hook *hook = wants->hooks[wants->n_hooks - 1];
	if (hook->n_steps)
		return -1;
	array_each(step, steps, count)
		if (step->verb == EXPSH_AT_RETURN && hook->calls && !hook->calls->level)
			return -1;
	array_each(step, steps, count) {
		array_push(hook->steps, hook->n_steps, copy_step(step));
		hook->returns |= step->verb == EXPSH_AT_RETURN && !(hook->marker && *hook->marker);
	}
	return 0;
}

static bool find_mode(int mode, Wire__TracePoints__Mode *ret)
{
	if (mode == EXPSH_STREAMING)
		*ret = WIRE__TRACE_POINTS__MODE__STREAMING;
	else if (mode == EXPSH_FIXED)
		*ret = WIRE__TRACE_POINTS__MODE__FIXED;
	else if (mode == EXPSH_CIRCULAR)
		*ret = WIRE__TRACE_POINTS__MODE__CIRCULAR;
	else
		return false;
	return true;
}

static int watch_trace_points(struct expsh_run *run, const struct expsh_trace_points *wanted)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || wants->trace_points || !wanted || wanted->size < sizeof(*wanted))
		return -1;
	Wire__TracePoints__Mode mode;
	if (!find_mode(wanted->mode, &mode))
		return -1;
	if (wanted->capacity < 1 || wanted->capacity > EXPSH_MAX_CAPACITY)
		return -1;
	Wire__TracePoints *points =
		NEW_BODY(TracePoints, trace_points, .capacity = wanted->capacity, .mode = mode,
			 .with_scheduler = wanted->with_scheduler != 0);
	array_each(name, wanted->classes, wanted->class_count)
		array_push(points->classes, points->n_classes, xstrdup(*name));
	wants->trace_points = points;
	return 0;
}

void driver_offer_hooks(struct expsh_agent *agent)
{
	agent->hook_function = hook_function;
	agent->hook_matching = hook_matching;
	agent->hook_program = hook_program;
	agent->hook_calls = hook_calls;
	agent->skip_frames = skip_frames;
	agent->copy_memory = copy_memory;
	agent->watch_trace_points = watch_trace_points;
}
