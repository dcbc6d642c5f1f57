// x86-64: the functions that hostd/arch/runtime.h lists. Include that header, not this one.
#pragma once

#include <asm/prctl.h>
#include <linux/prctl.h>

enum {
	RUNTIME_THREAD_POINTER_CALL = SYS_arch_prctl,
	RUNTIME_THREAD_POINTER_REQUEST = ARCH_GET_FS,
};

// glibc, musl 1.2 and musl 1.1.
static const uint16_t runtime_tid_offsets[] = { 0x2d0, 0x30, 0x38 };

static inline long runtime_system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline uint32_t runtime_thread_word(uint64_t offset)
{
	uint32_t word;
	__asm__ volatile("movl %%fs:(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

static inline uint64_t runtime_thread_pointer(void)
{
	uint64_t pointer = 0;
	runtime_system_call(SYS_arch_prctl, ARCH_GET_FS, (long)&pointer, 0, 0, 0, 0);
	return pointer;
}

#define RUNTIME_CLOCK_SOURCE "tsc"

static inline uint64_t runtime_counter(void)
{
	return __builtin_ia32_rdtsc();
}

static inline bool runtime_may_read_counter(void)
{
	int mode = 0;
	runtime_system_call(SYS_prctl, PR_GET_TSC, (long)&mode, 0, 0, 0, 0);
	return mode == PR_TSC_ENABLE;
}

static inline int64_t runtime_argument(const struct runtime_frame *frame, size_t index)
{
	static const uint8_t numbers[ARCH_ARGUMENTS] = { 5, 4, 1, 2, 8, 9 };
	return (int64_t)frame->registers[numbers[index]];
}

static inline int64_t runtime_result(const struct runtime_frame *frame)
{
	return (int64_t)frame->registers[0];
}

static inline uint64_t runtime_caller_address(const struct runtime_frame *frame)
{
	return frame->registers[ARCH_DWARF_SP];
}

// The frame has the overflow flag in its lowest bit, and the low byte of rflags in its second byte.
static inline bool runtime_branch_is_taken(const struct runtime_frame *frame, unsigned condition)
{
	bool overflow = frame->flags & 1;
	bool carry = frame->flags >> 8 & 1;
	bool parity = frame->flags >> 10 & 1;
	bool zero = frame->flags >> 14 & 1;
	bool sign = frame->flags >> 15 & 1;
	const bool tests[] = { overflow,
			       carry,
			       zero,
			       carry || zero,
			       sign,
			       parity,
			       sign != overflow,
			       zero || sign != overflow };
	// An odd condition is the opposite of the one before it.
	return tests[condition >> 1 & 7] != (condition & 1);
}

static inline void runtime_frame_from(const struct registers *registers, struct runtime_frame *ret)
{
	arch_dwarf_registers(registers, ret->registers);
	ret->flags = (registers->raw.eflags & 0xff) << 8 | (registers->raw.eflags >> 11 & 1);
}

static inline void runtime_frame_to(const struct runtime_frame *frame, struct registers *registers)
{
	struct user_regs_struct *raw = &registers->raw;
	unsigned long long *fields[ARCH_DWARF_REGISTERS] = {
		&raw->rax, &raw->rdx, &raw->rcx, &raw->rbx, &raw->rsi, &raw->rdi,
		&raw->rbp, &raw->rsp, &raw->r8,	 &raw->r9,  &raw->r10, &raw->r11,
		&raw->r12, &raw->r13, &raw->r14, &raw->r15, &raw->rip,
	};
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		*fields[i] = frame->registers[i];
	raw->orig_rax = UINT64_MAX;
}
