// The arguments of a program's markers.
#include "hostd/symbols/operand.h"

#include <string.h>

#include "hostd/kernel/memory.h"
#include "hostd/symbols/image.h"

Wire__Operand *operand_parse(const char *text, Elf *elf, uint64_t bias)
{
	Wire__Operand *operand = NEW_BODY(Operand, operand, .origin = -1, .index = -1, .scale = 1);
	char *rest;
	long size = strtol(text, &rest, 10);
	struct arch_operand parsed;
	if (*rest != '@' || size < -8 || size > 8 || !arch_operand_parse(rest + 1, &parsed))
		return operand;

	uint64_t offset = parsed.offset;
	if (parsed.variable) {
		cleanup_free char *name = xstrndup(parsed.variable, parsed.variable_length);
		uint64_t address = image_variable(elf, name);
		if (!address)
			return operand;
		offset += bias + address;
	}
	operand->size = (int32_t)size;
	operand->origin = parsed.base;
	operand->index = parsed.index;
	operand->scale = parsed.scale;
	operand->offset = (int64_t)offset;
	operand->is_memory = parsed.is_memory;
	return operand;
}

static int64_t evaluate(const Wire__Operand *operand, const uint64_t *registers, pid_t tid)
{
	if (!operand->size)
		return 0;
	uint64_t value = operand->offset;
	if (operand->origin >= 0)
		value += registers[operand->origin];
	if (operand->index >= 0)
		value += registers[operand->index] * operand->scale;
	if (operand->is_memory && !memory_read(tid, value, &value, abs(operand->size)))
		return 0;

	int unused_bits = 64 - 8 * abs(operand->size);
	value <<= unused_bits;
	if (operand->size < 0)
		return (int64_t)value >> unused_bits; // extends the sign
	return (int64_t)(value >> unused_bits);
}

void operand_values(const Wire__Site *site, const uint64_t registers[ARCH_DWARF_REGISTERS],
		    pid_t tid, int64_t ret[ARCH_ARGUMENTS])
{
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		ret[i] = i < site->n_operands ? evaluate(site->operands[i], registers, tid) : 0;
}
