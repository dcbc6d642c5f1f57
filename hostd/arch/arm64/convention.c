// arm64: how the procedure call standard passes arguments.
#include <sys/param.h>

#include "hostd/arch/arch.h"

enum {
	WORD = 8,
	LARGEST_IN_REGISTERS = 16,
	VECTOR_ARGUMENTS = 8,
	MOST_REAL_MEMBERS = 4,
};

const uint8_t arch_argument_registers[ARCH_REGISTER_ARGUMENTS] = { 0, 1, 2, 3, 4, 5, 6, 7 };
const uint8_t arch_go_argument_registers[ARCH_ARGUMENTS] = { 0, 1, 2, 3, 4, 5 };

// The address for a large result has a register of its own, x8.
void arch_place_result(struct arch_call_layout *layout, const struct arch_passed_value *result)
{
	(void)layout;
	(void)result;
}

// Returns how many reals the value consists of, if they are few and all alike; and otherwise 0.
static unsigned count_reals(const struct arch_passed_value *value)
{
	if (value->integer_bytes || !value->real_size || value->has_unlike_reals ||
	    value->size > MOST_REAL_MEMBERS * value->real_size)
		return 0;
	return value->size / value->real_size;
}

static void place_on_stack(struct arch_call_layout *layout, uint64_t size, uint64_t alignment,
			   struct arch_argument_place *ret)
{
	uint64_t start = roundup(layout->stack_bytes, MIN(MAX(alignment, WORD), 2 * WORD));
	layout->stack_bytes = start + roundup(size, WORD);
	ret->is_on_stack = true;
	ret->stack_offset = (int64_t)start;
}

// Once a value has not fitted, no later one takes a register of that kind.
static void place_reals(struct arch_call_layout *layout, const struct arch_passed_value *value,
			unsigned count, struct arch_argument_place *ret)
{
	if (layout->vectors + count > VECTOR_ARGUMENTS) {
		layout->vectors = VECTOR_ARGUMENTS;
		place_on_stack(layout, value->size, value->alignment, ret);
		return;
	}
	ret->register_bytes = value->real_size;
	while (ret->register_count < count)
		ret->registers[ret->register_count++] = ARCH_DWARF_FIRST_VECTOR + layout->vectors++;
}

static void place_words(struct arch_call_layout *layout, uint64_t size, uint64_t alignment,
			struct arch_argument_place *ret)
{
	unsigned count = howmany(size, WORD);
	if (alignment > WORD)
		layout->integers = roundup(layout->integers, 2);
	if (layout->integers + count > ARCH_REGISTER_ARGUMENTS) {
		layout->integers = ARCH_REGISTER_ARGUMENTS;
		place_on_stack(layout, size, alignment, ret);
		return;
	}
	ret->register_bytes = WORD;
	while (ret->register_count < count)
		ret->registers[ret->register_count++] = layout->integers++;
}

void arch_place_argument(struct arch_call_layout *layout, const struct arch_passed_value *value,
			 struct arch_argument_place *ret)
{
	*ret = (struct arch_argument_place){ 0 };
	unsigned reals = count_reals(value);
	if (reals) {
		place_reals(layout, value, reals, ret);
	} else if (value->size > LARGEST_IN_REGISTERS) {
		ret->has_address = true; // of a copy that the caller has made
		place_words(layout, WORD, WORD, ret);
	} else {
		place_words(layout, value->size, value->alignment, ret);
	}
}
