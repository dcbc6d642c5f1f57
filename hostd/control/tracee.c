// One thread under the tracer.
#include "hostd/control/tracee.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <utlist.h>

#include "hostd/control/seize.h"
#include "hostd/control/software.h"
#include "hostd/control/target.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/resumed.h"
#include "hostd/kernel/task.h"
#include "hostd/symbols/python_copy.h"

enum {
	SECOND_TRIES = 3,
	BACKLOG_LIMIT = 64 << 20, // with more bytes queued for the agent, stacks are left out
	OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		  PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
		  PTRACE_O_TRACESYSGOOD,
};

bool trace(enum __ptrace_request request, pid_t tid, uintptr_t address, uintptr_t data)
{
	return !exec_lock_is_void(tid) && ptrace(request, tid, address, data) >= 0;
}

struct call_text {
	pid_t tid;
	char *text;
	size_t size;
};

static long read_call_unlocked(void *data)
{
	const struct call_text *call = data;
	return task_read(call->tid, call->tid, "syscall", call->text, call->size);
}

static bool read_call(pid_t tid, char *text, size_t size)
{
	return exec_lock_run(tid, read_call_unlocked, &(struct call_text){ tid, text, size }) ==
	       true;
}

struct stopped_thread tracee_reach(pid_t tid)
{
	return (struct stopped_thread){
		.tid = tid, .trace = trace, .read_memory = memory_read, .read_call = read_call
	};
}

bool tracee_get_registers(const struct tracee *tracee, struct registers *ret)
{
	struct stopped_thread thread = tracee_reach(tracee->tid);
	thread.first_argument = tracee->first_argument;
	return arch_get_registers(&thread, ret);
}

bool tracee_set_registers(const struct tracee *tracee, const struct registers *registers)
{
	struct stopped_thread thread = tracee_reach(tracee->tid);
	return arch_set_registers(&thread, registers);
}

bool tracee_get_vectors(const struct tracee *tracee, void *ret)
{
	uint8_t set[arch_vector_set.size];
	struct iovec where = { set, sizeof(set) };
	if (!trace(PTRACE_GETREGSET, tracee->tid, arch_vector_set.note_type, (uintptr_t)&where))
		return false;
	memcpy(ret, set + ARCH_VECTORS_AT, ARCH_VECTORS * ARCH_VECTOR_BYTES);
	return true;
}

bool tracee_in_foreign_call(const struct tracee *tracee, const struct registers *registers)
{
	if (arch_call_is_surely_native(registers))
		return false;
	uint8_t code[ARCH_CALL_LENGTH] = { 0 };
	tracee_read(tracee, arch_call_address(registers), code, sizeof(code));
	return arch_call_is_foreign(registers, code);
}

int tracee_borrow_fd(const struct tracee *tracee, int fd)
{
	cleanup_close int process = (int)syscall(SYS_pidfd_open, tracee->target->pid, 0);
	return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

Wire__Snapshot *tracee_snapshot(const struct tracee *tracee, const struct registers *registers)
{
	if (tracee->target->tracer->agent.out.size > BACKLOG_LIMIT)
		return NEW_BODY(Snapshot, snapshot);
	uint64_t dwarf_registers[ARCH_DWARF_REGISTERS];
	arch_dwarf_registers(registers, dwarf_registers);
	uint64_t thread_pointer = arch_thread_pointer(registers);
	Wire__Snapshot *snapshot = memory_snapshot(tracee->tid, dwarf_registers, thread_pointer);
	if (tracee->target->python.interpreters)
		python_copy_to_snapshot(&tracee->target->python, tracee->tid, thread_pointer,
					snapshot);
	return snapshot;
}

static void add_for_variables(const struct tracee *tracee, const struct registers *registers,
			      Wire__Snapshot *snapshot)
{
	snapshot->thread_pointer = arch_thread_pointer(registers);
	snapshot->vectors.data = xcalloc(ARCH_VECTORS, ARCH_VECTOR_BYTES);
	if (tracee_get_vectors(tracee, snapshot->vectors.data))
		snapshot->vectors.len = ARCH_VECTORS * ARCH_VECTOR_BYTES;
	snapshot->red_zone.data = xcalloc(1, ARCH_RED_ZONE);
	if (tracee_read(tracee, arch_sp(registers) - ARCH_RED_ZONE, snapshot->red_zone.data,
			ARCH_RED_ZONE))
		snapshot->red_zone.len = ARCH_RED_ZONE;
}

Wire__Snapshot *tracee_snapshot_in_place(const struct tracee *tracee,
					 const struct registers *registers)
{
	Wire__Snapshot *snapshot =
		NEW_BODY(Snapshot, snapshot, .held_tid = tracee->tid,
			 .registers = xcalloc(ARCH_DWARF_REGISTERS, sizeof(uint64_t)),
			 .n_registers = ARCH_DWARF_REGISTERS);
	arch_dwarf_registers(registers, snapshot->registers);
	add_for_variables(tracee, registers, snapshot);
	return snapshot;
}

bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
	return memory_read(tracee->tid, address, bytes, size) == size;
}

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid)
{
	struct tracee *tracee;
	HASH_FIND_INT(tracer->tracees, &tid, tracee);
	return tracee;
}

struct tracee *tracee_new(struct tracer *tracer, pid_t tid, enum tracee_state state)
{
	struct tracee *stale = tracee_find(tracer, tid);
	if (stale)
		tracee_free(tracer, stale);
	struct tracee *tracee =
		NEW(struct tracee, .tid = tid, .state = state, .since = clock_now());
	HASH_ADD_INT(tracer->tracees, tid, tracee);
	return tracee;
}

void tracee_join(struct tracee *tracee, struct target *target)
{
	tracee->target = target;
	DL_APPEND(target->tracees, tracee);
	target->count[tracee->state]++;
}

void tracee_free(struct tracer *tracer, struct tracee *tracee)
{
	struct target *target = tracee->target;
	if (target) {
		if (tracee->sample_wanted) // the agent waits for an answer
			tracee_send_sample(tracee, NULL, false);
		hardware_disarm_all(tracee);
		signals_forget(tracee);
		waits_forget(tracee);
		target_forget_thread(target, tracee->tid);
		target->count[tracee->state]--;
		DL_DELETE(target->tracees, tracee);
	}
	HASH_DEL(tracer->tracees, tracee);
	following_clear(&tracee->following);
	free(tracee->calls);
	free(tracee);
}

void tracee_set_state(struct tracee *tracee, enum tracee_state state)
{
	if (tracee->target) {
		tracee->target->count[tracee->state]--;
		tracee->target->count[state]++;
	}
	tracee->state = state;
}

// Returns NULL if the thread is dying, or is a new one that is traced already but not yet reported.
static struct error *explain_refusal(const struct target *target, pid_t tid, int code)
{
	struct task_status status;
	if (code == ESRCH || !task_status(target->pid, tid, &status) || status.tracer == getpid() ||
	    !task_is_alive(target->pid, tid))
		return NULL;
	return access_explain_ptrace(target->pid, tid, code);
}

struct error *tracee_seize(struct target *target, pid_t tid, struct tracee **ret)
{
	struct tracee *tracee = tracee_find(target->tracer, tid);
	*ret = NULL;
	if (tracee && tracee->state != TRACEE_UNTRACED) {
		*ret = tracee->target == target ? tracee : NULL;
		return NULL;
	}
	int code = target->in_exec ? EAGAIN : seize_thread(target->pid, tid, OPTIONS);
	// An exec may just have passed this id from a thread that has ended to one that lives.
	for (int i = 0; i < SECOND_TRIES && code == EPERM && tid == target->pid; i++)
		code = seize_thread(target->pid, tid, OPTIONS);
	target->in_exec = code == EAGAIN;
	if (target->in_exec)
		return error_os(code, "pid %d is in the midst of an exec", target->pid);
	if (code)
		return explain_refusal(target, tid, code);
	if (!tracee || tracee->target != target) {
		tracee = tracee_new(target->tracer, tid, TRACEE_UNTRACED);
		tracee_join(tracee, target);
	}
	tracee_set_state(tracee, TRACEE_RUNNING);
	*ret = tracee;
	return NULL;
}

void tracee_interrupt(struct tracee *tracee)
{
	if (tracee->state != TRACEE_RUNNING)
		return;
	if (waits_must_not_be_interrupted(tracee) && tracee_is_needed(tracee))
		return;
	trace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
	tracee_set_state(tracee, TRACEE_STOPPING);
}

// Returns the number of the system call as the program made it, before any restart; or -1.
static long original_call_number(const struct tracee *tracee, const struct registers *registers)
{
	uint64_t arguments[4];
	for (size_t i = 0; i < LENGTH(arguments); i++)
		arguments[i] = arch_call_argument(registers, i);
	return resumed_call_number(tracee->tid, arch_call_number(registers), arguments);
}

void tracee_send_sample(struct tracee *tracee, const struct registers *registers, bool ran)
{
	long call = registers ? original_call_number(tracee, registers) : -1;
	uint64_t address = 0;
	// A thread that waits for a CPU just after a breakpoint has not spent its time there.
	if (registers && jumps_is_waiting(tracee, registers))
		call = -1;
	else if (ran && registers && call < 0 &&
		 arch_pc(registers) - tracee->trapped_at > ARCH_LONGEST_INSTRUCTION)
		address = arch_pc(registers);
	cleanup_message Wire__Snapshot *snapshot =
		registers && tracee->stack_wanted ? tracee_snapshot(tracee, registers) : NULL;
	if (snapshot && tracee->variables_wanted)
		add_for_variables(tracee, registers, snapshot);
	if (snapshot && !ran && tracee->state == TRACEE_STOPPED && tracee->target->all_stopped)
		snapshot->held_tid = tracee->tid;
	char schedule[96] = "";
	if (snapshot && call >= 0)
		task_read(tracee->target->pid, tracee->tid, "schedstat", schedule,
			  sizeof(schedule));
	tracee->sample_wanted = false;
	tracee->stack_wanted = false;
	tracee->variables_wanted = false;
	// It leaves once the thread has been let go.
	frame_pack(&tracee->target->tracer->agent.out,
		   MESSAGE(SAMPLE, sample,
			   BODY(Sample, sample, .pid = tracee->target->pid, .tid = tracee->tid,
				.address = address, .snapshot = snapshot, .call = call,
				.runs = task_runs_in(schedule))));
}

static bool stops_at_calls(const struct tracee *tracee)
{
	return tracee->wait.followed || tracee->wait.awaits_handler || tracee->following.is_on ||
	       shield_covers(tracee);
}

bool tracee_waits_for_traced_child(const struct tracee *tracee)
{
	const struct tracee *child = tracee_find(tracee->target->tracer, tracee->vfork_child);
	return child && child->shares_memory && child->target == tracee->target;
}

bool tracee_is_needed(const struct tracee *tracee)
{
	const struct target *target = tracee->target;
	if (tracee->exiting)
		return tracee->awaits_death && target->watched;
	return target->watched || tracee->wait.awaits_handler ||
	       (stops_at_calls(tracee) && target->interests);
}

static bool must_stop(const struct tracee *tracee)
{
	if (tracee->awaited_answers || tracee->sample_wanted ||
	    tracee->step_over.stage == STEP_OVER_WANTED)
		return true;
	// A child that shares the memory runs on: its parent cannot stop until the child has called
	// exec.
	return !tracee->shares_memory && !tracee->exiting && target_wants_stop(tracee->target);
}

static void resume(struct tracee *tracee, int signal, enum tracee_state state)
{
	bool will_stop = stops_at_calls(tracee);
	if (!will_stop)
		tracee->in_call = false;
	debug_registers_load(tracee);
	trace(will_stop ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, 0, signal);
	tracee_set_state(tracee, state);
}

void tracee_pass(struct tracee *tracee, int signal)
{
	// Any stop uses up a pending interrupt, so it is asked for again.
	bool stop = must_stop(tracee) || !tracee_is_needed(tracee) || tracee->wait.cut_short ||
		    jumps_has_asked_for_stop(tracee);
	if (stop)
		trace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
	resume(tracee, signal, stop ? TRACEE_STOPPING : TRACEE_RUNNING);
}

void tracee_let_go(struct tracee *tracee)
{
	if (tracee->state != TRACEE_STOPPED || must_stop(tracee))
		return;
	if (tracee->signals.held) {
		tracee_pass(tracee, signals_take_held(tracee));
		return;
	}
	software_review_step_over(tracee);
	waits_note_resume(tracee);
	waits_look_for_handler(tracee);
	if (tracee_is_needed(tracee)) {
		if (!tracee->group_stopped) {
			resume(tracee, 0, TRACEE_RUNNING);
			return;
		}
		trace(PTRACE_LISTEN, tracee->tid, 0, 0);
		tracee_set_state(tracee, TRACEE_RUNNING);
		return;
	}
	hardware_disarm_all(tracee);
	debug_registers_lift(tracee);
	if (!trace(PTRACE_DETACH, tracee->tid, 0, 0))
		tracee_set_state(tracee, TRACEE_STOPPING); // killed: its end is yet to be reported
	else if (tracee->wait.interruptions && !tracee->exiting && !tracee->shares_memory)
		tracee_set_state(tracee, TRACEE_UNTRACED);
	else
		tracee_free(tracee->target->tracer, tracee);
}
