// arm64: system calls as a BPF program sees them.
#pragma once

#include <linux/types.h>

#include <bpf/bpf_helpers.h>

enum {
	TIF_32BIT = 22 // a bit of thread_info.flags
};

// libbpf finds these fields' places in the running kernel by their names.
struct thread_info {
	unsigned long flags;
} __attribute__((preserve_access_index));

struct pt_regs {
	__u64 regs[31];
	__u64 orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

static __always_inline __u64 arch_bpf_call_number(const struct pt_regs *registers)
{
	return registers->syscallno;
}

// Returns one of the call's first three arguments.
static __always_inline __u64 arch_bpf_call_argument(const struct pt_regs *registers, int index)
{
	__u64 first = registers->orig_x0;
	__u64 second = registers->regs[1];
	__u64 third = registers->regs[2];
	// The verifier allows only fixed offsets, so keep the compiler from merging the loads.
	asm volatile("" : "+r"(first), "+r"(second), "+r"(third));
	if (index == 0)
		return first;
	return index == 1 ? second : third;
}

// Only a 32-bit program can make 32-bit calls.
static __always_inline int arch_bpf_call_is_32_bit(const struct thread_info *thread, __u64 number)
{
	(void)number;
	return thread->flags >> TIF_32BIT & 1;
}
