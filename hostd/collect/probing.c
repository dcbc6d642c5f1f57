// Runs a probe's program.
#include "hostd/collect/probing.h"

#include <string.h>
#include <sys/param.h>

#include "base/probe/program.h"
#include "hostd/collect/hooks.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"

// It switches itself off after this many seconds in a row over its limit of cost.
enum {
	PATIENCE = 5
};

struct locals {
	uint32_t serial;
	int64_t last_hit, cost; // in this second
	int64_t numbers[PROBE_MOST_LOCALS];
	char *texts[PROBE_MOST_LOCALS];
	UT_hash_handle hh;
};

// A clause that one of the hooks fires.
struct binding {
	size_t hook;
	bool on_return;
	const struct clause *clause;
};

struct probing {
	struct program *program;
	struct binding *bindings;
	size_t binding_count;
	int64_t (*labels)[2], none; // of each aggregation's name and kind
	struct locals *threads;
	int32_t rank;
	char execname[16];
	int64_t shortest_gap, second_began;
	unsigned strikes;
};

struct firing {
	struct run *run;
	const Wire__Event *event;
	struct locals *locals;
	int64_t hits, cost; // yet to be recorded
	const char *fault;
};

static Wire__Hook *find_hook(Wire__Wants *wants, const struct point *point, size_t *index)
{
	for (*index = 0; *index < wants->n_hooks; ++*index) {
		Wire__Hook *hook = wants->hooks[*index];
		if (!strcmp(hook->function, point->function) &&
		    !strcmp(hook->library, point->library) &&
		    !strcmp(hook->marker, point->marker) &&
		    (!*hook->marker || !strcmp(hook->provider, point->provider)))
			return hook;
	}
	return *array_push(
		wants->hooks, wants->n_hooks,
		NEW_BODY(Hook, hook, .is_probe = true, .function = xstrdup(point->function),
			 .library = xstrdup(point->library), .provider = xstrdup(point->provider),
			 .marker = xstrdup(point->marker)));
}

static void bind(struct run *run, const struct clause *clause, const struct point *point)
{
	struct probing *probing = run->state;
	struct binding binding = { 0, point->kind == POINT_RETURN, clause };
	Wire__Hook *hook = find_hook(run->wants, point, &binding.hook);
	hook->returns |= binding.on_return;
	hook->with_stack |=
		clause->needs_stack || (clause->needs_caller && point->kind == POINT_MARKER);
	hook->strings |= clause->strings |
			 (binding.on_return && clause->strings & 2 ? 1U << VARIABLE_RETVAL : 0);
	array_push(probing->bindings, probing->binding_count, binding);
}

static struct error *start(struct run *run)
{
	struct process *process = run->process;
	struct program *program;
	TRY(program_parse(run_param(run, "program"), &program));
	struct probing *probing = run->state =
		NEW(struct probing, .program = program,
		    .labels = xcalloc(program->aggregation_count, sizeof(*probing->labels)),
		    .none = labels_number(run, PROBE_AGGREGATION, ""),
		    .rank = ranks_look_up(process->pid).rank, .shortest_gap = NEVER,
		    .second_began = clock_now());
	task_name(process->pid, process->pid, probing->execname);
	for (size_t i = 0; i < program->aggregation_count; i++) {
		cleanup_free char *kind = aggregation_kind_format(&program->aggregations[i].kind);
		probing->labels[i][0] =
			labels_number(run, PROBE_AGGREGATION, program->aggregations[i].name);
		probing->labels[i][1] = labels_number(run, PROBE_KIND, kind);
	}
	array_each(clause, program->clauses, program->clause_count)
		array_each(point, clause->points, clause->point_count)
			if (point->kind != POINT_TICK &&
			    (!point->pid || (pid_t)point->pid == process->pid))
				bind(run, clause, point);
	return run->wants->n_hooks > HOOKS_A_COLLECTOR
		       ? error_new("it has more than the limit of %d different places",
				   HOOKS_A_COLLECTOR)
		       : NULL;
}

static const char *copied_string(struct firing *firing, int64_t address)
{
	const Wire__Event *event = firing->event;
	for (size_t i = 0; i < event->n_strings; i++) {
		const ProtobufCBinaryData *string = &event->strings[i];
		if (string->len &&
		    address == (i < event->n_args ? event->args[i] : event->result)) {
			string->data[string->len - 1] = '\0';
			return (const char *)string->data;
		}
	}
	firing->fault = "clauses were cut short, as copyinstr got an address that is no readable "
			"argument or result";
	return "";
}

static const char *text_of(struct firing *firing, size_t variable, int64_t argument)
{
	const Wire__Event *event = firing->event;
	const struct region *region;
	switch (variable) {
	case VARIABLE_EXECNAME:
		return ((const struct probing *)firing->run->state)->execname;
	case VARIABLE_PROBEMOD:
		return (region = space_find(&firing->run->process->space, event->address))
			       ? path_base(region->object->path)
			       : "";
	case VARIABLE_PROBEFUNC:
		return event->name;
	case VARIABLE_PROBENAME:
		return event->kind == WIRE__EVENT__KIND__RETURN ? "return"
		       : event->file && *event->file		? event->file
								: "entry";
	case VARIABLE_COPYINSTR:
		return copied_string(firing, argument);
	default:
		return firing->locals->texts[variable - VARIABLE_LOCALS] ?: "";
	}
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	struct firing *firing = context;
	const struct probing *probing = firing->run->state;
	const Wire__Event *event = firing->event;
	if (probing->program->variables[variable].type == EXPR_TEXT)
		return (union expr_value){ .text = text_of(firing, variable, argument) };
	if (variable >= VARIABLE_LOCALS)
		return (union expr_value){ firing->locals->numbers[variable - VARIABLE_LOCALS] };
	if (variable < VARIABLE_RETVAL) // at a return, DTrace has the result in arg1
		return (union expr_value){ event->kind != WIRE__EVENT__KIND__RETURN
						   ? event->args[variable]
					   : variable == 1 ? event->result
							   : 0 };
	const int64_t values[] = {
		event->result, event->stamp->time,    event->pid, event->tid, event->thread,
		probing->rank, (int64_t)event->caller
	};
	return (union expr_value){ values[variable - VARIABLE_RETVAL] };
}

static union expr_value evaluate(struct firing *firing, const struct expr *expr)
{
	union expr_value value = { 0 };
	if (expr && !expr_evaluate(expr, look_up, firing, &value))
		firing->fault = "clauses were cut short by a division by zero";
	return value;
}

static void record(struct firing *firing, int64_t values[PROBE_FIELDS])
{
	const struct run *run = firing->run;
	values[PROBE_HITS] = firing->hits;
	values[PROBE_COST] = firing->cost;
	firing->hits = firing->cost = 0;
	journal_add(run->process->journal,
		    &(struct entry){ run->wanted->id, run->process->id, firing->event->stamp,
				     run->description, values });
}

static int64_t make_key(struct firing *firing, const struct action *action, const char *types)
{
	char key[PROBE_MOST_KEYS * 2 * 256], *end = key;
	for (size_t i = 0; types[i]; i++, *end++ = '\t') {
		union expr_value value = evaluate(firing, action->keys[i]);
		if (types[i] == KEY_INT)
			end += sprintf(end, "%jd", value.integer);
		for (size_t j = 0; types[i] == KEY_TEXT && value.text[j] && j < 255; j++) {
			if (value.text[j] == '\t' || value.text[j] == '\\')
				*end++ = '\\';
			*end++ = (char)(value.text[j] == '\t' ? 't' : value.text[j]);
		}
	}
	end[-1] = '\0';
	return labels_number(firing->run, PROBE_KEY, key);
}

static void act(struct firing *firing, const struct action *action)
{
	const struct probing *probing = firing->run->state;
	union expr_value value = evaluate(firing, action->value);
	if (action->kind == ACTION_ASSIGN) {
		size_t index = action->target - VARIABLE_LOCALS;
		cleanup_free char *before = firing->locals->texts[index];
		bool is_text = expr_type(action->value) == EXPR_TEXT;
		firing->locals->texts[index] = is_text ? xstrdup(value.text) : NULL;
		firing->locals->numbers[index] = is_text || firing->fault ? 0 : value.integer;
		return;
	}
	const struct aggregation_kind *kind = &probing->program->aggregations[action->target].kind;
	int64_t values[] = { [PROBE_AGGREGATION] = probing->labels[action->target][0],
			     probing->labels[action->target][1],
			     *kind->types ? make_key(firing, action, kind->types) : probing->none,
			     buckets_find(&kind->buckets, value.integer),
			     1,
			     value.integer,
			     value.integer,
			     value.integer };
	if (!firing->fault)
		record(firing, values);
}

static void deliver(struct run *run, struct thread *thread, const Wire__Event *event)
{
	struct probing *probing = run->state;
	struct locals *locals;
	HASH_FIND_INT(probing->threads, &thread->serial, locals);
	if (!locals) {
		locals = NEW(struct locals, .serial = thread->serial);
		HASH_ADD_INT(probing->threads, serial, locals);
	}
	// No hit costs more than the least time between two. Several hooks may share one trap.
	bool is_return = event->kind == WIRE__EVENT__KIND__RETURN;
	if (run->wants->n_hooks == 1 && locals->last_hit && event->stamp->time > locals->last_hit)
		probing->shortest_gap =
			MIN(probing->shortest_gap, event->stamp->time - locals->last_hit);
	struct firing firing = {
		run, event, locals, !is_return, MIN(event->cpu_time, probing->shortest_gap), NULL
	};
	locals->last_hit = event->stamp->time;
	locals->cost += firing.cost;

	array_each(binding, probing->bindings, probing->binding_count) {
		const struct clause *clause = binding->clause;
		if (binding->hook + 1 != event->hook || binding->on_return != is_return)
			continue;
		bool holds = !clause->predicate || evaluate(&firing, clause->predicate).integer;
		for (size_t i = 0; holds && !firing.fault && i < clause->action_count; i++)
			act(&firing, &clause->actions[i]);
		if (firing.fault)
			run_note_loss(run, take_ptr(firing.fault), 1);
	}
	if (firing.hits || firing.cost)
		record(&firing, (int64_t[PROBE_FIELDS]){ [PROBE_AGGREGATION] = probing->none,
							 probing->none,
							 probing->none });
}

static void locals_free(struct locals *locals)
{
	array_each(text, locals->texts, LENGTH(locals->texts))
		free(*text);
	free(locals);
}

static void on_switch(struct cover *cover, const struct thread *thread)
{
	struct probing *probing = cover->run->state;
	struct locals *locals;
	HASH_FIND_INT(probing->threads, &thread->serial, locals);
	if (locals) {
		HASH_DEL(probing->threads, locals);
		locals_free(locals);
	}
}

static int64_t work(struct run *run, bool exact)
{
	struct probing *probing = run->state;
	int64_t elapsed = clock_now() - probing->second_began, most = 0;
	if (elapsed < SECOND || exact)
		return NEVER;
	hash_each(locals, probing->threads) {
		most = MAX(most, locals->cost);
		locals->cost = 0;
	}
	probing->second_began += elapsed;
	double percent = MIN(100 * (double)most / (double)elapsed, 100),
	       limit = strtod(run_param(run, "max_cost"), NULL);
	probing->strikes = percent > limit ? probing->strikes + 1 : 0;
	cleanup_free char *why = xasprintf("it has switched itself off, as it took about %.0f%% of "
					   "a thread's time for %d s, and max_cost is %g",
					   percent, PATIENCE, limit);
	if (probing->strikes == PATIENCE)
		run_fail(run, why);
	return NEVER;
}

static void stop(struct run *run)
{
	struct probing *probing = run->state;
	hash_free(probing->threads, locals_free);
	program_free(probing->program);
	free(probing->bindings);
	free(probing->labels);
	free(probing);
}

const struct engine probing_engine = { "probe", start, deliver, on_switch, work, stop };
