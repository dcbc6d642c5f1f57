// The scheduler's switches.
#include "hostd/sources/trace/scheduler.h"

#include <linux/perf_event.h>

#include "hostd/kernel/access.h"

// The rings are sized for a switch this often.
#define EXPECTED_INTERVAL (20 * MICROSECOND)

static struct error *explain(int code)
{
	cleanup_free char *why = access_explain_perf(code);
	return error_new("the scheduler's switches cannot be had: %s", why);
}

struct error *scheduler_open(const struct process *process, struct percpu **ret)
{
	const struct sampling how = { .period = EXPECTED_INTERVAL, .switches = true };
	*ret = percpu_open(HASH_COUNT(process->threads), &process->facilities->cpu_rings, &how);
	if (!*ret)
		return explain(errno);
	hash_each(thread, process->threads) {
		int code = percpu_add_thread(*ret, thread->tid);
		if (code)
			return explain(code);
	}
	return NULL;
}

static const char *state_after(const struct record *record)
{
	if (!(record->flags & PERF_RECORD_MISC_SWITCH_OUT))
		return "running";
	if (record->flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		return "preempted";
	return "sleeping";
}

void scheduler_emit(struct source *source, const struct percpu *switches, struct thread *thread,
		    const struct record *record, int64_t time)
{
	source_emit(source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__SCHEDULE,
			 .stamp = BODY(Stamp, stamp, .time = time),
			 .state = (char *)state_after(record),
			 .cpu = cpu_rings_cpu(switches->rings, record->ring)));
}
