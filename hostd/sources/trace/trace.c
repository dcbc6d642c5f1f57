// The source of trace points' events: finds the rings of a program and its libraries, switches
// classes on, and reads the events. On request it adds the scheduler's switches.
#include "hostd/sources/source.h"
#include "hostd/sources/trace/rings.h"
#include "hostd/sources/trace/scheduler.h"
#include "hostd/sources/trace/writers.h"

#define READ_INTERVAL (5 * MILLISECOND)
#define SEARCH_INTERVAL SECOND
#define STREAMING WIRE__TRACE_POINTS__MODE__STREAMING
#define FIXED WIRE__TRACE_POINTS__MODE__FIXED
#define CIRCULAR WIRE__TRACE_POINTS__MODE__CIRCULAR

enum {
	// Streaming reads about this many and lets the rest be overwritten, so that the link and
	// the file keep up.
	EVENTS_A_SECOND = 250000
};

static const char *const loss_reasons[] = {
	[STREAMING] = "events were dropped, as they came faster than they could be kept",
	[FIXED] = "events were dropped, as the fixed buffer was full",
	[CIRCULAR] = "older events were overwritten in the circular buffer",
};

struct trace {
	struct source source;
	const Wire__TracePoints *wanted;
	struct rings *rings; // one for the program, and one for each library, that has points
	size_t ring_count;
	struct idset refused_inodes;
	struct writers writers;
	struct percpu *switches; // NULL unless the scheduler is followed
	uint64_t taken;		 // events: in all for a fixed buffer, and in `second` for streaming
	int64_t second;
	int64_t next_read;
	int64_t next_search;
	bool warned_of_patch;
};

static struct trace *trace_of(struct source *source)
{
	return (struct trace *)source;
}

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->trace_points;
}

static bool has_open(const struct trace *trace, uint64_t inode)
{
	array_each(rings, trace->rings, trace->ring_count)
		if (rings->inode == inode)
			return true;
	return false;
}

// Whether this collector reads the rings already, in any process. A child has its parent's rings
// until it has made its own, or has run another program.
static bool is_being_read(const struct source *source, uint64_t inode)
{
	source_each_peer(peer, source) {
		bool is_same_collector =
			peer->process->journal == source->process->journal &&
			peer->subscription->wanted->id == source->subscription->wanted->id;
		if (is_same_collector && has_open(trace_of(peer), inode))
			return true;
	}
	return false;
}

// Opens the rings that are new. Those that cannot be opened give one error, and are not tried
// again.
static struct error *search(struct trace *trace)
{
	pid_t pid = trace->source.process->pid;
	cleanup_free uint64_t *inodes = NULL;
	size_t count = rings_list(pid, &inodes);
	trace->next_search = clock_now() + SEARCH_INTERVAL;
	array_each(inode, inodes, count) {
		uint32_t id = *inode & ID_MAX;
		if (is_being_read(&trace->source, *inode) ||
		    idset_contains(&trace->refused_inodes, id))
			continue;
		struct rings opened;
		struct error *err = rings_open(pid, *inode, trace->wanted, &opened);
		if (err) {
			idset_add(&trace->refused_inodes, id, id);
			return err;
		}
		rings_renew(&opened);
		array_push(trace->rings, trace->ring_count, opened);
	}
	return NULL;
}

static void search_again(struct trace *trace)
{
	cleanup_error struct error *err = search(trace);
	if (err)
		source_note_loss(&trace->source, err->message, 0);
}

// Without the switches, a program that has trace points is still worth following.
static struct error *follow_scheduler(struct trace *trace)
{
	struct error *err = scheduler_open(trace->source.process, &trace->switches);
	if (!err || !trace->ring_count)
		return err;
	source_warn(&trace->source, "%s", err->message);
	error_free(err);
	return NULL;
}

static struct error *open_source(struct source *source)
{
	struct trace *trace = trace_of(source);
	const struct process *process = source->process;
	trace->wanted = source->wants->trace_points;
	source->mechanism = "shared memory";
	source->needs_plan = process->wanted->launched;
	writers_init(&trace->writers, process);
	TRY(search(trace));
	if (trace->wanted->with_scheduler)
		TRY(follow_scheduler(trace));
	if (!trace->ring_count && !trace->switches && !process->wanted->launched)
		source_warn(source,
			    "pid %d has no trace points so far\n  They come from expsh/trace.h.",
			    process->pid);
	return NULL;
}

static void open_thread(struct source *source, struct thread *thread)
{
	writers_note(&trace_of(source)->writers, source->process, thread, true);
}

static void close_thread(struct source *source, struct thread *thread)
{
	writers_note(&trace_of(source)->writers, source->process, thread, false);
}

// A launched program waits as soon as it has made its rings, so that its first events are not
// missed.
static void add_to_plan(struct source *source, struct source_plan *plan)
{
	if (source->process->wanted->launched)
		locate_everywhere(&source->process->space, "expsh_trace_ready", &plan->waits);
}

static void on_report(struct source *source, const Wire__Message *report)
{
	struct trace *trace = trace_of(source);
	if (report->body_case != WIRE__MESSAGE__BODY_PLACED || !source->needs_plan)
		return;
	if (report->placed->loader->kind != WIRE__PLACEMENT__KIND__SOFTWARE ||
	    trace->warned_of_patch)
		return;
	trace->warned_of_patch = true;
	source_warn(
		source,
		"%s waits for a launched program's points with a software breakpoint" SOFTWARE_RISK,
		source_collector_name(source));
}

// expStatus shows how many events there were, whether they could be kept or not.
static void count_seen(struct source *source, uint64_t count)
{
	if (!count)
		return;
	Wire__Loss *tally = source_note_loss(source, "seen", (int64_t)count);
	tally->is_tally = true;
}

static bool is_strained(const struct source *source)
{
	return source->subscription->sink->is_strained(source->subscription);
}

static void drain(struct source *source, struct records *ret)
{
	const struct trace *trace = trace_of(source);
	if (trace->switches)
		cpu_rings_drain(trace->switches->rings, source, ret);
}

static void on_record(struct source *source, struct thread *thread, const struct record *record,
		      int64_t time)
{
	if (record->kind != RECORD_SWITCH || !source_covers(source, thread))
		return;
	count_seen(source, 1);
	if (is_strained(source))
		source_note_loss(source, loss_reasons[STREAMING], 1);
	else
		scheduler_emit(source, trace_of(source)->switches, thread, record, time);
}

static int compare_times(const void *a, const void *b)
{
	const struct expsh_trace_event *first = a;
	const struct expsh_trace_event *second = b;
	return COMPARE(first->time, second->time);
}

// The application may have written any time, and so it is held between 0 and `now`.
static void emit_point(struct trace *trace, const struct rings *rings,
		       const struct expsh_trace_event *point, int64_t now)
{
	char class[CLASS_NAME_SIZE];
	rings_class(rings, point, class);
	Wire__Stamp *stamp = BODY(Stamp, stamp, .time = MAX(MIN(point->time, now), 0));
	Wire__Event *event =
		BODY(Event, event, .kind = WIRE__EVENT__KIND__TRACE_POINT, .stamp = stamp,
		     .name = class, .id = point->id, .data = point->data, .cpu = point->cpu);
	writers_emit(&trace->writers, &trace->source, point->tid, event);
}

// The lanes together can hold more than the capacity. A fixed buffer then keeps the earliest
// events, and a circular one the latest.
static void take_events(struct trace *trace, struct rings *rings, bool is_last)
{
	const Wire__TracePoints *wanted = trace->wanted;
	struct trace_events events = { 0 };
	rings_read(rings, is_last, &events);
	if (wanted->mode != STREAMING)
		array_sort(events.items, events.count, sizeof(*events.items), compare_times);

	size_t first = 0;
	size_t kept = events.count;
	if (wanted->mode == FIXED)
		kept = MIN(kept, wanted->capacity - trace->taken);
	if (wanted->mode == CIRCULAR) {
		kept = MIN(kept, wanted->capacity);
		first = events.count - kept;
	}
	trace->taken += kept;

	int64_t now = clock_now();
	for (size_t i = first; i < first + kept; i++)
		emit_point(trace, rings, &events.items[i], now);
	uint64_t lost = events.lost + (events.count - kept);
	if (lost)
		source_note_loss(&trace->source, loss_reasons[wanted->mode], (int64_t)lost);
	free(events.items);
}

static void renew_all(struct trace *trace)
{
	array_each(rings, trace->rings, trace->ring_count)
		count_seen(&trace->source, rings_renew(rings));
}

static void take_all(struct trace *trace, bool is_last)
{
	array_each(rings, trace->rings, trace->ring_count) {
		count_seen(&trace->source, rings_renew(rings));
		take_events(trace, rings, is_last);
	}
}

// A circular buffer is read only when the user asks for what it holds.
static bool may_read(struct trace *trace, int64_t now, bool exact)
{
	if (trace->wanted->mode != STREAMING)
		return trace->wanted->mode == FIXED;
	if (now / SECOND != trace->second) {
		trace->second = now / SECOND;
		trace->taken = 0;
	}
	return exact || (trace->taken < EVENTS_A_SECOND && !is_strained(&trace->source));
}

static int64_t poll_source(struct source *source, bool exact)
{
	struct trace *trace = trace_of(source);
	int64_t now = clock_now();
	if (now >= trace->next_search)
		search_again(trace);
	if (now < trace->next_read && !exact)
		return trace->next_read;

	if (may_read(trace, now, exact))
		take_all(trace, false);
	else
		renew_all(trace);
	bool is_streaming = trace->ring_count && trace->wanted->mode == STREAMING;
	trace->next_read = now + (is_streaming ? READ_INTERVAL : SLICE);
	return trace->next_read;
}

static void switch_all_off(struct trace *trace)
{
	array_each(rings, trace->rings, trace->ring_count)
		rings_switch_off(rings);
}

static void notify(struct source *source, const struct notice *notice)
{
	struct trace *trace = trace_of(source);
	switch (notice->kind) {
	case NOTICE_LIBRARIES:
		search_again(trace);
		break;
	case NOTICE_FLUSH_KEPT:
		take_all(trace, false);
		break;
	case NOTICE_CLOSING:
		switch_all_off(trace);
		take_all(trace, true);
		break;
	default:
		break;
	}
}

static void close_source(struct source *source)
{
	struct trace *trace = trace_of(source);
	switch_all_off(trace); // there is no NOTICE_CLOSING after a failure to open
	array_each(rings, trace->rings, trace->ring_count)
		rings_close(rings);
	free(trace->rings);
	if (trace->switches)
		percpu_close(trace->switches);
	writers_clear(&trace->writers);
	idset_clear(&trace->refused_inodes);
}

const struct source_type trace_source = {
	.position = 20,
	.size = sizeof(struct trace),
	.is_wanted = is_wanted,
	.open = open_source,
	.open_thread = open_thread,
	.close_thread = close_thread,
	.poll = poll_source,
	.close = close_source,
	.notify = notify,
	.drain = drain,
	.on_record = on_record,
	.plan = add_to_plan,
	.on_report = on_report,
};
