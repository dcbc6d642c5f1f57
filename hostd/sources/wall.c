// The source of wall-clock samples, which are taken of running and waiting threads alike.
//
// A thread that has not run since its last sample is where it was. A waiting thread is read from
// /proc and its memory. Only a running thread, or one whose stack needs more registers than /proc
// shows, is interrupted.
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"
#include "hostd/sources/source.h"
#include "hostd/stacks/proc_sample.h"
#include "hostd/stacks/stack.h"

#define ANSWER_TIMEOUT (2 * SECOND)

struct wall {
	struct source source;
	int64_t last_round;
	int64_t next_round;
};

// A waiting thread whose fingerprint has not changed has not run.
struct fingerprint {
	unsigned call_hash; // of its system call's arguments and its registers; 0 while it runs
	uint64_t runs;	    // how often it has been given a CPU
};

struct wall_thread {
	// From its last sample:
	struct fingerprint fingerprint;
	struct saved_stack stack;
	const char *state; // NULL in a tracer's stop, for which no sample is emitted
	const char *call;

	int64_t pending_time; // what its next sample will stand for
	int64_t asked_at;     // when the tracer was asked to interrupt it; 0 once it has answered
	bool is_refused;      // the tracer cannot interrupt it
};

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->wall_period != 0;
}

static struct error *open_wall(struct source *source)
{
	struct wall *wall = (struct wall *)source;
	struct process *process = source->process;
	pid_t tid = task_find_alive(process->pid);
	struct proc_text trial;
	if (tid && !proc_text_read(process->pid, tid, &trial) && errno == EPERM)
		return access_explain_ptrace(process->pid, tid, errno);
	wall->last_round = clock_now();
	wall->next_round = wall->last_round + MIN(source->wants->wall_period, SLICE);

	if (process->wanted->nostop) {
		source->mechanism = "/proc alone";
		source_warn(source,
			    "with -v nostop, %s gets no stacks from threads that are running",
			    source_collector_name(source));
		return NULL;
	}
	source->mechanism = "/proc and ptrace interrupts";
	source_warn(source,
		    "%s interrupts threads that are running, with ptrace\n  As after any signal, a "
		    "read or write may then come back short. -v nostop refuses this.",
		    source_collector_name(source));
	return NULL;
}

static void emit_pending(struct source *source, struct thread *thread, struct wall_thread *own)
{
	if (own->state) {
		Wire__Stamp *stamp =
			BODY(Stamp, stamp, .time = clock_now(), .frame = own->stack.frame);
		source_emit(source, thread,
			    BODY(Event, event, .kind = WIRE__EVENT__KIND__SAMPLE, .stamp = stamp,
				 .state = (char *)own->state, .name = (char *)own->call,
				 .duration = own->pending_time, .caller_name = own->stack.caller));
	}
	own->pending_time = 0;
	own->asked_at = 0;
}

// Returns whether the stack was saved. With `only_whole`, a truncated stack is not.
static bool save_stack(struct source *source, struct wall_thread *own,
		       const Wire__Snapshot *snapshot, bool only_whole)
{
	saved_stack_clear(&own->stack);
	struct unwound stack;
	stack_unwind(&source->process->space, snapshot, &stack);
	if (only_whole && !stack_is_complete(&stack))
		return false;
	own->stack = source->subscription->sink->save_stack(source->subscription, &stack);
	return true;
}

// A restarted call may get another number, but keeps the arguments and registers that follow it.
static struct fingerprint fingerprint_of(const struct proc_text *text)
{
	struct fingerprint fingerprint = { .runs = task_runs_in(text->schedstat) };
	const char *after_number = strchr(text->syscall, ' ');
	if (after_number)
		HASH_VALUE(after_number, strlen(after_number), fingerprint.call_hash);
	return fingerprint;
}

// Returns whether /proc was enough. If not, the thread must be interrupted for its stack.
static bool sample_from_proc(struct source *source, const struct thread *thread,
			     struct wall_thread *own, const struct proc_text *text)
{
	struct proc_sample sample = proc_sample_take(&source->process->space, thread->tid, text);
	cleanup_message Wire__Snapshot *snapshot = sample.snapshot;
	own->state = sample.state;
	own->call = sample.call;
	if (!sample.state)
		return true;
	bool may_interrupt = !source->process->wanted->nostop && !own->is_refused &&
			     strcmp(sample.state, "uninterruptible") != 0;
	return save_stack(source, own, snapshot, may_interrupt);
}

static void sample_thread(struct wall *wall, struct thread *thread, int64_t now)
{
	struct source *source = &wall->source;
	struct wall_thread *own = source_thread(source, thread);
	int64_t covered_since = subscription_coverage(source->subscription, thread)->since;
	int64_t duration = now - MAX(wall->last_round, covered_since);
	if (own->asked_at && now - own->asked_at < ANSWER_TIMEOUT) {
		own->pending_time += duration;
		return;
	}
	struct proc_text text;
	if (!proc_text_read(source->process->pid, thread->tid, &text))
		return;

	struct fingerprint fingerprint = fingerprint_of(&text);
	bool is_unchanged = fingerprint.call_hash &&
			    fingerprint.call_hash == own->fingerprint.call_hash &&
			    fingerprint.runs == own->fingerprint.runs;
	own->fingerprint = fingerprint;
	own->pending_time += duration;
	if (is_unchanged || sample_from_proc(source, thread, own, &text)) {
		emit_pending(source, thread, own);
		return;
	}
	own->asked_at = now;
	source_request_sample(source, thread, true);
}

static int64_t poll_wall(struct source *source, bool exact)
{
	(void)exact;
	struct wall *wall = (struct wall *)source;
	int64_t now = clock_now();
	if (now < wall->next_round)
		return wall->next_round;
	space_keep_fresh(&source->process->space);
	hash_each(thread, source->process->threads)
		if (source_covers(source, thread))
			sample_thread(wall, thread, now);

	// The step is random, so that samples cannot keep time with a cycle of the program. The
	// pause lasts at least as long as the round did, so that sampling takes at most half a
	// core.
	int64_t period = source->wants->wall_period;
	int64_t step = period * 3 / 4 + (int64_t)((double)period / 2 * (double)random() / RAND_MAX);
	int64_t end = clock_now();
	wall->last_round = now;
	wall->next_round = MAX(now + step, end + (end - now));
	return wall->next_round;
}

static void on_report(struct source *source, const Wire__Message *report)
{
	if (report->body_case != WIRE__MESSAGE__BODY_SAMPLE)
		return;
	const Wire__Sample *sample = report->sample;
	struct thread *thread = process_find_thread(source->process, sample->tid);
	if (!thread || !source_covers(source, thread))
		return;
	struct wall_thread *own = source_thread(source, thread);
	// A sample with neither a stack nor a refusal answers the request of another source.
	if (!own->asked_at || (!sample->snapshot && !*sample->refusal))
		return;
	if (*sample->refusal) {
		own->is_refused = true;
		source_note_loss(source,
				 "threads could not be interrupted, so their stacks are missing "
				 "while they run",
				 1);
	}
	save_stack(source, own, sample->snapshot ?: BODY(Snapshot, snapshot), false);
	if (sample->snapshot && !strcmp(own->state, "running"))
		own->call = proc_call_name(sample->call);
	emit_pending(source, thread, own);
	// The thread needs a CPU once more to go back to its wait.
	own->fingerprint.runs = sample->runs + 1;
}

static void close_thread(struct source *source, struct thread *thread)
{
	struct wall_thread *own = source_thread(source, thread);
	own->is_refused = false;
}

static void notify(struct source *source, const struct notice *notice)
{
	if (notice->kind != NOTICE_THREAD_GONE)
		return;
	struct wall_thread *own = source_thread(source, notice->thread);
	saved_stack_clear(&own->stack);
}

const struct source_type wall_source = {
	.position = 30,
	.size = sizeof(struct wall),
	.thread_size = sizeof(struct wall_thread),
	.is_wanted = is_wanted,
	.open = open_wall,
	.close_thread = close_thread,
	.poll = poll_wall,
	.notify = notify,
	.on_report = on_report,
};
