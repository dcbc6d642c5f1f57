// x86-64: the operands of markers, in AT&T syntax: $5, %edi, -16(%rbp,%rax,8) or 8+total(%rip).
#include "hostd/arch/arch.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

// By DWARF number, the names of each register's low 64, 32, 16 and 8 bits.
static const char *const register_names[ARCH_DWARF_REGISTERS][4] = {
	{ "rax", "eax", "ax", "al" },
	{ "rdx", "edx", "dx", "dl" },
	{ "rcx", "ecx", "cx", "cl" },
	{ "rbx", "ebx", "bx", "bl" },
	{ "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },
	{ "rbp", "ebp", "bp", "bpl" },
	{ "rsp", "esp", "sp", "spl" },
	{ "r8", "r8d", "r8w", "r8b" },
	{ "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" },
	{ "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" },
	{ "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" },
	{ "r15", "r15d", "r15w", "r15b" },
	{ "rip" },
};

int arch_register_number(const char *name, size_t length)
{
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
		array_each(known, register_names[number], LENGTH(register_names[number]))
			if (*known && strlen(*known) == length && !memcmp(*known, name, length))
				return number;
	return -1;
}

// Each take_ function moves *next past what it has read.
static bool take_character(const char **next, char wanted)
{
	if (**next != wanted)
		return false;
	(*next)++;
	return true;
}

// Returns 0 if there is no number.
static uint64_t take_number(const char **next)
{
	char *end;
	uint64_t number = strtoull(*next, &end, 0);
	*next = end;
	return number;
}

static bool take_register(const char **next, int *ret)
{
	if (!take_character(next, '%'))
		return false;
	size_t length = strcspn(*next, ",)");
	*ret = arch_register_number(*next, length);
	*next += length;
	return *ret >= 0;
}

// [OFFSET+]NAME[+OFFSET](%rip)
static bool parse_variable(const char *next, struct arch_operand *ret)
{
	uint64_t offset = take_number(&next);
	take_character(&next, '+');
	ret->variable = next;
	ret->variable_length = strcspn(next, "+-(");
	next += ret->variable_length;
	offset += take_number(&next);
	ret->offset = (int64_t)offset;
	return !strcmp(next, "(%rip)");
}

// [OFFSET](BASE[,INDEX[,SCALE]])
static bool parse_address(const char *next, struct arch_operand *ret)
{
	ret->offset = (int64_t)take_number(&next);
	if (!take_character(&next, '(') || !take_register(&next, &ret->base))
		return false;
	if (take_character(&next, ',') && !take_register(&next, &ret->index))
		return false;
	if (take_character(&next, ','))
		ret->scale = (uint32_t)take_number(&next);
	return !strcmp(next, ")");
}

bool arch_operand_parse(const char *text, struct arch_operand *ret)
{
	*ret = (struct arch_operand){ .base = -1, .index = -1, .scale = 1 };
	if (take_character(&text, '$')) {
		ret->offset = (int64_t)take_number(&text);
		return !*text;
	}
	if (*text == '%')
		return take_register(&text, &ret->base) && !*text;
	ret->is_memory = true;
	if (strstr(text, "(%rip)"))
		return parse_variable(text, ret);
	return parse_address(text, ret);
}

size_t arch_operand_length(const char *list)
{
	return strcspn(list, " ");
}
