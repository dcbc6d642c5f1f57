// The source of system calls. I/O comes from BPF where the host allows it. Otherwise, and where
// every call or its stack is wanted, the calls come from the tracer.
#include "hostd/sources/syscalls/syscalls.h"

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->io || subscription->wants->syscalls;
}

static struct error *choose_mechanism(struct source *source)
{
	bool sums_suffice = !source->wants->syscalls && !source->wants->stacks;
	if (sums_suffice && syscalls_bpf_open(source))
		return NULL;
	if (source->process->wanted->nostop)
		return error_new(
			"here it would stop threads at each system call, which -v nostop forbids");
	syscalls_ptrace_open(source);
	source_warn(source,
		    "%s stops its threads at each system call, with ptrace: that adds tens of "
		    "microseconds to a call, and to its duration\n  %s-v nostop refuses this.",
		    source_collector_name(source), sums_suffice ? "With root, it uses BPF. " : "");
	return NULL;
}

static void note_refusal(struct source *source, const char *why)
{
	struct syscalls *syscalls = (struct syscalls *)source;
	source_note_loss(source, "threads could not be traced, and their calls are missing", 1);
	if (!syscalls->has_warned_of_refusal)
		source_warn(source, "%s: %s", source_collector_name(source), why);
	syscalls->has_warned_of_refusal = true;
}

static void emit_call(struct source *source, struct thread *thread, const Wire__Event *event)
{
	struct subscription *subscription = source->subscription;
	bool keeps_events = subscription->description->keeps_events;
	if (!event->is_io && !source->wants->syscalls)
		return;
	if (event->lacks_file && event->stamp->use == WIRE__STAMP__USE__SUMS)
		source_note_loss(source,
				 "calls are under [others], as the kernel had no room for the "
				 "names of their files",
				 event->count);
	if (event->dropped && keeps_events)
		subscription->sink->note_dropped(subscription, event->dropped);
	if (event->stamp->use == WIRE__STAMP__USE__SINGLY && !keeps_events)
		return;
	Wire__Event copy = *event;
	source_emit(source, thread, &copy);
}

void syscalls_take(struct source *source, const Wire__Event *event)
{
	// A thread's last calls can arrive after it has been seen to end, so a call meets it anew.
	struct thread *thread;
	if (event->stamp)
		thread = source_meet_thread(source, event->tid, event->stamp->time);
	else
		thread = process_find_thread(source->process, event->tid);
	if (!thread || !source_covers(source, thread))
		return;

	if (event->kind == WIRE__EVENT__KIND__REFUSED)
		note_refusal(source, event->name);
	else if (event->kind == WIRE__EVENT__KIND__FOREIGN_CALL)
		source_note_loss(
			source,
			"system calls were 32-bit ones (int $0x80 or x32), and are left out",
			event->count);
	else
		emit_call(source, thread, event);
}

static void on_report(struct source *source, const Wire__Message *report)
{
	if (source->is_traced && report->body_case == WIRE__MESSAGE__BODY_EVENT &&
	    !report->event->hook)
		syscalls_take(source, report->event);
}

static void notify(struct source *source, const struct notice *notice)
{
	if (source->is_traced)
		syscalls_ptrace_notify(source, notice);
	else
		syscalls_bpf_notify(source, notice);
}

const struct source_type syscalls_source = {
	.position = 40,
	.size = sizeof(struct syscalls),
	.thread_size = sizeof(struct syscalls_thread),
	.is_wanted = is_wanted,
	.open = choose_mechanism,
	.close = syscalls_bpf_close,
	.notify = notify,
	.on_report = on_report,
};
