// Passes on to a process's sources what the kernel and the tracer report, and collects what they
// ask of the tracer.
#include "hostd/collect/run.h"
#include "hostd/collect/threads.h"

#define process_each_source(source, process)                                                       \
	for (const struct run *run_ = (process)->runs; run_; run_ = run_->next)                    \
		run_each_source(source, run_)

static void take_record(struct process *process, const struct record *record)
{
	struct source *source = record->owner;
	if (record->kind == RECORD_LOST) {
		source_note_loss(source,
				 "samples, calls or other events were lost to a full buffer",
				 (int64_t)record->lost);
		return;
	}
	if (record->kind == RECORD_THROTTLED) {
		source_note_loss(source, "times the kernel throttled sampling", 1);
		return;
	}
	// Child processes inherit perf events too.
	if (record->pid != process->pid)
		return;
	if (record->kind == RECORD_MAPPING) {
		space_map(&process->space, &record->mapping);
		return;
	}
	int64_t time = record->time + process->perf_offset;
	struct thread *thread = process_meet_thread(process, record->tid, time);
	if (record->kind == RECORD_NAME)
		threads_rename(process, thread, record->name, time);
	else
		source->type->on_record(source, thread, record, time);
}

void process_drain(struct process *process)
{
	struct records records = { 0 };
	process_each_source(source, process)
		if (source->type->drain)
			source->type->drain(source, &records);
	records_sort(&records);
	array_each(record, records.items, records.count)
		take_record(process, record);
	records_clear(&records);
}

int64_t process_drain_interval(const struct process *process)
{
	int64_t interval = SLICE;
	process_each_source(source, process)
		if (source->drain_interval)
			interval = MIN(interval, source->drain_interval);
	return interval;
}

void process_notify(struct process *process, const struct notice *notice)
{
	process_each_source(source, process)
		source_notify(source, notice);
}

void process_on_report(struct process *process, const Wire__Message *report)
{
	process_each_source(source, process)
		if (source->type->on_report)
			source->type->on_report(source, report);
}

bool process_needs_births(const struct process *process)
{
	if (process->wanted->nostop)
		return false;
	process_each_source(source, process)
		if (source->needs_births && subscription_is_open(source->subscription))
			return true;
	return false;
}

bool process_needs_plan(const struct process *process)
{
	process_each_source(source, process)
		if (source->needs_plan)
			return true;
	return false;
}

void process_plan(struct process *process, struct source_plan *plan)
{
	process_each_source(source, process)
		if (source->needs_plan)
			source->type->plan(source, plan);
}

void process_describe_hooks(struct process *process, Wire__HookStates *ret)
{
	process_each_source(source, process)
		if (source->type->describe_hooks)
			source->type->describe_hooks(source, ret);
}

void process_note_gap(struct process *process, const char *reason)
{
	process_each_source(source, process)
		if (source->needs_plan)
			source_note_loss(source, reason, 0);
}

void facilities_notify(const struct facilities *facilities, const struct notice *notice)
{
	for (struct source *source = facilities->sources; source; source = source->next_on_host)
		source_notify(source, notice);
}

void facilities_notify_of_thread(const struct facilities *facilities, pid_t pid, pid_t tid,
				 enum notice_kind kind)
{
	array_each(process, facilities->processes, facilities->process_count) {
		if ((*process)->pid != pid)
			continue;
		struct thread *thread = process_find_thread(*process, tid);
		if (thread)
			process_notify(*process,
				       &(struct notice){ .kind = kind, .thread = thread });
	}
}

bool facilities_have_traced_sources(const struct facilities *facilities)
{
	for (struct source *source = facilities->sources; source; source = source->next_on_host)
		if (source->is_traced)
			return true;
	return false;
}
