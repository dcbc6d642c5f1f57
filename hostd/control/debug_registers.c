// Watchpoints that ptrace writes into the processor's debug registers.
#include "hostd/control/debug_registers.h"

#include <sched.h>
#include <sys/wait.h>

#include "hostd/control/guardian.h"
#include "hostd/control/target.h"
#include "hostd/kernel/task.h"

#define RESCUE_TIMEOUT (5 * SECOND)

struct error *debug_registers_begin(struct target *target)
{
	if (!guardian_tell_debug_registers(target->tracer->guardian, target->pid, true))
		return error_new("the guardian process has died");
	target->uses_debug_registers = true;
	return NULL;
}

void debug_registers_end(struct target *target)
{
	bool is_any_left = false;
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		is_any_left |= tracee->debug_registers.is_set;
	if (target->uses_debug_registers && !is_any_left)
		guardian_tell_debug_registers(target->tracer->guardian, target->pid, false);
}

int debug_registers_want(struct tracee *tracee, const struct trigger *triggers, size_t count)
{
	struct stopped_thread thread = tracee_reach(tracee->tid);
	if (count && count > arch_count_trigger_slots(&thread))
		return ENOSPC;
	struct debug_registers *registers = &tracee->debug_registers;
	memcpy(registers->triggers, triggers, count * sizeof(*triggers));
	registers->count = count;
	if (!count)
		registers->passing = (struct passing){ 0 };
	registers->is_stale = true;
	return 0;
}

static bool switch_off(pid_t tid)
{
	struct stopped_thread thread = tracee_reach(tid);
	return arch_load_triggers(&thread, NULL, 0, &(struct passing){ 0 });
}

void debug_registers_lift(struct tracee *tracee)
{
	struct debug_registers *registers = &tracee->debug_registers;
	if (registers->is_set && switch_off(tracee->tid)) {
		registers->is_set = false;
		registers->is_stale = true;
	}
}

void debug_registers_load(struct tracee *tracee)
{
	struct debug_registers *registers = &tracee->debug_registers;
	if (!registers->is_stale)
		return;
	debug_registers_lift(tracee);
	struct stopped_thread thread = tracee_reach(tracee->tid);
	if (registers->count) {
		// After a failure, some may be set all the same.
		arch_load_triggers(&thread, registers->triggers, registers->count,
				   &registers->passing);
		registers->is_set = true;
	}
	registers->is_stale = false;
}

static bool is_from_debug_register(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

bool debug_registers_sent(const struct tracee *tracee, const siginfo_t *info)
{
	return tracee->target->uses_debug_registers && is_from_debug_register(info);
}

size_t debug_registers_take_fired(struct tracee *tracee, struct trigger *ret)
{
	struct debug_registers *registers = &tracee->debug_registers;
	struct stopped_thread thread = tracee_reach(tracee->tid);
	bool was_passing = registers->passing.exit_count;
	unsigned fired = arch_find_fired(&thread, registers->triggers, registers->count,
					 &registers->passing);
	registers->is_stale |= was_passing || registers->passing.exit_count;
	size_t count = 0;
	for (size_t i = 0; i < registers->count; i++)
		if (fired >> i & 1)
			ret[count++] = registers->triggers[i];
	return count;
}

// Clears a thread that has stopped, and lets it go with any signal that is the application's own.
static void rescue_thread(pid_t tid, int status)
{
	siginfo_t info;
	bool has_signal = !(status >> 16) && !ptrace(PTRACE_GETSIGINFO, tid, 0, &info) &&
			  !is_from_debug_register(&info);
	switch_off(tid);
	ptrace(PTRACE_DETACH, tid, 0, has_signal ? (long)info.si_signo : 0L);
}

void debug_registers_rescue(pid_t pid)
{
	cleanup_free pid_t *tids = NULL;
	size_t count = task_list(pid, &tids);
	int64_t deadline = clock_now() + RESCUE_TIMEOUT;
	size_t seized = 0;
	array_each(tid, tids, count) {
		// A dying tracer closes its descriptors before it lets its threads go.
		while (ptrace(PTRACE_SEIZE, *tid, 0, 0) && errno == EPERM &&
		       task_is_alive(pid, *tid) && clock_now() < deadline)
			sched_yield();
		seized += ptrace(PTRACE_INTERRUPT, *tid, 0, 0) == 0;
	}
	for (; seized; seized--) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);
		if (tid > 0 && WIFSTOPPED(status))
			rescue_thread(tid, status);
	}
}
