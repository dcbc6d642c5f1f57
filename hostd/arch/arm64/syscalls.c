// arm64: the registers of a system call.
//
// Before the kernel stops a thread for a signal or an interrupt, it forgets the call's number, and
// moves the pc back to the instruction if it means to make the call again. So the instructions at
// the pc tell where the thread is, and x8 which call that is.
#include <elf.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/strings.h"
#include "hostd/arch/arm64/signal_frame.h"
#include "hostd/arch/arm64/words.h"

enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	STOP_AT_CALL = SIGTRAP | 0x80,
	DIRECTION =
		7, // in a stop at a call, the kernel shows 0 in x7 at the entry, and 1 at the exit
	NUMBER = 8,
};

// On the pc of a call that the tracer has rewound. The processor drops the tag, but the kernel does
// not recognize the address, and so makes the very same call, and not restart_syscall.
#define REWOUND (UINT64_C(1) << 56)

const uint8_t arch_call_instruction[] = { 0x01, 0x00, 0x00, 0xd4 };
const uint8_t *const arch_foreign_call_instruction = NULL;

static bool transfer(const struct stopped_thread *thread, enum __ptrace_request request,
		     unsigned set, void *bytes, size_t size)
{
	struct iovec where = { bytes, size };
	// A 32-bit program's registers come in another layout, which is left alone.
	return thread->trace(request, thread->tid, set, (uintptr_t)&where) && where.iov_len == size;
}

static bool is_stop_at_call(const struct stopped_thread *thread)
{
	siginfo_t info;
	return thread->trace(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info) &&
	       info.si_code == STOP_AT_CALL;
}

static bool has_call_at(const struct stopped_thread *thread, uint64_t address)
{
	uint32_t word = 0;
	thread->read_memory(thread->tid, address, &word, sizeof(word));
	return word == SYSTEM_CALL;
}

// A thread that has just come back from a handler looks like one whose call has just failed. But
// below its stack pointer lies the signal's frame, with these very registers.
static bool has_left_handler(const struct stopped_thread *thread, const struct registers *registers)
{
	static uint8_t below[4 * sizeof(struct signal_frame)];
	const size_t compared = offsetof(struct user_regs_struct, pstate);
	for (size_t size = sizeof(below); size > sizeof(struct signal_frame); size -= size / 4)
		if (thread->read_memory(thread->tid, registers->raw.sp - size, below, size) == size)
			return memmem(below, size, &registers->raw, compared);
	return false;
}

// The kernel still has the first argument, and /proc shows it for a thread that is in a call.
static bool recall_first_argument(const struct stopped_thread *thread, int number, uint64_t *ret)
{
	int none = -1;
	char text[256];
	if (!transfer(thread, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof(number)))
		return false;
	bool is_read = thread->read_call(thread->tid, text, sizeof(text));
	transfer(thread, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &none, sizeof(none));
	const char *argument = is_read ? strchr(text, ' ') : NULL;
	if (argument)
		*ret = strtoull(argument, NULL, 16);
	return argument;
}

// After a handler on another stack, the argument is whatever the handler has left in x0. Nearly all
// calls that a stop makes fail wait on a descriptor of one of these kinds.
static bool is_plausible(const struct stopped_thread *thread, long number, uint64_t argument)
{
	if (number == SYS_rt_sigtimedwait || number == SYS_io_getevents)
		return thread->read_memory(thread->tid, argument, &(char){ 0 }, 1) == 1;
	if (number == SYS_semop || number == SYS_semtimedop)
		return true;
	char link[64];
	char file[16] = "";
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", thread->tid, (int)argument);
	return readlink(link, file, sizeof(file) - 1) > 0 &&
	       (starts_with(file, "socket:") || starts_with(file, "anon_inode:") ||
		starts_with(file, "pipe:"));
}

static void find_forgotten_call(const struct stopped_thread *thread, struct registers *ret)
{
	int number = (int)ret->raw.regs[NUMBER];
	if (number < 0)
		return;
	if (has_call_at(thread, arch_pc(ret))) {
		ret->call_stage = CALL_AHEAD;
		ret->call_number = number;
		return;
	}
	if (!has_call_at(thread, arch_pc(ret) - WORD_BYTES))
		return;
	ret->first_argument = 0;
	bool could_be_rewound = (long)ret->raw.regs[0] == -EINTR && arch_fragile_call(number);
	if (could_be_rewound && (is_stop_at_call(thread) || has_left_handler(thread, ret) ||
				 !recall_first_argument(thread, number, &ret->first_argument) ||
				 !is_plausible(thread, number, ret->first_argument)))
		return;
	ret->call_stage = CALL_LEFT;
	ret->call_number = number;
}

bool arch_get_registers(const struct stopped_thread *thread, struct registers *ret)
{
	int number;
	if (!transfer(thread, PTRACE_GETREGSET, NT_PRSTATUS, &ret->raw, sizeof(ret->raw)) ||
	    !transfer(thread, PTRACE_GETREGSET, NT_ARM_TLS, &ret->thread_pointer,
		      sizeof(ret->thread_pointer)) ||
	    !transfer(thread, PTRACE_GETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof(number)))
		return false;
	ret->call_stage = number < 0 ? CALL_NONE : CALL_ENTERED;
	ret->call_number = number;
	ret->first_argument = ret->raw.regs[0];
	if (number < 0) {
		find_forgotten_call(thread, ret);
	} else if (ret->raw.regs[DIRECTION] == 1 && is_stop_at_call(thread)) {
		ret->call_stage = CALL_LEFT;
		ret->first_argument = thread->first_argument;
	}
	return true;
}

bool arch_set_registers(const struct stopped_thread *thread, const struct registers *registers)
{
	struct user_regs_struct raw = registers->raw;
	return transfer(thread, PTRACE_SETREGSET, NT_PRSTATUS, &raw, sizeof(raw));
}

long arch_call_number(const struct registers *registers)
{
	return registers->call_stage == CALL_NONE ? -1 : registers->call_number;
}

uint64_t arch_call_address(const struct registers *registers)
{
	return arch_pc(registers) - (arch_call_is_ahead(registers) ? 0 : WORD_BYTES);
}

bool arch_call_is_surely_native(const struct registers *registers)
{
	(void)registers;
	return true;
}

bool arch_call_is_foreign(const struct registers *registers, const uint8_t code[ARCH_CALL_LENGTH])
{
	(void)registers;
	(void)code;
	return false;
}

uint64_t arch_call_argument(const struct registers *registers, size_t index)
{
	return index ? registers->raw.regs[index] : registers->first_argument;
}

bool arch_call_is_ahead(const struct registers *registers)
{
	return registers->call_stage == CALL_AHEAD;
}

bool arch_call_is_rewound(const struct registers *registers)
{
	return arch_call_is_ahead(registers) && registers->raw.pc & REWOUND;
}

// Whether the kernel would resume the call through restart_syscall: it waits, with a timeout.
static bool is_resumable(const struct registers *registers)
{
	int operation = (int)registers->raw.regs[1] & FUTEX_CMD_MASK;
	switch (registers->call_number) {
	case SYS_nanosleep:
		return true;
	case SYS_clock_nanosleep:
		return !(registers->raw.regs[1] & TIMER_ABSTIME);
	case SYS_futex:
		return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
		       registers->raw.regs[3];
	default:
		return false;
	}
}

long arch_call_result(const struct registers *registers)
{
	if (!arch_call_is_ahead(registers))
		return (long)registers->raw.regs[0];
	if (arch_call_is_rewound(registers))
		return -ERESTARTNOHAND;
	return is_resumable(registers) ? -ERESTART_RESTARTBLOCK : -ERESTARTSYS;
}

void arch_set_call_result(struct registers *registers, long result)
{
	uint64_t address = arch_call_address(registers);
	if (result == -ERESTARTNOHAND) {
		registers->raw.pc = address | REWOUND;
		registers->raw.regs[0] = registers->first_argument;
		registers->call_stage = CALL_AHEAD;
	} else {
		registers->raw.pc = address + WORD_BYTES;
		registers->raw.regs[0] = result;
		registers->call_stage = CALL_LEFT;
	}
}

bool arch_call_may_be_entry(const struct registers *registers)
{
	return registers->call_stage == CALL_ENTERED;
}
