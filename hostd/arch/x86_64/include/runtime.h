// x86-64: the functions that hostd/arch/runtime.h lists. Include that header, not this one.
#pragma once

#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/prctl.h>

#define RUNTIME_OWN_CALLS { SYS_arch_prctl, 1, { ARCH_GET_FS } }, { SYS_prctl, 1, { PR_GET_TSC } },

// glibc, musl 1.2 and musl 1.1.
static const int16_t runtime_tid_offsets[] = { 0x2d0, 0x30, 0x38 };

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

static inline uint32_t runtime_thread_word(int64_t offset)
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

static inline uint64_t runtime_counter_frequency(void)
{
	return 0;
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

static inline uint64_t runtime_argument_address(const struct runtime_frame *frame, size_t index)
{
	return frame->registers[ARCH_DWARF_SP] + (1 + index) * sizeof(uint64_t);
}

static inline uint64_t runtime_call_number(const struct runtime_frame *frame)
{
	return frame->registers[0];
}

static inline int64_t runtime_call_argument(const struct runtime_frame *frame, size_t index)
{
	static const uint8_t numbers[ARCH_ARGUMENTS] = { 5, 4, 1, 10, 8, 9 };
	return (int64_t)frame->registers[numbers[index]];
}

enum {
	// xsave's components for x87, SSE, AVX, AVX-512 and APX, and the room that they take.
	RUNTIME_SAVED_COMPONENTS = 0x800e7,
	RUNTIME_SAVED_WORDS = 2688 / sizeof(uint64_t),
	RUNTIME_XSAVE_HEADER = 512 / sizeof(uint64_t),
	RUNTIME_XSAVE_HEADER_WORDS = 8,
};

// Returns the components for xsave, or 0 if there is only fxsave.
static inline uint64_t runtime_find_call_state(void)
{
	unsigned a, b, c, d;
	return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE ? RUNTIME_SAVED_COMPONENTS : 0;
}

static inline int64_t runtime_call(uint64_t address, const int64_t arguments[ARCH_ARGUMENTS],
				   uint64_t state)
{
	typedef int64_t function(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);
	_Alignas(64) volatile uint64_t saved[RUNTIME_SAVED_WORDS];
	uint32_t components = state & RUNTIME_SAVED_COMPONENTS;
	for (size_t i = 0; i < RUNTIME_XSAVE_HEADER_WORDS; i++)
		saved[RUNTIME_XSAVE_HEADER + i] = 0;
	if (components)
		__asm__ volatile("xsave64 (%0)" ::"r"(saved), "a"(components), "d"(0) : "memory");
	else
		__asm__ volatile("fxsave64 (%0)" ::"r"(saved) : "memory");
	int64_t result = ((function *)address)(arguments[0], arguments[1], arguments[2],
					       arguments[3], arguments[4], arguments[5]);
	if (components)
		__asm__ volatile("xrstor64 (%0)" ::"r"(saved), "a"(components), "d"(0) : "memory");
	else
		__asm__ volatile("fxrstor64 (%0)" ::"r"(saved) : "memory");
	return result;
}

static inline int64_t runtime_result(const struct runtime_frame *frame)
{
	return (int64_t)frame->registers[0];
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

#define RUNTIME_VECTOR_CASE(number)                                                                \
	case number:                                                                               \
		__asm__ volatile("movups %%xmm" #number ", %0" : "=m"(halves));                    \
		break

static __attribute__((noinline, unused)) int64_t runtime_vector(size_t index)
{
	int64_t halves[2] = { 0 };
	switch (index / 2) {
		RUNTIME_VECTOR_CASE(0);
		RUNTIME_VECTOR_CASE(1);
		RUNTIME_VECTOR_CASE(2);
		RUNTIME_VECTOR_CASE(3);
		RUNTIME_VECTOR_CASE(4);
		RUNTIME_VECTOR_CASE(5);
		RUNTIME_VECTOR_CASE(6);
		RUNTIME_VECTOR_CASE(7);
		RUNTIME_VECTOR_CASE(8);
		RUNTIME_VECTOR_CASE(9);
		RUNTIME_VECTOR_CASE(10);
		RUNTIME_VECTOR_CASE(11);
		RUNTIME_VECTOR_CASE(12);
		RUNTIME_VECTOR_CASE(13);
		RUNTIME_VECTOR_CASE(14);
		RUNTIME_VECTOR_CASE(15);
	default:
		break;
	}
	return halves[index % 2];
}

// Runs instructions with `left` in xmm0 and `right` in xmm1, and leaves xmm0 in `left`. Both
// registers are put back. So is MXCSR, which meanwhile masks all exceptions and rounds to nearest.
#define RUNTIME_WITH_VECTORS(instructions)                                                         \
	__asm__ volatile("stmxcsr %[control]; ldmxcsr %[usual];"                                   \
			 "movups %%xmm0, %[first]; movups %%xmm1, %[second];"                      \
			 "movq %[left], %%xmm0; movq %[right], %%xmm1;" instructions ";"           \
			 "movq %%xmm0, %[left];"                                                   \
			 "movups %[first], %%xmm0; movups %[second], %%xmm1; ldmxcsr %[control]"   \
			 : [left] "+r"(left), [control] "=m"(control), [first] "=m"(first),        \
			   [second] "=m"(second)                                                   \
			 : [right] "r"(right), [usual] "m"(usual))

static __attribute__((noinline, unused)) int64_t runtime_real(enum real_operation operation,
							      int64_t left, int64_t right)
{
	const uint32_t usual = 0x1f80;
	uint32_t control;
	int64_t first[2], second[2];
	switch (operation) {
	case REAL_ADD:
		RUNTIME_WITH_VECTORS("addsd %%xmm1, %%xmm0");
		return left;
	case REAL_SUBTRACT:
		RUNTIME_WITH_VECTORS("subsd %%xmm1, %%xmm0");
		return left;
	case REAL_MULTIPLY:
		RUNTIME_WITH_VECTORS("mulsd %%xmm1, %%xmm0");
		return left;
	case REAL_DIVIDE:
		RUNTIME_WITH_VECTORS("divsd %%xmm1, %%xmm0");
		return left;
	case REAL_EQUAL:
		RUNTIME_WITH_VECTORS("cmpeqsd %%xmm1, %%xmm0");
		return left & 1;
	case REAL_UNEQUAL:
		RUNTIME_WITH_VECTORS("cmpneqsd %%xmm1, %%xmm0");
		return left & 1;
	case REAL_LESS:
		RUNTIME_WITH_VECTORS("cmpltsd %%xmm1, %%xmm0");
		return left & 1;
	case REAL_AT_MOST:
		RUNTIME_WITH_VECTORS("cmplesd %%xmm1, %%xmm0");
		return left & 1;
	case REAL_FROM_INTEGER:
		RUNTIME_WITH_VECTORS("cvtsi2sdq %[left], %%xmm0");
		return left;
	case REAL_FROM_FLOAT:
		RUNTIME_WITH_VECTORS("cvtss2sd %%xmm0, %%xmm0");
		return left;
	default:
		RUNTIME_WITH_VECTORS("cvttsd2si %%xmm0, %[left]; movq %[left], %%xmm0");
		return left;
	}
}
