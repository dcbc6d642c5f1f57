// x86-64: system calls as a BPF program sees them.
#pragma once

#include <asm/ptrace.h>
#include <linux/types.h>

#include <bpf/bpf_helpers.h>

enum {
	TS_COMPAT = 2, // in thread_info.status, during a call by the i386 convention
	X32_BIT = 30,
};

// libbpf finds the field's place in the running kernel by its name.
struct thread_info {
	__u32 status;
} __attribute__((preserve_access_index));

static __always_inline __u64 arch_bpf_call_number(const struct pt_regs *registers)
{
	return registers->orig_rax;
}

// Returns one of the call's first three arguments.
static __always_inline __u64 arch_bpf_call_argument(const struct pt_regs *registers, int index)
{
	__u64 first = registers->rdi;
	__u64 second = registers->rsi;
	__u64 third = registers->rdx;
	// The verifier allows only fixed offsets, so keep the compiler from merging the loads.
	asm volatile("" : "+r"(first), "+r"(second), "+r"(third));
	if (index == 0)
		return first;
	return index == 1 ? second : third;
}

// 32-bit calls have other numbers, and take their arguments from other registers.
static __always_inline int arch_bpf_call_is_32_bit(const struct thread_info *thread, __u64 number)
{
	return thread->status & TS_COMPAT || number >> X32_BIT == 1;
}
