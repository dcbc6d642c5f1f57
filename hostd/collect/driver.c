// The other side of expsh/collector.h.
#include "hostd/collect/driver.h"

#include "base/clock.h"
#include "base/strings.h"

enum {
	MOST_HOOKS = 256
};

struct driver {
	struct expsh_run public; // first, so that a collector's pointer is ours
	const struct expsh_collector *collector;
	struct strings params;
	Wire__Wants *wants;	  // during start
	const Wire__Event *event; // during a callback
	driver_sink *sink;
	void *context;
};

static const char *param(struct expsh_run *run, const char *name)
{
	const struct strings *params = &((struct driver *)run)->params;
	array_each(each, params->items, params->count)
		if (starts_with(*each, name) && (*each)[strlen(name)] == '=')
			return *each + strlen(name) + 1;
	return NULL;
}

static double number(struct expsh_run *run, const char *name)
{
	return strtod(param(run, name) ?: "0", NULL);
}

static Wire__Wants *wants_of(struct expsh_run *run)
{
	return ((struct driver *)run)->wants;
}

static int sample(struct expsh_run *run, double hertz)
{
	if (!wants_of(run) || !(hertz >= 1e-3 && hertz <= 1e5))
		return -1;
	// A little off the round figure, so that it cannot keep step with a program's own cycle.
	wants_of(run)->period = (int64_t)(0.9931e6 / hertz) * MICROSECOND;
	return 0;
}

static int every(struct expsh_run *run, double seconds, int scope)
{
	if (!wants_of(run) || !(seconds >= 1e-3 && seconds <= 1e6))
		return -1;
	wants_of(run)->interval = (int64_t)(seconds * SECOND);
	wants_of(run)->once_a_host = scope == EXPSH_ONCE_A_HOST;
	return 0;
}

static int sample_wall(struct expsh_run *run, double hertz)
{
	if (!wants_of(run) || !(hertz >= 1e-3 && hertz <= 1e3))
		return -1;
	wants_of(run)->wall_period = (int64_t)(SECOND / hertz);
	return 0;
}

static int want_stacks(struct expsh_run *run)
{
	return wants_of(run) ? !(wants_of(run)->stacks = true) : -1;
}

static int watch_io(struct expsh_run *run)
{
	return wants_of(run) ? !(wants_of(run)->io = true) : -1;
}

static int watch_syscalls(struct expsh_run *run)
{
	return wants_of(run) ? !(wants_of(run)->syscalls = true) : -1;
}

static int hook_function(struct expsh_run *run, const char *function, int flags)
{
	Wire__Wants *wants = wants_of(run);
	if (!wants || !function || !*function || flags & ~(EXPSH_WITH_RETURN | EXPSH_WITH_STACK) ||
	    wants->n_hooks == MOST_HOOKS)
		return -1;
	array_push(wants->hooks, wants->n_hooks,
		   NEW_BODY(Hook, hook, .function = xstrdup(function),
			    .returns = !!(flags & EXPSH_WITH_RETURN),
			    .with_stack = !!(flags & EXPSH_WITH_STACK)));
	return 0;
}

static int copy_memory(struct expsh_run *run, int argument, size_t length)
{
	const Wire__Wants *wants = wants_of(run);
	if (!wants || !wants->n_hooks || argument < EXPSH_RESULT || argument > 5 ||
	    length > EXPSH_MAX_MEMORY)
		return -1;
	Wire__Hook *hook = wants->hooks[wants->n_hooks - 1];
	hook->copies = true;
	hook->argument = argument;
	hook->length = length;
	return 0;
}

static int emit(struct expsh_run *run, const struct expsh_event *event,
		const union expsh_value *values)
{
	struct driver *driver = (struct driver *)run;
	if (!event || !driver->event)
		return -1;
	int64_t numbers[EXPSH_MAX_FIELDS];
	char *texts[EXPSH_MAX_FIELDS];
	Wire__Record *record = BODY(Record, record, .stamp = driver->event->stamp,
				    .values = numbers, .texts = texts);
	bool has_gauge = false;
	for (const struct expsh_field *field = driver->collector->fields; field->name;
	     field++, values++) {
		has_gauge |= field->aggregate == EXPSH_GAUGE;
		if (field->type == EXPSH_TEXT)
			texts[record->n_texts++] = (char *)(values->s ?: "");
		numbers[record->n_values++] = field->type == EXPSH_TEXT ? 0 : values->i;
	}
	if (has_gauge)
		numbers[record->n_values++] = 1;
	driver->sink(driver->context, record);
	return 0;
}

static const struct expsh_agent agent = {
	.size = sizeof(agent),
	.param = param,
	.number = number,
	.sample = sample,
	.emit = emit,
	.every = every,
	.watch_io = watch_io,
	.watch_syscalls = watch_syscalls,
	.hook_function = hook_function,
	.copy_memory = copy_memory,
	.sample_wall = sample_wall,
	.want_stacks = want_stacks,
};

struct error *driver_start(const struct expsh_collector *collector, const Wire__Start *start,
			   driver_sink *sink, void *context, Wire__Wants **wants,
			   struct driver **ret)
{
	struct driver *driver =
		NEW(struct driver, .public = { .agent = &agent, .pid = start->pid },
		    .collector = collector,
		    .wants = NEW_BODY(Wants, wants, .stacks = !!collector->keeps_stacks),
		    .sink = sink, .context = context);
	array_each(each, start->params, start->n_params)
		strings_add(&driver->params, *each);
	int failed = collector->start && collector->start(&driver->public);
	*wants = take_ptr(driver->wants);
	array_each(hook, (*wants)->hooks, (*wants)->n_hooks)
		(*hook)->with_stack |= (*wants)->stacks;
	if (failed) {
		strings_clear(&driver->params);
		free(driver);
		return error_new("its start function failed");
	}
	*ret = driver;
	return NULL;
}

void driver_deliver(struct driver *driver, const Wire__Event *from)
{
	const struct expsh_collector *collector = driver->collector;
	int (*const callbacks[])(struct expsh_run *, const struct expsh_event *) = {
		collector->on_sample,  collector->on_unsampled, collector->on_timer,
		collector->on_syscall, collector->on_entry,	collector->on_return,
	};
	if (!callbacks[from->kind])
		return;
	// With a NUL after it, copied memory can be used as a string.
	cleanup_free char *memory = from->memory.len ? memcpy(xcalloc(from->memory.len + 1, 1),
							      from->memory.data, from->memory.len)
						     : NULL;
	struct expsh_event event = {
		.size = sizeof(event),
		.time = from->stamp->time,
		.pid = from->pid,
		.tid = from->tid,
		.thread = from->thread,
		.address = from->address,
		.cpu_time = from->cpu_time,
		.name = from->name ?: "",
		.result = from->result,
		.duration = from->duration,
		.memory = memory ?: "",
		.memory_size = from->memory.len,
		.file = from->file ?: "",
		.count = MAX(from->count, 1),
		.bytes = from->bytes,
		.state = from->state ?: "",
	};
	for (size_t i = 0; i < MIN(from->n_args, LENGTH(event.args)); i++)
		event.args[i] = from->args[i];
	driver->event = from;
	if (callbacks[from->kind](&driver->public, &event))
		driver->sink(driver->context, BODY(Record, record, .stamp = from->stamp));
	driver->event = NULL;
}

void driver_stop(struct driver *driver)
{
	if (driver->collector->stop)
		driver->collector->stop(&driver->public);
	strings_clear(&driver->params);
	free(driver);
}
