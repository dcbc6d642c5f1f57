// Passes on the time of calls that have not returned yet. A thread that hangs is then seen to, and
// a long call's time lies in the time slices in which it passed.
#include "hostd/sources/hooks/open_calls.h"

#include "hostd/kernel/memory.h"
#include "hostd/sources/hooks/calls.h"
#include "hostd/stacks/proc_sample.h"
#include "hostd/stacks/python_frames.h"
#include "hostd/stacks/stack.h"

struct error *open_calls_prepare(struct hooks *hooks, struct hook *hook)
{
	const Wire__Step *step = steps_find(hook->wanted, EXPSH_WHILE_OPEN);
	hook->program.open_step = step;
	if (!step)
		return NULL;
	if (!hook->wanted->calls || !hook->wanted->calls->level)
		return error_new("EXPSH_WHILE_OPEN needs a hook with a level");
	for (size_t i = 0; i < MIN(step->n_keys, EXPSH_STEP_KEYS); i++)
		TRY(step_variables_find_own(hooks->variables, step->keys[i],
					    &hook->program.open_keys[i]));
	hooks->watches_open_calls = true;
	if (calls_is_on_instructions(hook))
		hooks->sampled_hook = hook;
	return NULL;
}

static struct thread_area *find_area(const struct hooks *hooks, const struct thread *thread)
{
	const struct shared *shared = hooks->user.shared;
	return runtime_find_thread(shared->segment, shared->thread_count, thread->tid);
}

// An exception or a longjmp may have left the call.
static bool is_still_running(const struct process *process, pid_t tid,
			     const struct level_call *call)
{
	if (call->caller) {
		uint64_t caller = 0;
		memory_read(tid, call->sp, &caller, sizeof(caller));
		return caller == call->caller;
	}
	struct proc_text text;
	struct proc_call waiting;
	return proc_text_read(process->pid, tid, &text) && proc_call_parse(&text, &waiting) &&
	       waiting.sp == call->sp;
}

static void forget_stack(struct open_stack *known)
{
	saved_stack_clear(&known->stack);
	known->id = 0;
}

// Takes the call's time so far from the thread, and returns it. The result is 0 if the call has
// ended since `seen` was copied.
static int64_t take_time(const struct hooks *hooks, struct level_call *call,
			 const struct level_call *seen)
{
	int64_t until = clock_now() - hooks->user.shared->clock_offset - 2 * LONG_CALL;
	int64_t counted = seen->time;
	if (counted <= 0 || counted >= until || LOAD(call->sp) != seen->sp ||
	    !__atomic_compare_exchange_n(&call->time, &counted, until, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		return 0;
	return until - counted;
}

static void emit_open_call(struct hooks *hooks, struct thread *thread, struct thread_area *area,
			   unsigned level, bool is_nested)
{
	struct source *source = &hooks->source;
	struct level_call *call = &area->open_calls[hooks->user.index][level];
	struct level_call seen = *call;
	const struct action *closing = segment_heap(hooks->user.shared->segment, seen.closing);
	const struct hook *hook = hooks_find_by_settings(hooks, closing->settings);
	int64_t age = clock_now() - hooks->user.shared->clock_offset - seen.began;
	if (!hook || !hook->program.open_step || age < 2 * LONG_CALL ||
	    !is_still_running(source->process, thread->tid, &seen))
		return;

	// take_time succeeds only if the call is still open. What is read before it therefore
	// belongs to this call.
	int64_t keys[EXPSH_STEP_KEYS] = { 0 };
	for (size_t i = 0; i < MIN(hook->program.open_step->n_keys, LENGTH(keys)); i++)
		keys[i] = area->values[hook->program.open_keys[i]];
	struct open_stack *known = &((struct hooked_thread *)source_thread(source, thread))->open;
	cleanup_message Wire__Snapshot *snapshot = NULL;
	if (hook->wanted->with_stack && known->id != seen.began) {
		snapshot = memory_snapshot(thread->tid, seen.entry.registers, area->thread_pointer);
		snapshot->thread_pointer = area->thread_pointer;
		python_add_to_snapshot(&source->process->space, thread->tid, snapshot);
	}
	int64_t duration = take_time(hooks, call, &seen);
	if (!duration)
		return;
	if (snapshot) {
		forget_stack(known);
		known->stack = calls_save_stack(hooks, hook, snapshot, seen.caller);
		known->id = seen.began;
	}
	int64_t middle = clock_now() - MIN(duration, SLICE) / 2;
	calls_emit(hooks, hook, thread, hook->wanted->with_stack ? &known->stack : NULL,
		   BODY(Event, event, .kind = WIRE__EVENT__KIND__OPEN_CALL,
			.stamp = BODY(Stamp, stamp, .time = middle), .address = closing->function,
			.caller = seen.caller, .args = seen.args, .n_args = LENGTH(seen.args),
			.duration = duration, .is_nested = is_nested,
			.totals = BODY(Totals, totals, .step = -1, .keys = keys,
				       .n_keys = LENGTH(keys))));
}

static bool is_open(const struct hooks *hooks, const struct level_call *call)
{
	return LOAD(call->sp) && call->serial == hooks->user.serial;
}

// Returns a number that changes with each call of the sampled hook's level, or -1 during one.
static int64_t last_call_of(const struct hooks *hooks, const struct thread *thread)
{
	const struct thread_area *area = find_area(hooks, thread);
	if (!area)
		return 0;
	unsigned level = hooks->sampled_hook->wanted->calls->level - 1;
	const struct level_call *call = &area->open_calls[hooks->user.index][level];
	return is_open(hooks, call) ? -1 : LOAD(call->began);
}

// A wait is unhooked if it began before the hooks were set, or at a place that has no jump.
static void sample_unhooked_wait(struct hooks *hooks, struct thread *thread, Wire__Stamp stamp,
				 int64_t duration)
{
	struct source *source = &hooks->source;
	const struct hook *hook = hooks->sampled_hook;
	int64_t last_call = last_call_of(hooks, thread);
	struct proc_text text;
	struct proc_call waiting;
	if (last_call < 0 || !proc_text_read(source->process->pid, thread->tid, &text) ||
	    !proc_call_parse(&text, &waiting) || last_call_of(hooks, thread) != last_call)
		return;
	if (waiting.number != hook->wanted->calls->system_call &&
	    waiting.number != SYS_restart_syscall)
		return;

	struct open_stack *known = &((struct hooked_thread *)source_thread(source, thread))->open;
	unsigned hash;
	HASH_VALUE(&text, sizeof(text), hash);
	int64_t id = -(int64_t)hash - 1; // negative, as a hooked call's id is its start time
	if (known->id != id) {
		struct space *space = &source->process->space;
		struct proc_sample sample = proc_sample_take(space, thread->tid, &text);
		cleanup_message Wire__Snapshot *snapshot = sample.snapshot;
		if (!sample.state ||
		    strcmp(sample.call, proc_call_name(hook->wanted->calls->system_call)) != 0)
			return;
		forget_stack(known);
		known->stack = calls_save_stack(hooks, hook, snapshot, 0);
		known->id = id;
	}
	calls_emit(hooks, hook, thread, &known->stack,
		   BODY(Event, event, .kind = WIRE__EVENT__KIND__SAMPLE, .stamp = &stamp,
			.args = waiting.arguments, .n_args = LENGTH(waiting.arguments),
			.duration = duration));
}

static void poll_thread(struct hooks *hooks, struct thread *thread, int64_t now)
{
	struct thread_area *area = find_area(hooks, thread);
	bool is_nested = false;
	for (unsigned level = 0; area && level < EXPSH_LEVELS; level++) {
		if (!is_open(hooks, &area->open_calls[hooks->user.index][level]))
			continue;
		emit_open_call(hooks, thread, area, level, is_nested);
		is_nested = true;
	}
	int64_t since = subscription_coverage(hooks->source.subscription, thread)->since;
	int64_t duration = MAX(now - MAX(hooks->polled_at, since), 0);
	Wire__Stamp *stamp = BODY(Stamp, stamp, .time = now - MIN(duration, SLICE) / 2);
	if (hooks->sampled_hook)
		sample_unhooked_wait(hooks, thread, *stamp, duration);
	source_emit(&hooks->source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__TIMER, .stamp = stamp,
			 .has_frame = true, .duration = duration));
}

void open_calls_poll(struct hooks *hooks)
{
	if (!hooks->uses_jumps || !hooks->watches_open_calls || !hooks->polled_at)
		return;
	int64_t now = clock_now();
	hash_each(thread, hooks->source.process->threads)
		if (source_covers(&hooks->source, thread) && !thread->ended)
			poll_thread(hooks, thread, now);
	hooks->polled_at = now;
}

void open_calls_close_thread(struct hooks *hooks, struct thread *thread)
{
	struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	forget_stack(&hooked->open);
	struct thread_area *area = hooks->uses_jumps ? find_area(hooks, thread) : NULL;
	for (unsigned level = 0; area && level < EXPSH_LEVELS; level++)
		STORE(area->open_calls[hooks->user.index][level].sp, 0);
}
