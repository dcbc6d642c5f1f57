// x86-64: how the System V ABI passes arguments.
#include <sys/param.h>

#include "hostd/arch/arch.h"

enum {
	EIGHTBYTE = 8,
	LARGEST_IN_REGISTERS = 16,
	VECTOR_ARGUMENTS = 8,
};

const uint8_t arch_argument_registers[ARCH_REGISTER_ARGUMENTS] = { 5, 4, 1, 2, 8, 9 };
const uint8_t arch_go_argument_registers[ARCH_ARGUMENTS] = { 0, 3, 2, 5, 4, 8 };

static bool is_in_memory(const struct arch_passed_value *value)
{
	return value->size > LARGEST_IN_REGISTERS || value->is_misaligned;
}

// A long double, or a pair of them, comes back in the x87's registers.
void arch_place_result(struct arch_call_layout *layout, const struct arch_passed_value *result)
{
	bool is_complex_long_double = result->has_long_double && !result->integer_bytes &&
				      result->size == 2 * sizeof(long double);
	if (result->is_by_address || (is_in_memory(result) && !is_complex_long_double))
		layout->integers++;
}

// Gives a register for each eightbyte, and returns false if they have run out.
static bool take_registers(struct arch_call_layout *layout, const struct arch_passed_value *value,
			   struct arch_argument_place *ret)
{
	for (uint64_t start = 0; start < value->size; start += EIGHTBYTE) {
		if (value->integer_bytes >> start & 0xff) {
			if (layout->integers == ARCH_ARGUMENTS)
				return false;
			ret->registers[ret->register_count++] =
				arch_argument_registers[layout->integers++];
		} else if (value->real_bytes >> start & 0xff) {
			if (layout->vectors == VECTOR_ARGUMENTS)
				return false;
			ret->registers[ret->register_count++] =
				ARCH_DWARF_FIRST_VECTOR + layout->vectors++;
		}
	}
	return true;
}

void arch_place_argument(struct arch_call_layout *layout, const struct arch_passed_value *value,
			 struct arch_argument_place *ret)
{
	*ret = (struct arch_argument_place){ .register_bytes = EIGHTBYTE };
	struct arch_call_layout with_registers = *layout;
	if (!is_in_memory(value) && !value->has_long_double &&
	    take_registers(&with_registers, value, ret)) {
		*layout = with_registers;
		return;
	}
	uint64_t start = roundup(layout->stack_bytes, MAX(value->alignment, EIGHTBYTE));
	layout->stack_bytes = start + roundup(value->size, EIGHTBYTE);
	// The return address comes before the arguments.
	*ret = (struct arch_argument_place){ .is_on_stack = true,
					     .stack_offset = (int64_t)(EIGHTBYTE + start) };
}
