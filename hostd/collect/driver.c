// Calls one collector's code: its start function, its callbacks and its stop function.
#include "base/clock.h"
#include "hostd/arch/io_call.h"
#include "hostd/collect/driver_private.h"

static const char *param(struct expsh_run *run, const char *name)
{
	const struct strings *params = &driver_of(run)->params;
	size_t length = strlen(name);
	array_each(each, params->items, params->count)
		if (starts_with(*each, name) && (*each)[length] == '=')
			return *each + length + 1;
	return NULL;
}

static double number(struct expsh_run *run, const char *name)
{
	return strtod(param(run, name) ?: "0", NULL);
}

static struct driver *driver_new(const struct expsh_collector *collector, const Wire__Start *start)
{
	struct driver *driver =
		NEW(struct driver, .collector = collector, .name = xstrdup(start->name ?: ""));
	driver->program = xstrdup(start->program ?: "");
	array_each(each, start->params, start->n_params)
		strings_add(&driver->params, *each);

	driver->agent.size = sizeof(driver->agent);
	driver->agent.param = param;
	driver->agent.number = number;
	driver_offer_events(&driver->agent);
	driver_offer_hooks(&driver->agent);
	driver_offer_data(&driver->agent);
	driver_offer_reports(&driver->agent);

	driver->public = (struct expsh_run){
		.agent = &driver->agent,
		.pid = start->pid,
		.name = driver->name,
		.origin = start->origin,
		.rank = start->rank,
		.program = driver->program,
	};
	return driver;
}

static void driver_free(struct driver *driver)
{
	strings_clear(&driver->params);
	free(driver->name);
	free(driver->program);
	free(driver->failure);
	free(driver);
}

// Calls the collector's start function, and returns its failure.
static struct error *call_start(struct driver *driver)
{
	const struct expsh_collector *collector = driver->collector;
	if (!collector->start)
		return NULL;
	int result = collector->start(&driver->public);
	if (driver->failure)
		return error_new("%s", driver->failure);
	if (result != 0)
		return error_new("its start function failed");
	return NULL;
}

struct error *driver_start(const struct expsh_collector *collector, const Wire__Start *start,
			   driver_sink *sink, void *context, Wire__Wants **wants,
			   struct driver **ret)
{
	struct driver *driver = driver_new(collector, start);
	driver->sink = sink;
	driver->context = context;
	driver->wants = NEW_BODY(Wants, wants, .stacks = collector->keeps_stacks != 0,
				 .flushes = collector->on_flush != NULL,
				 .thread_ends = collector->on_thread_end != NULL);

	struct error *err = call_start(driver);
	*wants = take_ptr(driver->wants);
	array_each(hook, (*wants)->hooks, (*wants)->n_hooks)
		(*hook)->with_stack |= (*wants)->stacks && !(*hook)->calls;
	if (err) {
		driver_free(driver);
		return err;
	}
	*ret = driver;
	return NULL;
}

typedef int event_callback(struct expsh_run *run, const struct expsh_event *event);

// Returns NULL if the collector has no callback for this kind of event.
static event_callback *find_callback(const struct expsh_collector *collector,
				     Wire__Event__Kind kind)
{
	switch (kind) {
	case WIRE__EVENT__KIND__SAMPLE:
		return collector->on_sample;
	case WIRE__EVENT__KIND__UNSAMPLED:
		return collector->on_unsampled;
	case WIRE__EVENT__KIND__TIMER:
		return collector->on_timer;
	case WIRE__EVENT__KIND__SYSCALL:
		return collector->on_syscall;
	case WIRE__EVENT__KIND__ENTRY:
		return collector->on_entry;
	case WIRE__EVENT__KIND__RETURN:
		return collector->on_return;
	case WIRE__EVENT__KIND__SUMS:
		return collector->on_sums;
	case WIRE__EVENT__KIND__OPEN_CALL:
		return collector->on_open_call;
	case WIRE__EVENT__KIND__EXEC:
		return collector->on_exec;
	case WIRE__EVENT__KIND__CRASH:
		return collector->on_crash;
	case WIRE__EVENT__KIND__COUNT:
		return collector->on_count;
	case WIRE__EVENT__KIND__TRACE_POINT:
		return collector->on_trace_point;
	case WIRE__EVENT__KIND__SCHEDULE:
		return collector->on_schedule;
	case WIRE__EVENT__KIND__WAKE:
		return collector->on_wake;
	case WIRE__EVENT__KIND__FLUSH:
		return collector->on_flush;
	case WIRE__EVENT__KIND__THREAD_END:
		return collector->on_thread_end;
	default:
		return NULL;
	}
}

static const char *name_access(enum io_access access)
{
	if (access == IO_ACCESS_SEQUENTIAL)
		return "sequential";
	return access == IO_ACCESS_RANDOM ? "random" : "";
}

static void add_totals(const Wire__Event *from, int64_t *keys, struct expsh_event *event)
{
	const Wire__Totals *totals = from->totals;
	for (size_t i = 0; i < MIN(totals->n_keys, EXPSH_STEP_KEYS); i++)
		keys[i] = totals->keys[i];
	if (from->kind == WIRE__EVENT__KIND__SUMS)
		event->count = from->count;
	event->step = totals->step;
	event->is_return = totals->is_return;
	event->bucket = totals->bucket;
	event->sum = totals->sum;
	event->min = totals->min;
	event->max = totals->max;
	event->hits = totals->hits;
}

void driver_deliver(struct driver *driver, const Wire__Event *from)
{
	event_callback *callback = find_callback(driver->collector, from->kind);
	if (!callback || driver->failure)
		return;

	// With a NUL after it, copied memory can be used as a string.
	cleanup_free char *memory = NULL;
	if (from->memory.len) {
		memory = xcalloc(from->memory.len + 1, 1);
		memcpy(memory, from->memory.data, from->memory.len);
	}
	const char *strings[EXPSH_STRINGS] = { 0 };
	for (size_t i = 0; i < MIN(from->n_strings, LENGTH(strings)); i++)
		if (from->strings[i].len)
			strings[i] = (const char *)from->strings[i].data;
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
		.caller_name = from->caller_name ?: "",
		.pids = from->pids,
		.pid_count = from->n_pids,
		.hook = (int32_t)from->hook - 1,
		.library = from->library ?: "",
		.marker = from->marker ?: "",
		.caller = from->caller,
		.strings = strings,
		.id = from->id,
		.data = from->data,
		.cpu = from->cpu,
		.step = -1,
		.is_return = from->kind == WIRE__EVENT__KIND__RETURN,
		.offset = from->offset - 1,
		.access = name_access(from->access),
		.origin = &(struct expsh_origin){ .time = from->stamp->time,
						  .thread = from->stamp->thread,
						  .frame = from->stamp->frame },
		.is_nested = from->is_nested,
		.samples = from->samples,
		.has_address = from->has_address,
		.variables = (const char *const *)from->variables,
		.frame_count = from->n_variables,
	};
	if (from->kind == WIRE__EVENT__KIND__COUNT)
		event.count = from->count;
	int64_t keys[EXPSH_STEP_KEYS] = { 0 };
	event.keys = keys;
	if (from->totals)
		add_totals(from, keys, &event);
	for (size_t i = 0; i < MIN(from->n_args, LENGTH(event.args)); i++)
		event.args[i] = from->args[i];

	driver->event = from;
	int result = callback(&driver->public, &event);
	driver->event = NULL;
	// A record without values tells the agent that the callback has failed.
	if (result != 0 && !driver->failure)
		driver_send(driver,
			    MESSAGE(RECORD, record, BODY(Record, record, .stamp = from->stamp)));
}

void driver_stop(struct driver *driver)
{
	Wire__Event *stopping = BODY(Event, event, .kind = WIRE__EVENT__KIND__STOP,
				     .stamp = BODY(Stamp, stamp, .time = clock_now()));
	driver->event = stopping;
	if (driver->collector->stop)
		driver->collector->stop(&driver->public);
	driver_free(driver);
}
