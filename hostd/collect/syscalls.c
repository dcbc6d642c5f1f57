// Gets runs their threads' system calls.
#include "hostd/collect/syscalls.h"

#include "hostd/collect/recording.h"
#include "hostd/kernel/iosums.h"
#include "protocol/mechanisms.h"

static bool is_wanted(const struct run *run)
{
	return (run->wants->io || run->wants->syscalls) && !run->failure;
}

bool syscalls_are_traced(const struct run *run)
{
	return is_wanted(run) && !run->uses_bpf;
}

struct error *syscalls_start(struct run *run)
{
	struct facilities *facilities = run->process->facilities;
	if (!is_wanted(run))
		return NULL;
	bool may_sum = !run->wants->syscalls && !run->wants->stacks;
	if (may_sum && !facilities->iosums && !facilities->lacks_bpf)
		facilities->lacks_bpf = !(facilities->iosums = iosums_open());
	run->uses_bpf = may_sum && facilities->iosums &&
			iosums_watch(facilities->iosums, run->process->pid, true);
	run->mechanism = run->uses_bpf ? "BPF" : MECHANISM_CALL_STOPS;
	if (run->uses_bpf)
		return NULL;
	if (run->process->wanted->nostop)
		return error_new(
			"here it would stop threads at each system call, which -v nostop forbids");
	strings_addf(&run->process->warnings,
		     "%s stops its threads at each system call, with ptrace: that adds tens of "
		     "microseconds to a call, and to its duration\n  %s-v nostop refuses this.",
		     run->description->name, may_sum ? "With root, it uses BPF. " : "");
	return NULL;
}

// Among the runs of all experiments that use BPF on a pid: whether there is any, and whether one
// covers the thread or has yet to meet it.
static bool is_summed(const struct facilities *facilities, pid_t pid, pid_t tid)
{
	array_each(process, facilities->processes, facilities->process_count) {
		struct thread *thread = process_find_thread(*process, tid);
		for (struct run *run = (*process)->runs; run && (!pid || (*process)->pid == pid);
		     run = run->next)
			if (run->uses_bpf && (!thread || ruleset_covers(&run->rules, thread->number,
									tid, thread->name)))
				return true;
	}
	return false;
}

void syscalls_stop(struct run *run)
{
	struct facilities *facilities = run->process->facilities;
	if (!run->uses_bpf)
		return;
	run->uses_bpf = false;
	if (is_summed(facilities, run->process->pid, 0))
		return;
	iosums_watch(facilities->iosums, run->process->pid, false);
	hash_each(thread, run->process->threads)
		iosums_skip(facilities->iosums, thread->tid, false);
	if (!is_summed(facilities, 0, 0))
		iosums_close(take_ptr(facilities->iosums));
}

// What the runs of all experiments together want the tracer to report of a thread.
static Wire__Follow wanted_of_tracer(const struct facilities *facilities, pid_t pid, pid_t tid)
{
	Wire__Follow follow = *BODY(Follow, follow, .pid = pid, .tid = tid);
	array_each(process, facilities->processes, facilities->process_count) {
		const struct thread *thread = process_find_thread(*process, tid);
		if ((*process)->pid != pid || !thread)
			continue;
		for (const struct cover *cover = thread->covers; cover; cover = cover->next) {
			if (!cover->followed)
				continue;
			follow.on = true;
			follow.all |= cover->run->wants->syscalls;
			follow.with_stacks |= cover->run->wants->stacks;
		}
	}
	return follow;
}

void syscalls_follow_again(const struct process *process, const struct thread *thread)
{
	Wire__Follow follow = wanted_of_tracer(process->facilities, process->pid, thread->tid);
	if (follow.on)
		channel_send(process->facilities->tracer, MESSAGE(FOLLOW, follow, &follow));
}

void syscalls_review(struct cover *cover, const struct thread *thread)
{
	const struct run *run = cover->run;
	const struct process *process = run->process;
	struct facilities *facilities = process->facilities;
	// BPF sums a thread until it is told not to, so that none is missed from birth.
	if (run->uses_bpf)
		iosums_skip(facilities->iosums, thread->tid,
			    run->rules.count && !cover->on && !thread->ended &&
				    !is_summed(facilities, process->pid, thread->tid));
	bool follow = cover->on && syscalls_are_traced(run);
	if (follow == cover->followed)
		return;
	Wire__Follow before = wanted_of_tracer(facilities, process->pid, thread->tid);
	cover->followed = follow;
	Wire__Follow after = wanted_of_tracer(facilities, process->pid, thread->tid);
	if (follow || !message_equal(&before, &after))
		channel_send(facilities->tracer, MESSAGE(FOLLOW, follow, &after));
}

static void deliver(struct run *run, struct thread *thread, const Wire__Event *event)
{
	if (event->kind == WIRE__EVENT__KIND__REFUSED) {
		run_note_loss(run, "threads could not be traced, and their calls are missing", 1);
		if (!run->warned_of_refusal)
			strings_addf(&run->process->warnings, "%s: %s", run->description->name,
				     event->name);
		run->warned_of_refusal = true;
		return;
	}
	if (event->kind == WIRE__EVENT__KIND__FOREIGN_CALL) {
		run_note_loss(run,
			      "system calls were 32-bit ones (int $0x80 or x32), and are left out",
			      event->count);
		return;
	}
	if (!event->is_io && !run->wants->syscalls)
		return;
	if (event->lacks_file && event->stamp->use == WIRE__STAMP__USE__SUMS)
		run_note_loss(run,
			      "calls are under [others], as the kernel had no room for the names "
			      "of their files",
			      event->count);
	if (event->dropped && run->description->keeps_events)
		recording_note_dropped(run, event->dropped);
	if (event->stamp->use != WIRE__STAMP__USE__SINGLY || run->description->keeps_events)
		run_deliver(run, thread, (Wire__Event[]){ *event });
}

void syscalls_on_event(struct facilities *facilities, const Wire__Event *event, bool from_bpf)
{
	array_each(process, facilities->processes, facilities->process_count) {
		for (struct run *run = (*process)->runs; run && (*process)->pid == event->pid;
		     run = run->next) {
			if (!is_wanted(run) || run->uses_bpf != from_bpf)
				continue;
			// A thread's last calls can arrive after it has been seen to end.
			struct thread *thread = event->stamp
							? process_meet_thread(*process, event->tid,
									      event->stamp->time)
							: process_find_thread(*process, event->tid);
			if (thread && run_cover(run, thread)->on)
				deliver(run, thread, event);
		}
	}
}

static void on_sum(void *facilities, const Wire__Event *event)
{
	syscalls_on_event(facilities, event, true);
}

void syscalls_drain(struct process *process)
{
	struct facilities *facilities = process->facilities;
	if (!facilities->iosums || !is_summed(facilities, process->pid, 0))
		return;
	int64_t lost = iosums_drain(facilities->iosums, on_sum, facilities);
	array_each(each, facilities->processes, lost ? facilities->process_count : 0)
		for (struct run *run = (*each)->runs; run; run = run->next)
			if (run->uses_bpf)
				run_note_loss(run,
					      "calls on this host were not counted, as the "
					      "kernel had no room for them",
					      lost);
}
