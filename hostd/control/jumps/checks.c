// Whether a stopped process can run the stub and the runtime without harm.
#include "hostd/control/jumps/checks.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>

#include "hostd/control/jumps/seccomp.h"

#define ARGUMENT(index) (1U << (index))

// Every system call that the stub or the runtime makes.
static const struct seccomp_call calls[] = {
	{ SYS_rt_sigprocmask, ARGUMENT(0), { SIG_BLOCK } },
	{ SYS_rt_sigprocmask, ARGUMENT(0), { SIG_SETMASK } },
	{ SYS_mmap, ARGUMENT(2) | ARGUMENT(3), { 0, 0, PROT_READ | PROT_EXEC, MAPPING_FLAGS } },
	{ SYS_mmap, ARGUMENT(2) | ARGUMENT(3), { 0, 0, PROT_READ | PROT_WRITE, MAPPING_FLAGS } },
	{ SYS_madvise, ARGUMENT(2), { 0, 0, MADV_WIPEONFORK } },
	{ SYS_madvise, ARGUMENT(2), { 0, 0, MADV_DONTDUMP } },
	{ SYS_shmat, ARGUMENT(1) | ARGUMENT(2), { 0 } },
	{ SYS_gettid, 0, { 0 } },
	{ SYS_getpid, 0, { 0 } },
	{ SYS_clock_gettime, ARGUMENT(0), { CLOCK_MONOTONIC } },
	{ SYS_futex, ARGUMENT(1), { 0, FUTEX_WAKE } },
	{ SYS_futex, ARGUMENT(1), { 0, FUTEX_WAIT_BITSET } },
	{ SYS_process_vm_readv, 0, { 0 } },
	{ SYS_readlinkat, 0, { 0 } },
	{ SYS_lseek, ARGUMENT(2), { 0, 0, SEEK_CUR } },
	{ SYS_getsockopt, ARGUMENT(1), { 0, SOL_SOCKET } },
	{ SYS_getsockname, 0, { 0 } },
	{ SYS_getpeername, 0, { 0 } },
	RUNTIME_OWN_CALLS
};

// The runtime reads each thread's id from the thread's control block. A program that has just begun
// has none, but it has only one thread, too.
static bool has_control_block(const struct tracee *tracee)
{
	struct registers registers;
	uint64_t first_word;
	if (!tracee_get_registers(tracee, &registers))
		return true;
	return tracee_read(tracee, arch_thread_pointer(&registers), &first_word,
			   sizeof(first_word));
}

struct error *checks_run(const struct target *target, bool trusts_seccomp)
{
	cleanup_free pid_t *tids = NULL;
	size_t count = 0;
	bool all_have_blocks = true;
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		if (tracee->exiting || tracee->shares_memory || tracee->state == TRACEE_UNTRACED)
			continue;
		array_push(tids, count, tracee->tid);
		all_have_blocks &= has_control_block(tracee);
	}
	if (count > 1 && !all_have_blocks)
		return error_new("its threads were not made by a C library");
	return seccomp_check(target->pid, tids, count, calls, LENGTH(calls), trusts_seccomp);
}
