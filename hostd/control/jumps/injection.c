// Has a stopped thread make system calls for the tracer.
#include "hostd/control/jumps/injection.h"

#include <sched.h>
#include <sys/wait.h>

#include "hostd/kernel/memory.h"

#define CALL_PATIENCE (5 * SECOND)
#define BUSY_WAIT (200 * MICROSECOND)

enum {
	GET_RSEQ_CONFIGURATION = 0x420f, // a request of ptrace, from Linux 5.13
	RSEQ_SECTION_AT = 8,		 // in struct rseq
	STOP_AT_CALL = SIGTRAP | 0x80,
};

// Gives the thread's next report without consuming it. Returns false if it does not come in time.
static bool peek_report(pid_t tid, siginfo_t *ret)
{
	int64_t began = clock_now();
	for (;;) {
		*ret = (siginfo_t){ 0 };
		if (waitid(P_PID, tid, ret, WEXITED | __WALL | WNOHANG | WNOWAIT))
			return false;
		if (ret->si_pid)
			return true;
		int64_t waited = clock_now() - began;
		if (waited > CALL_PATIENCE)
			return false;
		if (waited < BUSY_WAIT)
			sched_yield();
		else
			usleep(50);
	}
}

static void consume_report(pid_t tid)
{
	waitid(P_PID, tid, &(siginfo_t){ 0 }, WEXITED | __WALL | WNOHANG);
}

static bool is_event_stop(const siginfo_t *report)
{
	return report->si_status >> 8 == PTRACE_EVENT_STOP;
}

// Leaves the thread's next report to the tracer's loop.
static void give_up(struct injection *injection)
{
	injection->is_broken = true;
	tracee_set_state(injection->tracee, TRACEE_STOPPING);
}

// Resumes the thread until it enters or leaves a system call, or with PTRACE_CONT until it obeys an
// interrupt. Returns false at any other report, which is not consumed. Once the thread's signals
// are blocked only SIGSTOP can come, which is passed on.
static bool run_to_stop(struct injection *injection, enum __ptrace_request request, bool is_blocked)
{
	pid_t tid = injection->tracee->tid;
	int signal = 0;
	for (;;) {
		if (request == PTRACE_CONT)
			trace(PTRACE_INTERRUPT, tid, 0, 0);
		siginfo_t report;
		if (!trace(request, tid, 0, signal) || !peek_report(tid, &report) ||
		    report.si_code != CLD_TRAPPED)
			return false;
		bool is_sigstop = is_blocked && report.si_status == SIGSTOP;
		if (report.si_status != STOP_AT_CALL && !is_event_stop(&report) && !is_sigstop)
			return false;
		// A signal that is not consumed is still delivered if the tracer dies.
		if (!is_sigstop)
			consume_report(tid);
		if (is_event_stop(&report))
			injection->tracee->group_stopped = (report.si_status & 0xff) != SIGTRAP;
		if (request == PTRACE_CONT ? is_event_stop(&report)
					   : report.si_status == STOP_AT_CALL)
			return true;
		signal = is_sigstop ? SIGSTOP : 0;
	}
}

static bool run_through_call(struct injection *injection, bool is_blocked)
{
	bool has_entered = run_to_stop(injection, PTRACE_SYSCALL, is_blocked);
	return has_entered && run_to_stop(injection, PTRACE_SYSCALL, is_blocked);
}

// The kernel restarts a restartable sequence that a stop has interrupted only if it finds the
// thread still in it, so the thread is taken to the sequence's abort handler here.
static void leave_restartable_sequence(const struct tracee *tracee, struct registers *registers)
{
	struct {
		uint64_t address;
		uint32_t size, signature, flags, padding;
	} configuration = { 0 };
	struct {
		uint32_t version, flags;
		uint64_t start, length, abort;
	} sequence;
	uint64_t section = 0;
	trace((enum __ptrace_request)GET_RSEQ_CONFIGURATION, tracee->tid, sizeof(configuration),
	      (uintptr_t)&configuration);
	if (configuration.address &&
	    tracee_read(tracee, configuration.address + RSEQ_SECTION_AT, &section,
			sizeof(section)) &&
	    section && tracee_read(tracee, section, &sequence, sizeof(sequence)) &&
	    arch_pc(registers) - sequence.start < sequence.length)
		arch_set_pc(registers, sequence.abort);
}

// Returns 0 for a thread that cannot serve. One in a system call is best: it is in no restartable
// sequence, even where the kernel cannot be asked.
static int rate_thread(const struct tracee *tracee, struct registers *registers)
{
	if (tracee->state != TRACEE_STOPPED || tracee->exiting || tracee->shares_memory ||
	    tracee->signals.held || !tracee_get_registers(tracee, registers) ||
	    tracee_in_foreign_call(tracee, registers))
		return 0;
	return arch_call_number(registers) >= 0 ? 2 : 1;
}

static struct error *try_later(const char *why)
{
	struct error *err = error_new("%s", why);
	err->code = EAGAIN;
	return err;
}

static struct error *choose_thread(struct target *target, struct injection *injection)
{
	int best = 0;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		struct registers registers;
		int rating = rate_thread(tracee, &registers);
		if (rating && arch_pc(&registers) - injection->stub_address < ARCH_STUB_BYTES)
			return try_later("a thread is still in the stub of an earlier tracer");
		if (rating > best) {
			best = rating;
			injection->tracee = tracee;
			injection->before = registers;
		}
	}
	return best ? NULL : error_new("none of its threads can be made to call the kernel");
}

static bool write_code(const struct injection *injection, const uint8_t code[ARCH_STUB_BYTES])
{
	return pwrite(injection->memory, code, ARCH_STUB_BYTES, (off_t)injection->stub_address) ==
	       ARCH_STUB_BYTES;
}

static bool set_call(struct injection *injection, long number,
		     const uint64_t arguments[ARCH_ARGUMENTS])
{
	struct registers registers = injection->before;
	arch_prepare_call(&registers, &injection->stub, injection->stub_address, number, arguments);
	return tracee_set_registers(injection->tracee, &registers);
}

static struct error *start(struct injection *injection)
{
	struct tracee *tracee = injection->tracee;
	leave_restartable_sequence(tracee, &injection->before);
	struct stopped_thread thread = tracee_reach(tracee->tid);
	struct stub *stub = &injection->stub;
	if (!arch_assemble_stub(&thread, &injection->before, stub))
		return try_later("a thread's vector registers could not be put back");
	if (!memory_write(tracee->tid, stub->scratch_address, stub->scratch, sizeof(stub->scratch)))
		return try_later("a thread's stack has no room");
	if (!tracee_read(tracee, injection->stub_address, injection->overwritten,
			 ARCH_STUB_BYTES) ||
	    !write_code(injection, stub->code))
		return error_os(errno, "its code cannot be written to");

	const uint64_t arguments[ARCH_ARGUMENTS] = { SIG_BLOCK,
						     injection->stub_address + stub->all_signals_at,
						     stub->mask_address, sizeof(uint64_t) };
	set_call(injection, SYS_rt_sigprocmask, arguments);
	if (run_to_stop(injection, PTRACE_SYSCALL, false)) {
		if (!run_to_stop(injection, PTRACE_SYSCALL, true))
			give_up(injection);
		return NULL;
	}
	// A thread that has stopped for a signal has not run, and takes the signal where it was.
	give_up(injection);
	struct registers now;
	if (tracee_get_registers(tracee, &now) && arch_pc(&now) == injection->stub_address &&
	    tracee_set_registers(tracee, &injection->before))
		write_code(injection, injection->overwritten);
	return try_later("signals keep arriving");
}

struct error *injection_begin(struct target *target, int memory, uint64_t stub_address,
			      struct injection *ret)
{
	*ret = (struct injection){ .memory = memory, .stub_address = stub_address };
	struct error *err = choose_thread(target, ret);
	if (!err)
		err = start(ret);
	if (err)
		ret->tracee = NULL;
	return err;
}

long injection_call(struct injection *injection, long number,
		    const uint64_t arguments[ARCH_ARGUMENTS])
{
	struct registers registers;
	if (injection->is_broken)
		return -ESRCH;
	if (set_call(injection, number, arguments) && run_through_call(injection, true) &&
	    tracee_get_registers(injection->tracee, &registers))
		return arch_call_result(&registers);
	give_up(injection);
	return -ESRCH;
}

// The registers go back only in the stop of an interrupt, from which the kernel is sure to restart
// the system call that the thread was in.
static bool leave_stub(struct injection *injection)
{
	struct stopped_thread thread = tracee_reach(injection->tracee->tid);
	if (!run_through_call(injection, true) || !run_to_stop(injection, PTRACE_CONT, true) ||
	    !arch_restore_discarded(&thread, &injection->stub) ||
	    !tracee_set_registers(injection->tracee, &injection->before))
		return false;
	write_code(injection, injection->overwritten);
	return true;
}

// A kernel that had moved the pc back to a call no longer knows that a signal's handler is to end
// that call. So the thread enters it again, and is interrupted anew.
static bool return_to_call(struct injection *injection)
{
	if (!arch_call_is_ahead(&injection->before) || arch_call_is_rewound(&injection->before))
		return true;
	struct registers registers;
	if (!run_to_stop(injection, PTRACE_SYSCALL, false) ||
	    !run_to_stop(injection, PTRACE_CONT, false) ||
	    !tracee_get_registers(injection->tracee, &registers))
		return false;
	waits_restart(injection->tracee, &registers);
	return true;
}

void injection_end(struct injection *injection)
{
	if (!injection->tracee)
		return;
	if (!injection->is_broken && !(leave_stub(injection) && return_to_call(injection)))
		give_up(injection);
	injection->tracee = NULL;
}
