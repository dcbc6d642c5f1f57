// arm64: the operands of markers, as the assembler has them: 5, x0, [sp, 16] or [x1, x2, lsl 3].
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "hostd/arch/arch.h"

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && !memcmp(text, word, length);
}

int arch_register_number(const char *name, size_t length)
{
	if (is_word(name, length, "sp"))
		return ARCH_DWARF_SP;
	if (length < 2 || length > 3 || (*name != 'x' && *name != 'w'))
		return -1;
	int number = 0;
	for (size_t i = 1; i < length; i++) {
		if (!isdigit((unsigned char)name[i]))
			return -1;
		number = 10 * number + name[i] - '0';
	}
	return number <= ARCH_DWARF_LINK ? number : -1;
}

// Each take_ function moves *next past what it has read, and past the blanks after that.
static bool take_text(const char **next, const char *wanted)
{
	if (strncmp(*next, wanted, strlen(wanted)) != 0)
		return false;
	*next += strlen(wanted);
	*next += strspn(*next, " ");
	return true;
}

static bool take_number(const char **next, int64_t *ret)
{
	take_text(next, "#");
	char *end;
	*ret = (int64_t)strtoull(*next, &end, 0);
	bool is_number = end != *next;
	*next = end;
	return is_number;
}

static bool take_register(const char **next, int *ret)
{
	size_t length = strcspn(*next, ",]");
	*ret = arch_register_number(*next, length);
	if (*ret >= 0)
		*next += length;
	return *ret >= 0;
}

// What follows the base and its comma: OFFSET, or INDEX[, lsl SHIFT]
static bool take_displacement(const char **next, struct arch_operand *ret)
{
	bool is_wide_index = **next == 'x';
	if (!is_wide_index)
		return take_number(next, &ret->offset);
	if (!take_register(next, &ret->index))
		return false;
	int64_t shift = 0;
	if (take_text(next, ",") && !(take_text(next, "lsl") && take_number(next, &shift)))
		return false;
	ret->scale = 1U << (shift & 7);
	return true;
}

bool arch_operand_parse(const char *text, struct arch_operand *ret)
{
	*ret = (struct arch_operand){ .base = -1, .index = -1, .scale = 1 };
	if (!strcmp(text, "xzr") || !strcmp(text, "wzr"))
		return true;
	if (!take_text(&text, "["))
		return (take_register(&text, &ret->base) || take_number(&text, &ret->offset)) &&
		       !*text;
	ret->is_memory = true;
	if (!take_register(&text, &ret->base))
		return false;
	if (take_text(&text, ",") && !take_displacement(&text, ret))
		return false;
	return !strcmp(text, "]");
}

size_t arch_operand_length(const char *list)
{
	size_t length = strcspn(list, " [");
	if (list[length] != '[')
		return length;
	length += strcspn(list + length, "]");
	return length + strcspn(list + length, " ");
}
