// x86-64: the registers of a system call.
#include "hostd/arch/arch.h"

#include <errno.h>
#include <string.h>

const uint8_t arch_call_instruction[] = { 0x0f, 0x05 };
const uint8_t *const arch_foreign_call_instruction = (const uint8_t[]){ 0xcd, 0x80 };

long arch_call_number(const struct registers *registers)
{
	return (long)registers->raw.orig_rax;
}

uint64_t arch_call_address(const struct registers *registers)
{
	return registers->raw.rip - ARCH_CALL_LENGTH;
}

// The kernel moves the pc back only after the stop.
bool arch_call_is_ahead(const struct registers *registers)
{
	(void)registers;
	return false;
}

bool arch_call_is_rewound(const struct registers *registers)
{
	return arch_call_is_ahead(registers);
}

// The syscall instruction leaves its return address in rcx, on all but processors with FRED.
bool arch_call_is_surely_native(const struct registers *registers)
{
	return registers->raw.rcx == registers->raw.rip &&
	       !(registers->raw.orig_rax & ARCH_FOREIGN_CALL_BIT);
}

bool arch_call_is_foreign(const struct registers *registers, const uint8_t code[ARCH_CALL_LENGTH])
{
	long number = arch_call_number(registers);
	bool is_int_0x80 = !memcmp(code, arch_foreign_call_instruction, ARCH_CALL_LENGTH);
	return number >= 0 && (is_int_0x80 || (number & ARCH_FOREIGN_CALL_BIT));
}

// The fourth argument is in r10, since the syscall instruction overwrites rcx.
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

// The kernel sets the result to -ENOSYS before every call.
bool arch_call_may_be_entry(const struct registers *registers)
{
	return arch_call_result(registers) == -ENOSYS;
}
