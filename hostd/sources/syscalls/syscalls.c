// The source of system calls. I/O comes from BPF where the host allows it, and otherwise from jumps
// in libc's wrappers. Where neither will do, or every call is wanted, the calls come from the
// tracer.
#include "hostd/sources/syscalls/syscalls.h"

#include "hostd/sources/jumps/jumps.h"
#include "protocol/mechanisms.h"

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->io || subscription->wants->syscalls;
}

static struct syscalls *syscalls_of(struct source *source)
{
	return (struct syscalls *)source;
}

// Whether the BPF program gives all that is wanted.
static bool sums_suffice(const struct source *source)
{
	return !source->wants->syscalls && !source->wants->stacks && !source->wants->metadata;
}

static void name_mechanism(struct source *source, const char *mechanism)
{
	source->mechanism = mechanism;
	hash_each(thread, source->process->threads)
		if (source_covers(source, thread))
			source_report_mechanism(source, thread, clock_now());
}

static void use_ptrace(struct source *source, const char *reason)
{
	struct syscalls *syscalls = syscalls_of(source);
	syscalls->awaits_libc = false;
	string_set(&syscalls->fallback_reason, reason);
	syscalls_ptrace_switch(source, true);
	name_mechanism(source, MECHANISM_CALL_STOPS);
	source_warn(source,
		    "%s stops its threads at each system call, with ptrace: that adds tens of "
		    "microseconds to a call, and to its duration\n  It uses no jumps, as %s. "
		    "%s-v nostop refuses this.",
		    source_collector_name(source), reason,
		    sums_suffice(source) && geteuid() != 0 ? "With root, it uses BPF. " : "");
}

// Whether the process has only its program and the dynamic loader so far.
static bool is_starting(const struct space *space)
{
	size_t files = 0;
	bool has_loader = false;
	array_each(region, space->regions, space->count) {
		files += region->inode != 0;
		has_loader |= starts_with(path_base(region->object->path), "ld-linux");
	}
	return has_loader && files <= 2;
}

static void use_jumps_or_ptrace(struct source *source)
{
	struct syscalls *syscalls = syscalls_of(source);
	struct shared *shared;
	space_refresh(&source->process->space);
	cleanup_error struct error *err = jumps_open(source->process, &shared);
	syscalls->awaits_libc = !err && is_starting(&source->process->space);
	if (!err && !syscalls->awaits_libc)
		err = syscalls_jump_open(source);
	if (err) {
		use_ptrace(source, err->message);
		return;
	}
	syscalls_ptrace_switch(source, syscalls->awaits_libc);
	name_mechanism(source, MECHANISM_JUMPS);
}

static struct error *choose_mechanism(struct source *source)
{
	Wire__Hooking hooking = source->process->wanted->hooking;
	bool may_use_bpf = hooking == WIRE__HOOKING__AUTO || hooking == WIRE__HOOKING__KERNEL;
	if (may_use_bpf && sums_suffice(source) && syscalls_bpf_open(source))
		return NULL;
	if (source->process->wanted->nostop)
		return error_new(
			"here it would stop threads at each system call, which -v nostop forbids");
	if (source->wants->syscalls) {
		use_ptrace(source, "it wants every call, and not only those of I/O");
		return NULL;
	}
	source->needs_plan = true;
	use_jumps_or_ptrace(source);
	return NULL;
}

// A new program may have another C library, or none yet.
static void add_to_plan(struct source *source, struct source_plan *plan)
{
	struct syscalls *syscalls = syscalls_of(source);
	if (syscalls->jumps && is_starting(&source->process->space))
		syscalls_jump_close(source);
	if (!syscalls->jumps && (syscalls->awaits_libc || !source->is_traced))
		use_jumps_or_ptrace(source);
	if (syscalls->awaits_libc) {
		plan->has_jumps = true;
		plan->may_change = true;
	}
	cleanup_error struct error *err = syscalls->jumps ? syscalls_jump_plan(source, plan) : NULL;
	if (err) {
		syscalls_jump_close(source);
		use_ptrace(source, err->message);
	}
}

static struct error *start(struct source *source)
{
	struct syscalls *syscalls = syscalls_of(source);
	if (syscalls->jumps)
		syscalls_jump_choose_threads(source);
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
	bool is_wanted_io = event->is_io && (!event->is_metadata || source->wants->metadata);
	if (!is_wanted_io && !source->wants->syscalls)
		return;
	if (event->lacks_file && event->stamp->use == WIRE__STAMP__USE__SUMS)
		source_note_loss(source,
				 "calls are under [others], as there was no room for the "
				 "names of their files",
				 event->count);
	if (event->dropped && keeps_events)
		subscription->sink->note_dropped(subscription, event->dropped);
	if (event->stamp->use == WIRE__STAMP__USE__SINGLY && !keeps_events)
		return;
	Wire__Event copy = *event;
	// Another collector may have asked for these.
	if (!source->wants->metadata) {
		copy.offset = 0;
		copy.access = IO_ACCESS_UNKNOWN;
	}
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
		source_note_loss(source, FOREIGN_CALL_REASON, event->count);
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
	struct syscalls *syscalls = syscalls_of(source);
	if (syscalls->jumps)
		syscalls_jump_notify(source, notice);
	else if (syscalls->sums)
		syscalls_bpf_notify(source, notice);
	else
		syscalls_ptrace_notify(source, notice);
}

static void describe(struct source *source, Wire__HookStates *ret)
{
	const struct syscalls *syscalls = syscalls_of(source);
	Wire__HookState *state =
		source_describe_hook(source, "system calls", source->mechanism, ret);
	if (syscalls->jumps)
		syscalls_jump_describe(source, state);
	if (syscalls->fallback_reason)
		state->reason = xstrdup(syscalls->fallback_reason);
}

static void close_source(struct source *source)
{
	syscalls_bpf_close(source);
	syscalls_jump_close(source);
	free(syscalls_of(source)->fallback_reason);
}

const struct source_type syscalls_source = {
	.position = 40,
	.size = sizeof(struct syscalls),
	.thread_size = sizeof(struct syscalls_thread),
	.is_wanted = is_wanted,
	.open = choose_mechanism,
	.start = start,
	.close = close_source,
	.notify = notify,
	.plan = add_to_plan,
	.on_report = on_report,
	.describe_hooks = describe,
};
