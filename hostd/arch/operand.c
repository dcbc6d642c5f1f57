// The arguments of a program's markers.
#include "hostd/arch/operand.h"

#include <string.h>

#include "hostd/kernel/memory.h"
#include "hostd/symbols/image.h"

static int take_register(char **next)
{
	size_t length = **next == '%' ? strcspn(++*next, ",)") : 0;
	*next += length;
	return arch_register_number(*next - length, length);
}

static bool take_variable(char **next, Elf *elf, uint64_t bias, Wire__Operand *operand)
{
	uint64_t before = strtoll(*next, next, 0);
	*next += **next == '+';
	cleanup_free char *name = xstrndup(*next, strcspn(*next, "+-("));
	uint64_t address = image_variable(elf, name);
	operand->offset =
		(int64_t)(bias + address + before + strtoll(*next + strlen(name), next, 0));
	operand->is_memory = true;
	bool is_known = address && !strcmp(*next, "(%rip)");
	*next += strlen(*next);
	return is_known;
}

Wire__Operand *operand_parse(const char *text, Elf *elf, uint64_t bias)
{
	char *next;
	long size = strtol(text, &next, 10);
	Wire__Operand *operand = NEW_BODY(Operand, operand, .origin = -1, .index = -1, .scale = 1);
	bool is_known = *next == '@' && size && size >= -8 && size <= 8;
	next += is_known;
	if (*next == '$') {
		operand->offset = (int64_t)strtoull(next + 1, &next, 0);
	} else if (*next == '%') {
		is_known &= (operand->origin = take_register(&next)) >= 0;
	} else if (strstr(next, "(%rip)")) {
		is_known &= take_variable(&next, elf, bias, operand);
	} else {
		operand->offset = strtoll(next, &next, 0);
		operand->is_memory = *next == '(';
		next += operand->is_memory;
		operand->origin = take_register(&next);
		if (*next == ',' && next++)
			is_known &= (operand->index = take_register(&next)) >= 0;
		if (*next == ',')
			operand->scale = strtoul(next + 1, &next, 10);
		is_known &= operand->is_memory && operand->origin >= 0 && *next == ')' && next++;
	}
	operand->size = is_known && !*next ? (int32_t)size : 0;
	return operand;
}

void operand_values(const Wire__Site *site, const uint64_t registers[ARCH_DWARF_REGISTERS],
		    pid_t tid, int64_t ret[6])
{
	for (size_t i = 0; i < 6; i++) {
		const Wire__Operand *operand = i < site->n_operands ? site->operands[i] : NULL;
		ret[i] = 0;
		if (!operand || !operand->size)
			continue;
		uint64_t value =
			operand->offset + (operand->origin < 0 ? 0 : registers[operand->origin]) +
			(operand->index < 0 ? 0 : registers[operand->index] * operand->scale);
		if (operand->is_memory && !memory_read(tid, value, &value, abs(operand->size)))
			continue;
		int spare = 64 - 8 * abs(operand->size);
		ret[i] = operand->size < 0 ? (int64_t)(value << spare) >> spare
					   : (int64_t)(value << spare >> spare);
	}
}
