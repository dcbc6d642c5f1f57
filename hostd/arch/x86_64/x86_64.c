// x86-64: registers, system call numbers and instructions.
#include "hostd/arch/arch.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"

enum {
	CODE_SEGMENT_64 = 0x33,
	ARITHMETIC_FLAGS = 0x8d5,
	REX_WIDE = 8,
	REX_REGISTER = 4,
	REX_BASE = 1,
	X32_CALL_BIT = 0x40000000,
	// Newer than the oldest headers that the agent builds with.
	CALL_IO_URING_ENTER = 426,
	CALL_CLONE3 = 435,
	CALL_OPENAT2 = 437,
	CALL_EPOLL_PWAIT2 = 441,
};

uint64_t arch_pc(const struct registers *registers)
{
	return registers->raw.rip;
}

uint64_t arch_sp(const struct registers *registers)
{
	return registers->raw.rsp;
}

void arch_set_pc(struct registers *registers, uint64_t pc)
{
	registers->raw.rip = pc;
}

uint64_t arch_argument(const struct registers *registers, size_t index)
{
	const struct user_regs_struct *raw = &registers->raw;
	return (uint64_t[]){ raw->rdi, raw->rsi, raw->rdx, raw->rcx, raw->r8, raw->r9 }[index];
}

void arch_sampled_arguments(const uint64_t sampled[6], int64_t ret[6])
{
	static const int order[] = { 3, 2, 1, 0, 4, 5 };
	for (size_t i = 0; i < LENGTH(order); i++)
		ret[i] = (int64_t)sampled[order[i]];
}

void arch_dwarf_registers(const struct registers *registers, uint64_t ret[ARCH_DWARF_REGISTERS])
{
	const struct user_regs_struct *r = &registers->raw;
	const uint64_t all[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				 r->rbp, r->rsp, r->r8,	 r->r9,	 r->r10, r->r11,
				 r->r12, r->r13, r->r14, r->r15, r->rip };
	memcpy(ret, all, sizeof(all));
}

void arch_sampled_registers(const uint64_t sampled[ARCH_DWARF_REGISTERS],
			    uint64_t ret[ARCH_DWARF_REGISTERS])
{
	static const int order[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 };
	for (size_t i = 0; i < LENGTH(order); i++)
		ret[i] = sampled[order[i]];
}

uint64_t arch_thread_pointer(const struct registers *registers)
{
	return registers->raw.fs_base;
}

bool arch_binds_symbol(uint32_t relocation)
{
	return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT;
}

bool arch_binds_resolver(uint32_t relocation)
{
	return relocation == R_X86_64_IRELATIVE;
}

uint64_t arch_sp_after_return(uint64_t entry_sp)
{
	return entry_sp + 8;
}

const char *arch_foreign_name(unsigned elf_class, unsigned elf_machine)
{
	if (elf_machine == EM_X86_64)
		return elf_class == ELFCLASS64 ? NULL : "x32, with 32-bit pointers";
	return elf_machine == EM_386 ? "32-bit x86" : "another architecture";
}

const char *arch_call_name(long number)
{
	static const char *const names[] = {
#include "hostd/arch/call_names.inc"
	};
	return (unsigned long)number < LENGTH(names) ? names[number] : NULL;
}

struct io_call arch_io_call(long number)
{
	static const struct io_call calls[IO_CALL_NUMBERS] = {
		[SYS_open] = { IO_OPENS, 0 },
		[SYS_creat] = { IO_OPENS, 0 },
		[SYS_openat] = { IO_OPENS, 1 },
		[CALL_OPENAT2] = { IO_OPENS, 1 },
		[SYS_close] = { IO_USES, 0 },
		[SYS_lseek] = { IO_USES, 0 },
		[SYS_fsync] = { IO_USES, 0 },
		[SYS_fdatasync] = { IO_USES, 0 },
		[SYS_syncfs] = { IO_USES, 0 },
		[SYS_sync_file_range] = { IO_USES, 0 },
		[SYS_ftruncate] = { IO_USES, 0 },
		[SYS_fallocate] = { IO_USES, 0 },
		[SYS_shutdown] = { IO_USES, 0 },
		[SYS_sync] = { IO_GLOBAL, 0 },
		[SYS_connect] = { IO_CONNECTS, 0 },
		[SYS_accept] = { IO_ACCEPTS, 0 },
		[SYS_accept4] = { IO_ACCEPTS, 0 },
		[SYS_read] = { IO_MOVES, 0 },
		[SYS_write] = { IO_MOVES, 0 },
		[SYS_pread64] = { IO_MOVES, 0 },
		[SYS_pwrite64] = { IO_MOVES, 0 },
		[SYS_readv] = { IO_MOVES, 0 },
		[SYS_writev] = { IO_MOVES, 0 },
		[SYS_preadv] = { IO_MOVES, 0 },
		[SYS_pwritev] = { IO_MOVES, 0 },
		[SYS_preadv2] = { IO_MOVES, 0 },
		[SYS_pwritev2] = { IO_MOVES, 0 },
		[SYS_sendto] = { IO_MOVES, 0 },
		[SYS_recvfrom] = { IO_MOVES, 0 },
		[SYS_sendmsg] = { IO_MOVES, 0 },
		[SYS_recvmsg] = { IO_MOVES, 0 },
		[SYS_vmsplice] = { IO_MOVES, 0 },
		[SYS_sendfile] = { IO_MOVES, 0 },
		[SYS_tee] = { IO_MOVES, 1 },
		[SYS_splice] = { IO_MOVES, 2 },
		[SYS_copy_file_range] = { IO_MOVES, 2 },
		[SYS_sendmmsg] = { IO_MOVES_MESSAGES, 0 },
		[SYS_recvmmsg] = { IO_MOVES_MESSAGES, 0 },
	};
	return calls[(unsigned long)number < IO_CALL_NUMBERS ? number : SYS_getpid];
}

long arch_call_number(const struct registers *registers)
{
	return (long)registers->raw.orig_rax;
}

// The syscall instruction leaves its return address in rcx, on all but processors with FRED.
bool arch_call_is_surely_native(const struct registers *registers)
{
	return registers->raw.rcx == registers->raw.rip &&
	       !(registers->raw.orig_rax & X32_CALL_BIT);
}

bool arch_call_is_foreign(const struct registers *registers, const uint8_t code[ARCH_CALL_LENGTH])
{
	long number = arch_call_number(registers);
	bool is_int_0x80 = code[0] == 0xcd && code[1] == 0x80;
	return number >= 0 && (is_int_0x80 || (number & X32_CALL_BIT));
}

uint64_t arch_call_argument(const struct registers *registers, size_t index)
{
	return index == 3 ? registers->raw.r10 : arch_argument(registers, index);
}

long arch_call_result(const struct registers *registers)
{
	return (long)registers->raw.rax;
}

void arch_set_call_result(struct registers *registers, long result)
{
	registers->raw.rax = result;
}

static const struct fragile_call fragile_calls[] = {
	// From signal(7), "Interruption of system calls and library functions by stop signals".
	{ SYS_epoll_wait, TIMEOUT_MILLISECONDS, .argument = 3 },
	{ SYS_epoll_pwait, TIMEOUT_MILLISECONDS, .argument = 3 },
	{ CALL_EPOLL_PWAIT2, TIMEOUT_TIMESPEC, .argument = 3 },
	{ SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, .argument = 2, .result_at_timeout = -EAGAIN },
	{ SYS_semop, .timeout = TIMEOUT_NONE },
	{ SYS_semtimedop, TIMEOUT_TIMESPEC, .argument = 3, .result_at_timeout = -EAGAIN },
	{ SYS_io_getevents, TIMEOUT_TIMESPEC, .argument = 4 },
	{ CALL_IO_URING_ENTER, .timeout = TIMEOUT_NONE },
	{ SYS_accept, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_accept4, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_read, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_readv, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvfrom, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvmsg, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvmmsg, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_connect, TIMEOUT_SEND, .result_at_timeout = -EINPROGRESS },
	{ SYS_write, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_writev, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendto, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendmsg, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendmmsg, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendfile, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_splice, .timeout = TIMEOUT_NONE },
	// From restart_syscall(2).
	{ SYS_poll, TIMEOUT_MILLISECONDS, .argument = 2, .uses_restart_syscall = true },
	{ SYS_nanosleep, TIMEOUT_SLEEP, .argument = 0, .uses_restart_syscall = true },
	{ SYS_clock_nanosleep, TIMEOUT_CLOCK_SLEEP, .argument = 2, .uses_restart_syscall = true },
	{ SYS_futex, TIMEOUT_FUTEX, .argument = 3, .result_at_timeout = -ETIMEDOUT,
	  .uses_restart_syscall = true },
};

const struct fragile_call *arch_fragile_call(long number)
{
	array_each(call, fragile_calls, LENGTH(fragile_calls))
		if (call->number == number)
			return call;
	return NULL;
}

bool arch_call_makes_task(long number)
{
	return number == SYS_fork || number == SYS_vfork || number == SYS_clone ||
	       number == CALL_CLONE3;
}

uint64_t arch_clone_flags(const struct registers *registers, uint64_t *address)
{
	long number = arch_call_number(registers);
	*address = number == CALL_CLONE3 ? registers->raw.rdi : 0;
	if (number == SYS_clone)
		return registers->raw.rdi;
	return number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
}

bool arch_can_step(const uint8_t code[ARCH_CODE_BYTES])
{
	// A system call may wait for a stopped thread, and pushf would save the trace flag.
	bool is_call = code[0] == 0xcd || (code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34));
	return !is_call && code[0] != ARCH_TRAP && code[0] != 0x9c;
}

static unsigned long long *by_number(struct user_regs_struct *raw, unsigned number)
{
	return (unsigned long long *[]){ &raw->rax, &raw->rcx, &raw->rdx, &raw->rbx,
					 &raw->rsp, &raw->rbp, &raw->rsi, &raw->rdi,
					 &raw->r8,  &raw->r9,  &raw->r10, &raw->r11,
					 &raw->r12, &raw->r13, &raw->r14, &raw->r15 }[number];
}

// Lets the processor work out the flags. The stack pointer steps over the red zone first.
static void subtract(struct user_regs_struct *raw, unsigned long long *from, int64_t amount)
{
	uint64_t flags;
	__asm__("lea -128(%%rsp), %%rsp; sub %2, %0; pushfq; pop %1; lea 128(%%rsp), %%rsp"
		: "+r"(*from), "=r"(flags)
		: "r"(amount)
		: "cc");
	raw->eflags = (raw->eflags & ~(uint64_t)ARITHMETIC_FLAGS) | (flags & ARITHMETIC_FLAGS);
}

// The length of the instruction, or 0 if it is not one of ours.
static size_t emulate(const uint8_t *code, struct user_regs_struct *raw, struct emulation *ret)
{
	if (!memcmp(code, "\xf3\x0f\x1e\xfa", 4)) // endbr64
		return 4;
	size_t prefix = (code[0] & 0xf0) == 0x40;
	unsigned rex = prefix ? code[0] : 0, base = rex & REX_BASE ? 8 : 0;
	unsigned opcode = code[prefix], operands = code[prefix + 1];
	if (opcode == 0x90 && !rex) // nop
		return 1;
	if ((opcode & 0xf8) == 0x50) { // push REGISTER
		*ret = (struct emulation){ true, raw->rsp - 8,
					   *by_number(raw, base + (opcode & 7)) };
		raw->rsp -= 8;
		return prefix + 1;
	}
	if (opcode == 0x89 && operands >= 0xc0) { // mov REGISTER, REGISTER
		uint64_t value =
			*by_number(raw, (rex & REX_REGISTER ? 8 : 0) + (operands >> 3 & 7));
		*by_number(raw, base + (operands & 7)) = rex & REX_WIDE ? value : (uint32_t)value;
		return prefix + 2;
	}
	if (rex == 0x48 && (opcode == 0x83 || opcode == 0x81) && operands == 0xec) { // sub N, %rsp
		int32_t wide;
		memcpy(&wide, code + 3, sizeof(wide));
		subtract(raw, &raw->rsp, opcode == 0x83 ? (int8_t)code[3] : wide);
		return opcode == 0x83 ? 4 : 7;
	}
	return 0;
}

bool arch_emulate(const uint8_t code[ARCH_CODE_BYTES], struct registers *registers,
		  struct emulation *ret)
{
	*ret = (struct emulation){ 0 };
	size_t length =
		registers->raw.cs == CODE_SEGMENT_64 ? emulate(code, &registers->raw, ret) : 0;
	registers->raw.rip += length;
	return length;
}

bool arch_kernel_emulates(const uint8_t code[ARCH_CODE_BYTES])
{
	uint8_t opcode = code[code[0] == 0x41];
	return (opcode & 0xf8) == 0x50 || (opcode & 0xf0) == 0x70 || opcode == 0x90 ||
	       opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

int arch_register_number(const char *name, size_t length)
{
	static const char *const stems[] = { "ax", "dx", "cx", "bx", "si", "di", "bp", "sp" };
	char text[8];
	snprintf(text, sizeof(text), "%.*s", (int)length, name);
	for (int i = 0; i < (int)LENGTH(stems); i++) {
		char low[] = { stems[i][0], (char)(i < 4 ? 'l' : stems[i][1]),
			       (char)(i < 4 ? 0 : 'l'), 0 };
		if (!strcmp(text + (*text == 'r' || *text == 'e'), stems[i]) || !strcmp(text, low))
			return i;
	}
	long number = *text == 'r' ? strtol(text + 1, NULL, 10) : 0;
	return !strcmp(text, "rip")	     ? ARCH_DWARF_PC
	       : number >= 8 && number <= 15 ? (int)number
					     : -1;
}
