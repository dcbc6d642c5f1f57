// Samples threads by the clock on the wall.
#include "hostd/collect/wall.h"

#include "hostd/collect/mpi.h"
#include "hostd/collect/stacks.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"

#define ANSWER_TIMEOUT (2 * SECOND)

struct error *wall_start(struct run *run)
{
	struct process *process = run->process;
	if (!run->wants->wall_period)
		return NULL;
	pid_t tid = task_find_alive(process->pid);
	if (tid && !stacks_glimpse(process->pid, tid, &(struct glimpse){ 0 }) && errno == EPERM)
		return access_explain_ptrace(process->pid, tid, errno);
	run->last_wall = clock_now();
	run->next_wall = run->last_wall + MIN(run->wants->wall_period, SLICE);
	run->mechanism = process->wanted->nostop ? "/proc alone" : "/proc and ptrace interrupts";
	strings_addf(&process->warnings,
		     process->wanted->nostop
			     ? "with -v nostop, %s gets no stacks from threads that are running"
			     : "%s interrupts threads that are running, with ptrace\n  As after "
			       "any signal, a read or write may then come back short. -v nostop "
			       "refuses this.",
		     run->description->name);
	return NULL;
}

static void deliver(struct cover *cover, struct thread *thread, int64_t duration)
{
	const struct walled *walled = &cover->walled;
	if (walled->state)
		run_deliver(cover->run, thread,
			    BODY(Event, event, .kind = WIRE__EVENT__KIND__SAMPLE,
				 .stamp = BODY(Stamp, stamp, .time = clock_now(),
					       .frame = walled->frame),
				 .state = (char *)walled->state, .name = (char *)walled->call,
				 .duration = duration, .result = walled->caller));
}

// Gives whether it has a frame, which with `only_whole` it may not.
static bool take_stack(struct cover *cover, const Wire__Snapshot *snapshot, bool only_whole)
{
	struct run *run = cover->run;
	struct process *process = run->process;
	struct walled *walled = &cover->walled;
	if (run->engine != &mpi_engine)
		return (walled->frame = stacks_unwind(&process->space, process->journal, snapshot,
						      only_whole ? STACKS_ONLY_WHOLE : 0)) != 0;
	struct unwound stack;
	stacks_walk(&process->space, snapshot, &stack);
	if (only_whole && !stack.is_whole)
		return false;
	walled->caller = mpi_cut(run, &stack);
	stack.count *= !!walled->caller;
	stack.is_whole &= !!walled->caller;
	return (walled->frame = stacks_record(&process->space, process->journal, &stack, 0)) != 0;
}

// A call that is restarted may get another number, but keeps its arguments and registers.
static struct sign sign_of(const struct glimpse *glimpse)
{
	const char *rest = strchr(glimpse->line, ' ');
	struct sign sign = { .runs = task_runs_in(glimpse->schedule) };
	if (rest)
		HASH_VALUE(rest, strlen(rest), sign.line);
	return sign;
}

// Gives whether the thread must be interrupted for its stack.
static bool look_anew(struct cover *cover, const struct thread *thread,
		      const struct glimpse *glimpse)
{
	struct process *process = cover->run->process;
	struct walled *walled = &cover->walled;
	struct sighting sighting = stacks_sight(process->pid, thread->tid, glimpse);
	cleanup_message Wire__Snapshot *snapshot = sighting.snapshot;
	bool may_interrupt = !process->wanted->nostop && cover->source != SOURCE_REFUSED &&
			     sighting.state && strchr("rs", *sighting.state);
	walled->state = sighting.state;
	walled->call = sighting.call;
	return sighting.state && !take_stack(cover, snapshot, may_interrupt);
}

static void sample(struct cover *cover, struct thread *thread, int64_t now)
{
	struct process *process = cover->run->process;
	struct walled *walled = &cover->walled;
	int64_t duration = now - MAX(cover->run->last_wall, cover->since);
	if (walled->asked_at && now - walled->asked_at < ANSWER_TIMEOUT) {
		walled->owed += duration;
		return;
	}
	struct glimpse glimpse;
	if (!stacks_glimpse(process->pid, thread->tid, &glimpse))
		return;

	struct sign sign = sign_of(&glimpse);
	bool is_same =
		sign.line && sign.line == walled->sign.line && sign.runs == walled->sign.runs;
	walled->sign = sign;
	walled->owed += duration;
	if (!is_same && look_anew(cover, thread, &glimpse)) {
		walled->asked_at = now;
		channel_send(process->facilities->tracer,
			     MESSAGE(INTERRUPT, interrupt,
				     BODY(Interrupt, interrupt, .pid = process->pid,
					  .tid = thread->tid, .with_stack = true)));
		return;
	}
	deliver(cover, thread, walled->owed);
	walled->owed = walled->asked_at = 0;
}

void wall_tick(struct run *run)
{
	int64_t now = clock_now(), period = run->wants->wall_period;
	if (!run->next_wall || now < run->next_wall)
		return;
	space_keep_fresh(&run->process->space);
	hash_each(thread, run->process->threads) {
		struct cover *cover = run_cover(run, thread);
		if (cover->on)
			sample(cover, thread, now);
	}
	// Uneven steps cannot keep time with the program. Nor may this take over half of a core.
	int64_t end = clock_now();
	run->last_wall = now;
	run->next_wall = MAX(now + period * 3 / 4 +
				     (int64_t)((double)period / 2 * (double)random() / RAND_MAX),
			     end + (end - now));
}

void wall_on_sample(struct process *process, const Wire__Sample *sample)
{
	struct thread *thread = process_find_thread(process, sample->tid);
	for (struct cover *cover = thread ? thread->covers : NULL; cover; cover = cover->next) {
		struct walled *walled = &cover->walled;
		if (!cover->on || !walled->asked_at || !(sample->snapshot || *sample->refusal))
			continue;
		if (*sample->refusal) {
			cover->source = SOURCE_REFUSED;
			run_note_loss(cover->run,
				      "threads could not be interrupted, so their stacks are "
				      "missing while they run",
				      1);
		}
		take_stack(cover, sample->snapshot ?: BODY(Snapshot, snapshot), false);
		if (sample->snapshot && !strcmp(walled->state, "running"))
			walled->call = stacks_call_name(sample->call);
		deliver(cover, thread, walled->owed);
		walled->owed = walled->asked_at = 0;
		walled->sign.runs = sample->runs + 1; // it goes back to its wait
	}
}
