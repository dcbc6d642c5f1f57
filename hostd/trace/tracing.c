// The trace collector.
#include "hostd/trace/tracing.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/param.h>

#include "hostd/kernel/access.h"
#include "hostd/kernel/percpu.h"
#include "hostd/kernel/task.h"
#include "hostd/trace/rings.h"

#define SCHEDULER "SCHED"
#define READ_INTERVAL (5 * MILLISECOND)
#define SEARCH_INTERVAL SECOND
// Streaming leaves the rest to be overwritten, so that the link and the file keep up.
enum {
	EVENTS_A_SECOND = 250000
};

// A thread as the application numbers it. It is remembered after its end, as its events may wait.
struct writer {
	pid_t tid;
	uint32_t serial;
	bool on;
	UT_hash_handle hh;
};

struct tracing {
	struct ring_settings settings;
	struct rings *rings;
	size_t count;
	struct idset refused; // inodes
	struct writer *writers;
	bool has_own_pids;
	struct percpu *switches;
	uint64_t taken; // in all, if it is fixed; in this second, if it streams
	int64_t second, next_read, next_search;
};

static struct tracing *tracing_of(const struct run *run)
{
	return run->engine == &tracing_engine ? run->state : NULL;
}

static bool holds(const struct tracing *tracing, uint64_t inode)
{
	array_each(rings, tracing->rings, tracing->count)
		if (rings->inode == inode)
			return true;
	return false;
}

// A child has its parent's points until it has made its own, or has run another program.
static bool is_held(const struct run *run, uint64_t inode)
{
	const struct facilities *facilities = run->process->facilities;
	array_each(process, facilities->processes, facilities->process_count)
		for (const struct run *other = (*process)->runs; other; other = other->next)
			if ((*process)->journal == run->process->journal &&
			    other->wanted->id == run->wanted->id && tracing_of(other) &&
			    holds(other->state, inode))
				return true;
	return holds(run->state, inode);
}

static struct error *search(struct run *run)
{
	struct tracing *tracing = run->state;
	cleanup_free uint64_t *inodes = NULL;
	size_t count = rings_list(run->process->pid, &inodes);
	tracing->next_search = clock_now() + SEARCH_INTERVAL;
	array_each(inode, inodes, count) {
		if (is_held(run, *inode) ||
		    idset_contains(&tracing->refused, (int64_t)(*inode & ID_MAX)))
			continue;
		struct rings opened;
		struct error *err =
			rings_open(run->process->pid, *inode, &tracing->settings, &opened);
		if (err) {
			idset_add(&tracing->refused, *inode & ID_MAX, *inode & ID_MAX);
			return err;
		}
		rings_renew(array_push(tracing->rings, tracing->count, opened));
	}
	return NULL;
}

void tracing_search(struct run *run)
{
	cleanup_error struct error *err = tracing_of(run) ? search(run) : NULL;
	if (err)
		run_note_loss(run, err->message, 0);
}

static struct error *follow_scheduler(struct run *run)
{
	struct tracing *tracing = run->state;
	tracing->switches = percpu_open(HASH_COUNT(run->process->threads), 1,
					&(struct sampling){ 20 * MICROSECOND, .switches = true });
	int code = tracing->switches ? 0 : errno;
	hash_each(thread, run->process->threads)
		code = code ?: percpu_add_thread(tracing->switches, thread->tid);
	cleanup_free char *why =
		code || !tracing->switches ? access_explain_perf(code ?: EMFILE) : NULL;
	return why ? error_new("the scheduler's switches cannot be had: %s", why) : NULL;
}

static struct error *start(struct run *run)
{
	static const char *const modes[] = { "streaming", "fixed", "circular" };
	struct process *process = run->process;
	struct tracing *tracing = run->state =
		NEW(struct tracing,
		    .settings.capacity = (uint64_t)strtod(run_param(run, "buffer"), NULL));
	struct ring_settings *settings = &tracing->settings;
	while (settings->mode < LENGTH(modes) &&
	       strcasecmp(modes[settings->mode], run_param(run, "mode")) != 0)
		settings->mode++;
	if (settings->mode == LENGTH(modes))
		return error_new("mode is streaming, fixed or circular, not '%s'",
				 run_param(run, "mode"));
	cleanup_free char *classes = xstrdup(run_param(run, "classes"));
	for (char *rest = classes, *name; (name = strsep(&rest, ", "));)
		if (*name)
			strings_add_once(&settings->classes, name);
	struct task_status status = { .inner_pid = process->pid };
	task_status(process->pid, process->pid, &status);
	tracing->has_own_pids = status.inner_pid != process->pid;
	run->mechanism = "shared memory";

	TRY(search(run));
	cleanup_error struct error *err =
		strings_contain(&settings->classes, SCHEDULER) ? follow_scheduler(run) : NULL;
	if (err && !tracing->count)
		return take_ptr(err);
	if (err)
		strings_add(&process->warnings, err->message);
	cleanup_close int trial = perf_open_breakpoint(0, (uintptr_t)abort);
	if (process->wanted->launched && trial < 0 && !process->wanted->nopatch)
		strings_add(&process->warnings, "trace waits for a launched program's points with "
						"a software breakpoint" SOFTWARE_RISK);
	if (!tracing->count && !tracing->switches && !process->wanted->launched)
		strings_addf(&process->warnings,
			     "pid %d has no trace points so far\n  They come from expsh/trace.h.",
			     process->pid);
	return NULL;
}

void tracing_plan(struct run *run, struct sites *ret)
{
	if (tracing_of(run) && run->process->wanted->launched)
		locate_everywhere(&run->process->space, "expsh_trace_ready", ret);
}

static void record(struct run *run, uint32_t serial, const char *class,
		   const struct expsh_trace_event *event)
{
	struct journal *journal = run->process->journal;
	const int64_t values[] = { labels_number(run, 0, class), event->id, event->cpu, 1,
				   event->data };
	struct entry entry = { run->wanted->id, run->process->id,
			       BODY(Stamp, stamp, .time = MAX(MIN(event->time, NEVER / 2), 0),
				    .thread = serial),
			       run->description, values };
	journal_add(journal, &entry);
	journal_add_singly(journal, &entry);
}

static void count_seen(struct run *run, uint64_t count)
{
	if (count)
		run_note_loss(run, "seen", (int64_t)count)->is_tally = true;
}

void tracing_drain(struct run *run, struct records *ret)
{
	const struct tracing *tracing = tracing_of(run);
	if (tracing && tracing->switches)
		percpu_drain(tracing->switches, run, ret);
}

// Id 1 is onto a CPU, and 0 off it, with data 1 if the thread could have run on.
void tracing_on_switch(struct run *run, struct thread *thread, const struct record *made,
		       int64_t time)
{
	const struct tracing *tracing = tracing_of(run);
	if (!tracing || !run_cover(run, thread)->on)
		return;
	count_seen(run, 1);
	if (journal_is_strained(run->process->journal))
		run_note_loss(
			run, "events were dropped, as they came faster than they could be kept", 1);
	else
		record(run, thread->serial, SCHEDULER,
		       &(struct expsh_trace_event){
			       .time = time,
			       .id = !(made->flags & PERF_RECORD_MISC_SWITCH_OUT),
			       .data = !!(made->flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
			       .cpu = percpu_cpu(tracing->switches, made->ring) });
}

static struct writer *get_writer(struct tracing *tracing, pid_t tid)
{
	struct writer *writer;
	HASH_FIND_INT(tracing->writers, &tid, writer);
	if (!writer) {
		writer = NEW(struct writer, .tid = tid);
		HASH_ADD_INT(tracing->writers, tid, writer);
	}
	return writer;
}

static void on_switch(struct cover *cover, const struct thread *thread)
{
	struct tracing *tracing = cover->run->state;
	struct task_status status = { .inner_pid = thread->tid };
	if (thread->ended ||
	    (tracing->has_own_pids && !task_status(cover->run->process->pid, thread->tid, &status)))
		return;
	struct writer *writer = get_writer(tracing, status.inner_pid);
	writer->serial = thread->serial;
	writer->on = cover->on;
}

// One that is not known is new, or outside the rules, or has ended unseen.
static const struct writer *find_writer(struct run *run, pid_t tid)
{
	struct tracing *tracing = run->state;
	struct process *process = run->process;
	struct writer *writer;
	HASH_FIND_INT(tracing->writers, &tid, writer);
	if (writer)
		return writer;
	writer = get_writer(tracing, tid);
	cleanup_free pid_t *tids = NULL;
	size_t count = tracing->has_own_pids ? task_list(process->pid, &tids) : 0;
	array_each(each, tids, count)
		process_meet_thread(process, *each, clock_now());
	if (!tracing->has_own_pids) {
		process_meet_thread(process, tid, clock_now());
	} else if (!writer->serial && run_covers_all(run)) {
		process_announce(process, &process->departed);
		*writer = (struct writer){ tid, process->departed.serial, true, writer->hh };
	}
	return writer;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct expsh_trace_event *)a)->time,
		       ((const struct expsh_trace_event *)b)->time);
}

static void take(struct run *run, struct rings *rings, bool is_last)
{
	static const char *const reasons[] = {
		"events were dropped, as they came faster than they could be kept",
		"events were dropped, as the fixed buffer was full",
		"older events were overwritten in the circular buffer"
	};
	struct tracing *tracing = run->state;
	const struct ring_settings *settings = &tracing->settings;
	struct trace_events events = { 0 };
	rings_read(rings, is_last, &events);
	size_t first = 0, end = events.count;
	if (settings->mode != MODE_STREAMING)
		array_sort(events.items, events.count, sizeof(*events.items), compare_times);
	if (settings->mode == MODE_CIRCULAR)
		first = end - MIN(end, settings->capacity);
	if (settings->mode == MODE_FIXED)
		end = MIN(end, settings->capacity - tracing->taken);
	tracing->taken += end - first;

	char name[32];
	for (size_t i = first; i < end; i++) {
		const struct writer *writer = find_writer(run, events.items[i].tid);
		if (writer->on)
			record(run, writer->serial, rings_class(rings, events.items[i].kind, name),
			       &events.items[i]);
	}
	if ((events.lost += events.count - (end - first)))
		run_note_loss(run, reasons[settings->mode], (int64_t)events.lost);
	free(events.items);
}

static void take_all(struct run *run, bool may_read, bool is_last)
{
	struct tracing *tracing = run->state;
	array_each(rings, tracing->rings, tracing->count) {
		count_seen(run, rings_renew(rings));
		if (may_read)
			take(run, rings, is_last);
	}
}

void tracing_take_kept(struct run *run)
{
	if (tracing_of(run))
		take_all(run, true, false);
}

static int64_t work(struct run *run, bool exact)
{
	struct tracing *tracing = run->state;
	enum ring_mode mode = tracing->settings.mode;
	int64_t now = clock_now();
	if (now >= tracing->next_search)
		tracing_search(run);
	if (now < tracing->next_read && !exact)
		return tracing->next_read;
	if (mode == MODE_STREAMING && now / SECOND != tracing->second) {
		tracing->second = now / SECOND;
		tracing->taken = 0;
	}
	bool has_room =
		exact || mode == MODE_FIXED ||
		(tracing->taken < EVENTS_A_SECOND && !journal_is_strained(run->process->journal));
	take_all(run, mode != MODE_CIRCULAR && has_room, false);
	return tracing->next_read =
		       now + (tracing->count && mode == MODE_STREAMING ? READ_INTERVAL : SLICE);
}

static void stop(struct run *run)
{
	struct tracing *tracing = run->state;
	array_each(rings, tracing->rings, tracing->count)
		rings_switch_off(rings);
	take_all(run, true, true);
	array_each(rings, tracing->rings, tracing->count)
		rings_close(rings);
	if (tracing->switches)
		percpu_close(tracing->switches);
	hash_free(tracing->writers, free);
	strings_clear(&tracing->settings.classes);
	idset_clear(&tracing->refused);
	free(tracing->rings);
	free(tracing);
}

const struct engine tracing_engine = { "trace", start, NULL, on_switch, work, stop };
