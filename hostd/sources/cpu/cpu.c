// The source of CPU samples. Each thread gets the cheapest mechanism that the host allows:
// inherited per-CPU perf events, a perf event and a ring of its own, or interrupts by the tracer.
// With any of them, a thread's samples and its unsampled time add up to what the kernel has charged
// it.
#include "hostd/sources/cpu/cpu.h"

#include "hostd/code/stub_sites.h"
#include "hostd/control/trial.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/percpu.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/python/interpreter.h"
#include "hostd/symbols/kallsyms.h"

enum {
	DRAINS_A_RING = 4, // in the time that it takes to fill
	THREAD_RING = -1,  // a record's ring, where that is not a CPU's index
};

static const char *const mechanism_names[] = {
	[CPU_UNDECIDED] = NULL,
	[CPU_INHERITED] = "perf events",
	[CPU_THREAD_RING] = "perf events, a ring a thread",
	[CPU_INTERRUPTS] = "ptrace interrupts (fallback)",
	[CPU_REFUSED] = "CPU time only, no samples",
};

struct sampling cpu_perf_settings(const struct cpu *cpu)
{
	return (struct sampling){
		.period = cpu->source.wants->period,
		.stacks = cpu->source.wants->stacks,
		.kernel = cpu->samples_kernel,
		.chain = cpu->has_go,
	};
}

void cpu_note_fill_time(struct cpu *cpu, int64_t fill_time)
{
	if (!fill_time || (cpu->shortest_fill_time && cpu->shortest_fill_time <= fill_time))
		return;
	cpu->shortest_fill_time = fill_time;
	cpu->source.drain_interval = MAX(fill_time / DRAINS_A_RING, MILLISECOND);
}

void cpu_emit_sample(struct cpu *cpu, struct thread *thread, Wire__Event *event)
{
	cpu_thread(cpu, thread)->account.sampled += event->cpu_time;
	event->kind = WIRE__EVENT__KIND__SAMPLE;
	source_emit(&cpu->source, thread, event);
}

void cpu_refuse(struct cpu *cpu, struct thread *thread, const char *why)
{
	cpu_thread(cpu, thread)->mechanism = CPU_REFUSED;
	source_report_mechanism(&cpu->source, thread, clock_now());
	source_note_loss(&cpu->source,
			 "threads could not be sampled: their CPU time shows as unsampled", 1);
	if (!cpu->refusals.first_reason)
		cpu->refusals.first_reason = xstrdup(why);
	idset_add(&cpu->refusals.threads, thread->number, thread->number);
}

static void clear_refusals(struct refusals *refusals)
{
	free(take_ptr(refusals->first_reason));
	idset_clear(&refusals->threads);
}

static void warn_of_refusals(struct cpu *cpu)
{
	struct refusals *refusals = &cpu->refusals;
	if (!refusals->first_reason)
		return;
	cleanup_free char *threads = idset_format(&refusals->threads);
	if (!refusals->has_warned)
		source_warn(&cpu->source, "%s gets no samples from threads %s of pid %d: %s",
			    source_collector_name(&cpu->source), threads, cpu->source.process->pid,
			    refusals->first_reason);
	refusals->has_warned = true;
	clear_refusals(refusals);
}

static void choose_mechanism(struct cpu *cpu, struct thread *thread)
{
	struct cpu_thread *own = cpu_thread(cpu, thread);
	if (inherited_add_thread(cpu, thread)) {
		own->mechanism = CPU_INHERITED;
		return;
	}
	if (!source_covers(&cpu->source, thread))
		return;

	if (cpu->follows_python) {
		own->mechanism = CPU_INTERRUPTS;
		interrupts_add_thread(cpu, thread,
				      "Python's frames can be read only in a stopped thread");
		return;
	}
	int code = thread_ring_open(cpu, thread);
	if (!code) {
		own->mechanism = CPU_THREAD_RING;
		return;
	}

	cleanup_free char *why = access_explain_perf(code);
	if (cpu->source.process->wanted->nostop) {
		cleanup_free char *refusal =
			xasprintf("%s, and -v nostop forbids sampling by interrupts", why);
		cpu_refuse(cpu, thread, refusal);
		return;
	}
	pid_t pid = cpu->source.process->pid;
	int ptrace_code = trial_trace_thread(pid, thread->tid);
	if (ptrace_code) {
		cleanup_free char *refusal =
			access_explain_sampling(pid, thread->tid, code, ptrace_code);
		cpu_refuse(cpu, thread, refusal);
		return;
	}
	own->mechanism = CPU_INTERRUPTS;
	interrupts_add_thread(cpu, thread, why);
}

static void drop_mechanism(struct cpu_thread *own)
{
	ring_unmap(&own->ring);
	free(take_ptr(own->counted_events));
	own->mechanism = CPU_UNDECIDED;
}

static void choose_missing_mechanisms(struct cpu *cpu)
{
	hash_each(thread, cpu->source.process->threads) {
		if (cpu_thread(cpu, thread)->mechanism != CPU_UNDECIDED)
			continue;
		choose_mechanism(cpu, thread);
		// A thread's first mechanism counts from when the rules began to cover the thread.
		const struct thread_coverage *coverage =
			subscription_coverage(cpu->source.subscription, thread);
		int64_t time = coverage->reported_mechanism ? clock_now() : coverage->since;
		source_report_mechanism(&cpu->source, thread, time);
	}
}

static bool may_sample_kernel(const struct cpu *cpu)
{
	if (!cpu->source.wants->stacks)
		return false;
	struct sampling settings = { .period = SECOND, .stacks = true, .kernel = true };
	cleanup_close int trial = perf_open_sampling(0, -1, &settings);
	return trial >= 0 && kallsyms_is_readable();
}

// New rules may make the per-CPU events worth their cost. All threads then change over to them.
static void prepare_for_rules(struct cpu *cpu)
{
	if (cpu->inherited.events || cpu->follows_python)
		return;
	cpu->samples_kernel = may_sample_kernel(cpu);
	if (!inherited_open(cpu))
		return;
	hash_each(thread, cpu->source.process->threads)
		drop_mechanism(cpu_thread(cpu, thread));
}

// An exec or a library can bring Python or Go, for which all threads change their mechanism.
static void review_languages(struct cpu *cpu)
{
	struct process *process = cpu->source.process;
	if (!cpu->source.wants->stacks || cpu->seen_changes == process->space.changes)
		return;
	cpu->seen_changes = process->space.changes;
	bool has_go = space_has_go(&process->space);
	bool follows_python = python_of(&process->space) && !process->wanted->nostop;
	if (follows_python && !cpu->follows_python)
		follows_python = !trial_trace_thread(process->pid, task_find_alive(process->pid));
	if (has_go == cpu->has_go && follows_python == cpu->follows_python)
		return;
	cpu->source.subscription->sink->drain(process);
	cpu->has_go = has_go;
	cpu->follows_python = follows_python;
	if (cpu->inherited.events)
		percpu_close(cpu->inherited.events);
	cpu->inherited = (struct inherited){ 0 };
	hash_each(thread, process->threads)
		drop_mechanism(cpu_thread(cpu, thread));
	prepare_for_rules(cpu);
}

// Fails if threads are to be sampled and none of them can be.
static struct error *start(struct source *source)
{
	struct cpu *cpu = (struct cpu *)source;
	choose_missing_mechanisms(cpu);
	hash_each(thread, source->process->threads)
		if (source_covers(source, thread) &&
		    cpu_thread(cpu, thread)->mechanism != CPU_REFUSED)
			return NULL;
	if (!cpu->refusals.first_reason)
		return NULL;
	struct error *err = error_new("%s cannot sample pid %d: %s", source_collector_name(source),
				      source->process->pid, cpu->refusals.first_reason);
	clear_refusals(&cpu->refusals);
	return err;
}

static void open_thread(struct source *source, struct thread *thread)
{
	unsampled_open_thread((struct cpu *)source, thread);
}

static void close_thread(struct source *source, struct thread *thread)
{
	struct cpu *cpu = (struct cpu *)source;
	struct cpu_thread *own = cpu_thread(cpu, thread);
	unsampled_close_thread(cpu, thread);
	// Inherited events stay: the thread may yet create one that is covered.
	if (own->mechanism != CPU_INHERITED)
		drop_mechanism(own);
}

static const char *thread_mechanism(struct source *source, struct thread *thread)
{
	struct cpu *cpu = (struct cpu *)source;
	enum cpu_mechanism mechanism = cpu_thread(cpu, thread)->mechanism;
	if (mechanism == CPU_INTERRUPTS && cpu->follows_python)
		return "ptrace interrupts, for Python";
	return mechanism_names[mechanism];
}

static void notify(struct source *source, const struct notice *notice)
{
	struct cpu *cpu = (struct cpu *)source;
	switch (notice->kind) {
	case NOTICE_NEW_RULES:
		review_languages(cpu);
		prepare_for_rules(cpu);
		break;
	case NOTICE_THREAD_BORN:
		choose_missing_mechanisms(cpu);
		break;
	case NOTICE_THREAD_GONE:
		drop_mechanism(cpu_thread(cpu, notice->thread));
		break;
	case NOTICE_UPDATED:
		review_languages(cpu);
		choose_missing_mechanisms(cpu);
		inherited_note_scan(cpu);
		unsampled_emit(cpu, notice->exact);
		unsampled_emit_departed(cpu, notice->departed_cpu);
		warn_of_refusals(cpu);
		break;
	default:
		break;
	}
}

static void drain(struct source *source, struct records *ret)
{
	struct cpu *cpu = (struct cpu *)source;
	if (cpu->inherited.events)
		inherited_drain(cpu, ret);
	hash_each(thread, source->process->threads)
		ring_drain(&cpu_thread(cpu, thread)->ring, source, THREAD_RING, ret);
}

// The stub is not the application's code, and no stack leads out of it. Its time is left unsampled.
static bool is_in_stub(const struct space *space, const struct record *record)
{
	const Wire__Snapshot *snapshot = record->snapshot;
	if (snapshot && snapshot->n_registers == ARCH_DWARF_REGISTERS)
		return stub_sites_hold(space, snapshot->registers[ARCH_DWARF_PC]);
	return stub_sites_hold(space, record->address);
}

static void on_record(struct source *source, struct thread *thread, const struct record *record,
		      int64_t time)
{
	struct cpu *cpu = (struct cpu *)source;
	struct cpu_thread *own = cpu_thread(cpu, thread);
	const struct thread_coverage *coverage =
		subscription_coverage(source->subscription, thread);
	bool is_per_cpu = record->ring != THREAD_RING;
	// Any record in a CPU's ring shows that the thread has inherited the events.
	if (is_per_cpu && own->mechanism == CPU_UNDECIDED) {
		own->mechanism = CPU_INHERITED;
		source_report_mechanism(source, thread, coverage->since);
	}
	if (record->kind != RECORD_SAMPLE)
		return;
	if (is_per_cpu && !inherited_counts(cpu, own, record))
		return;
	if (!coverage->is_on || time < coverage->since)
		return;
	if (is_in_stub(&source->process->space, record))
		return;
	thread->active_at = MAX(thread->active_at, time);
	unsampled_note_sample(cpu, thread, time);
	cpu_emit_sample(cpu, thread,
			BODY(Event, event, .stamp = BODY(Stamp, stamp, .time = time),
			     .address = record->address, .snapshot = record->snapshot,
			     .cpu_time = source->wants->period));
}

static int64_t poll_cpu(struct source *source, bool exact)
{
	// An exact poll wants the past, and the answer to an interrupt would only come later.
	return exact ? NEVER : interrupts_poll((struct cpu *)source);
}

static void on_report(struct source *source, const Wire__Message *report)
{
	if (report->body_case == WIRE__MESSAGE__BODY_SAMPLE)
		interrupts_on_sample((struct cpu *)source, report->sample);
}

static void close_cpu(struct source *source)
{
	struct cpu *cpu = (struct cpu *)source;
	if (cpu->inherited.events)
		percpu_close(cpu->inherited.events);
	clear_refusals(&cpu->refusals);
}

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->period != 0;
}

const struct source_type cpu_source = {
	.position = 60,
	.size = sizeof(struct cpu),
	.thread_size = sizeof(struct cpu_thread),
	.is_wanted = is_wanted,
	.open_thread = open_thread,
	.close_thread = close_thread,
	.start = start,
	.poll = poll_cpu,
	.close = close_cpu,
	.thread_mechanism = thread_mechanism,
	.notify = notify,
	.drain = drain,
	.on_record = on_record,
	.on_report = on_report,
};
