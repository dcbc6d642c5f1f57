// arm64: the functions that hostd/arch/runtime.h lists. Include that header, not this one.
#pragma once

#include <sys/auxv.h>

// glibc's descriptor lies below the thread pointer, and has grown from one release to the next. The
// last offset is that of musl 1.2.
static const int16_t runtime_tid_offsets[] = { -0x630, -0x650, -0x670, -0x690, -0x6b0, -0xa8 };

// The runtime makes no system calls but those that it makes everywhere.
#define RUNTIME_OWN_CALLS

// Bits of the call state. runtime_entry.S has them too.
enum {
	RUNTIME_HAS_SVE = 1,
	RUNTIME_HAS_SME = 2,
};

static inline uint64_t runtime_find_call_state(void)
{
	enum {
		HWCAP_OF_SVE = 1 << 22,
		HWCAP2_OF_SME = 1 << 23
	};
	return (getauxval(AT_HWCAP) & HWCAP_OF_SVE ? RUNTIME_HAS_SVE : 0) |
	       (getauxval(AT_HWCAP2) & HWCAP2_OF_SME ? RUNTIME_HAS_SME : 0);
}

typedef int64_t runtime_function(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

enum {
	RUNTIME_PASSED_WORDS = 7
};

#ifdef RUNTIME_IS_IMAGE
// In runtime_entry.S. It calls the function, and then puts back all floating-point and vector
// state. A system call needs that too, since the kernel discards all but 128 bits of each SVE
// register.
__attribute__((visibility("hidden"))) int64_t
runtime_keep_vectors(runtime_function *function, const int64_t arguments[RUNTIME_PASSED_WORDS]);
#define RUNTIME_USED_VECTORS
#else
static inline int64_t runtime_keep_vectors(runtime_function *function,
					   const int64_t arguments[RUNTIME_PASSED_WORDS])
{
	return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			arguments[5], arguments[6]);
}
#define RUNTIME_USED_VECTORS , "v0", "v1"
#endif

static __attribute__((unused)) int64_t runtime_enter_kernel(int64_t a, int64_t b, int64_t c,
							    int64_t d, int64_t e, int64_t f,
							    int64_t number)
{
	register int64_t x0 __asm__("x0") = a;
	register int64_t x1 __asm__("x1") = b;
	register int64_t x2 __asm__("x2") = c;
	register int64_t x3 __asm__("x3") = d;
	register int64_t x4 __asm__("x4") = e;
	register int64_t x5 __asm__("x5") = f;
	register int64_t x8 __asm__("x8") = number;
	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
}

static inline long runtime_system_call(long number, long a, long b, long c, long d, long e, long f)
{
	const int64_t arguments[RUNTIME_PASSED_WORDS] = { a, b, c, d, e, f, number };
	return runtime_keep_vectors(runtime_enter_kernel, arguments);
}

static inline uint64_t runtime_thread_pointer(void)
{
	uint64_t pointer;
	__asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

static inline uint32_t runtime_thread_word(int64_t offset)
{
	return *(const volatile uint32_t *)(runtime_thread_pointer() + offset);
}

#define RUNTIME_CLOCK_SOURCE "arch_sys_counter"

// Without the barrier, the processor may read the counter long before it gets here.
static inline uint64_t runtime_counter(void)
{
	uint64_t ticks;
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline uint64_t runtime_counter_frequency(void)
{
	uint64_t hertz;
	__asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
	return hertz;
}

static inline bool runtime_may_read_counter(void)
{
	return true;
}

static inline int64_t runtime_argument(const struct runtime_frame *frame, size_t index)
{
	return (int64_t)frame->registers[index];
}

static inline uint64_t runtime_argument_address(const struct runtime_frame *frame, size_t index)
{
	return frame->registers[ARCH_DWARF_SP] + index * sizeof(uint64_t);
}

static inline uint64_t runtime_call_number(const struct runtime_frame *frame)
{
	return (uint32_t)frame->registers[8];
}

static inline int64_t runtime_call_argument(const struct runtime_frame *frame, size_t index)
{
	return (int64_t)frame->registers[index];
}

static inline int64_t runtime_call(uint64_t address, const int64_t arguments[ARCH_ARGUMENTS],
				   uint64_t state)
{
	(void)state; // the image's header has it
	const int64_t passed[RUNTIME_PASSED_WORDS] = { arguments[0], arguments[1], arguments[2],
						       arguments[3], arguments[4], arguments[5] };
	return runtime_keep_vectors((runtime_function *)address, passed);
}

static inline int64_t runtime_result(const struct runtime_frame *frame)
{
	return (int64_t)frame->registers[0];
}

// The condition of a branch that tests a register has the register's number in bits 1 to 5, and in
// bits 6 to 11 the bit that is tested, or the highest that is compared. That of any other branch is
// its own four bits.
enum {
	CONDITION_IF_NOT_ZERO = 1,
	CONDITION_COMPARES = 1 << 14,
	CONDITION_TESTS_BIT = 1 << 15,
};

static inline bool runtime_flags_hold(uint64_t flags, unsigned condition)
{
	bool negative = flags >> 31 & 1;
	bool zero = flags >> 30 & 1;
	bool carry = flags >> 29 & 1;
	bool overflow = flags >> 28 & 1;
	const bool tests[] = { zero,
			       carry,
			       negative,
			       overflow,
			       carry && !zero,
			       negative == overflow,
			       !zero && negative == overflow };
	// An odd condition is the opposite of the one before it, but the last two always hold.
	return condition >= 14 || tests[condition >> 1] != (condition & 1);
}

static inline bool runtime_branch_is_taken(const struct runtime_frame *frame, unsigned condition)
{
	if (!(condition & (CONDITION_COMPARES | CONDITION_TESTS_BIT)))
		return runtime_flags_hold(frame->flags, condition);
	unsigned number = condition >> 1 & 31;
	unsigned bit = condition >> 6 & 63;
	uint64_t value = number == 31 ? 0 : frame->registers[number];
	uint64_t mask =
		condition & CONDITION_COMPARES ? UINT64_MAX >> (63 - bit) : UINT64_C(1) << bit;
	return ((value & mask) != 0) == (condition & CONDITION_IF_NOT_ZERO);
}

static inline void runtime_frame_from(const struct registers *registers, struct runtime_frame *ret)
{
	arch_dwarf_registers(registers, ret->registers);
	ret->flags = registers->raw.pstate;
}

static inline void runtime_frame_to(const struct runtime_frame *frame, struct registers *registers)
{
	for (size_t i = 0; i < ARCH_DWARF_SP; i++)
		registers->raw.regs[i] = frame->registers[i];
	registers->raw.sp = frame->registers[ARCH_DWARF_SP];
	registers->raw.pc = frame->registers[ARCH_DWARF_PC];
	registers->call_stage = CALL_NONE;
}

// Each of the table's entries stores one register, and leaves the table.
static __attribute__((noinline, unused)) int64_t runtime_vector(size_t index)
{
	int64_t halves[2];
	uint64_t entry;
	__asm__ volatile("adr %[entry], 1f; add %[entry], %[entry], %[number], lsl 3; br %[entry]\n"
			 "1: .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
			 "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			 "str q\\n, [%[halves]]; b 2f\n"
			 ".endr\n"
			 "2:"
			 : [entry] "=&r"(entry), "=m"(halves)
			 : [number] "r"(index / 2 % ARCH_VECTORS), [halves] "r"(halves));
	return halves[index % 2];
}

// Runs instructions with `left` in d0 and `right` in d1. They leave their result in `left`. FPCR is
// set to mask all exceptions and to round to nearest.
#define RUNTIME_WITH_REALS(instructions)                                                           \
	__asm__ volatile("msr fpcr, xzr; fmov d0, %[left]; fmov d1, %[right];" instructions        \
			 : [left] "+r"(left)                                                       \
			 : [right] "r"(right)                                                      \
			 : "cc" RUNTIME_USED_VECTORS)

static __attribute__((unused)) int64_t runtime_compute(int64_t operation, int64_t left,
						       int64_t right, int64_t d, int64_t e,
						       int64_t f, int64_t g)
{
	(void)d, (void)e, (void)f, (void)g;
	switch (operation) {
	case REAL_ADD:
		RUNTIME_WITH_REALS("fadd d0, d0, d1; fmov %[left], d0");
		break;
	case REAL_SUBTRACT:
		RUNTIME_WITH_REALS("fsub d0, d0, d1; fmov %[left], d0");
		break;
	case REAL_MULTIPLY:
		RUNTIME_WITH_REALS("fmul d0, d0, d1; fmov %[left], d0");
		break;
	case REAL_DIVIDE:
		RUNTIME_WITH_REALS("fdiv d0, d0, d1; fmov %[left], d0");
		break;
	case REAL_EQUAL:
		RUNTIME_WITH_REALS("fcmp d0, d1; cset %[left], eq");
		break;
	case REAL_UNEQUAL:
		RUNTIME_WITH_REALS("fcmp d0, d1; cset %[left], ne");
		break;
	case REAL_LESS:
		RUNTIME_WITH_REALS("fcmp d0, d1; cset %[left], mi");
		break;
	case REAL_AT_MOST:
		RUNTIME_WITH_REALS("fcmp d0, d1; cset %[left], ls");
		break;
	case REAL_FROM_INTEGER:
		RUNTIME_WITH_REALS("scvtf d0, %[left]; fmov %[left], d0");
		break;
	case REAL_FROM_FLOAT:
		RUNTIME_WITH_REALS("fcvt d0, s0; fmov %[left], d0");
		break;
	default:
		RUNTIME_WITH_REALS("fcvtzs %[left], d0");
	}
	return left;
}

static inline int64_t runtime_real(enum real_operation operation, int64_t left, int64_t right)
{
	const int64_t arguments[RUNTIME_PASSED_WORDS] = { operation, left, right };
	return runtime_keep_vectors(runtime_compute, arguments);
}
