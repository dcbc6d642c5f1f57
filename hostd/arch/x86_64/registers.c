// x86-64: the registers as ptrace, perf and DWARF order them, and the calling convention.
#include "hostd/arch/arch.h"
#include "hostd/arch/runtime.h"

#include <elf.h>
#include <string.h>
#include <sys/uio.h>

const struct register_set arch_vector_set = { NT_PRFPREG, sizeof(struct user_fpregs_struct) };

static bool transfer(const struct stopped_thread *thread, enum __ptrace_request request,
		     struct user_regs_struct *raw)
{
	struct iovec where = { raw, sizeof(*raw) };
	// A 32-bit program's registers come in another layout, which is left alone.
	return thread->trace(request, thread->tid, NT_PRSTATUS, (uintptr_t)&where) &&
	       where.iov_len == sizeof(*raw);
}

bool arch_get_registers(const struct stopped_thread *thread, struct registers *ret)
{
	return transfer(thread, PTRACE_GETREGSET, &ret->raw);
}

bool arch_set_registers(const struct stopped_thread *thread, const struct registers *registers)
{
	struct user_regs_struct raw = registers->raw;
	return transfer(thread, PTRACE_SETREGSET, &raw);
}

uint64_t arch_pc(const struct registers *registers)
{
	return registers->raw.rip;
}

uint64_t arch_sp(const struct registers *registers)
{
	return registers->raw.rsp;
}

void arch_set_sp(struct registers *registers, uint64_t sp)
{
	registers->raw.rsp = sp;
}

void arch_set_pc(struct registers *registers, uint64_t pc)
{
	registers->raw.rip = pc;
}

void arch_dwarf_registers(const struct registers *registers, uint64_t ret[ARCH_DWARF_REGISTERS])
{
	const struct user_regs_struct *r = &registers->raw;
	const uint64_t all[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				 r->rbp, r->rsp, r->r8,	 r->r9,	 r->r10, r->r11,
				 r->r12, r->r13, r->r14, r->r15, r->rip };
	memcpy(ret, all, sizeof(all));
}

uint64_t arch_thread_pointer(const struct registers *registers)
{
	return registers->raw.fs_base;
}

// perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, and r8 to r15.
uint64_t arch_sampled_flags(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT])
{
	return sampled[9];
}

uint64_t arch_flags(const struct registers *registers)
{
	return registers->raw.eflags;
}

bool arch_branch_is_taken(uint64_t flags, unsigned condition)
{
	struct runtime_frame frame;
	runtime_frame_from(&(struct registers){ .raw.eflags = flags }, &frame);
	return runtime_branch_is_taken(&frame, condition);
}

void arch_sampled_registers(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT],
			    uint64_t ret[ARCH_DWARF_REGISTERS])
{
	static const int position[] = { 0, 3, 2, 1, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 8 };
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		ret[i] = sampled[position[i]];
}

uint64_t arch_argument(const struct registers *registers, size_t index)
{
	const struct user_regs_struct *raw = &registers->raw;
	const uint64_t arguments[] = { raw->rdi, raw->rsi, raw->rdx, raw->rcx, raw->r8, raw->r9 };
	return arguments[index];
}

uint64_t arch_return_address(const struct registers *registers, uint64_t stack_top)
{
	(void)registers;
	return stack_top;
}

void arch_sampled_arguments(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
			    int64_t ret[ARCH_ARGUMENTS])
{
	// perf's order is cx, dx, si, di, r8, r9.
	static const int position[] = { 3, 2, 1, 0, 4, 5 };
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		ret[i] = (int64_t)sampled[position[i]];
}

uint64_t arch_sampled_return_address(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
				     uint64_t stack_top)
{
	(void)sampled;
	return stack_top;
}

uint64_t arch_sp_after_return(uint64_t entry_sp)
{
	return entry_sp + sizeof(uint64_t); // ret pops the return address
}

int64_t arch_function_result(const struct registers *registers)
{
	return (int64_t)registers->raw.rax;
}

struct arch_interruption arch_read_interruption(const uint8_t context[ARCH_SIGNAL_CONTEXT_BYTES])
{
	ucontext_t copy;
	memcpy(&copy, context, ARCH_SIGNAL_CONTEXT_BYTES);
	struct arch_interruption interruption = { .pc = copy.uc_mcontext.gregs[REG_RIP],
						  .sp = copy.uc_mcontext.gregs[REG_RSP] };
	memcpy(&interruption.blocked, &copy.uc_sigmask, sizeof(interruption.blocked));
	return interruption;
}
