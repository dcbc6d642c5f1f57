// From a position in bytecode to a source line. CPython describes the formats in
// Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "hostd/stacks/python/line_table.h"

enum {
	NO_LINE_IN_3_10 = -128,
	// From 3.11 on, an entry's first byte has this bit, then its form, and then its length.
	ENTRY_BEGINS = 0x80,
	FORM_SAME_LINE = 10,
	FORM_TWO_LINES_ON = 12,
	FORM_WITHOUT_COLUMNS = 13,
	FORM_LONG = 14,
	VARINT_GOES_ON = 0x40,
	VARINT_BITS = 6,
};

// Each pair says after how many bytes of bytecode the line changes, and by how much.
static uint32_t offset_before_3_10(const uint8_t *table, size_t size, int32_t position)
{
	uint32_t line = 0;
	int64_t reached = 0;
	for (size_t i = 0; i + 1 < size; i += 2) {
		reached += table[i];
		if (reached > position)
			break;
		line += (int8_t)table[i + 1];
	}
	return line;
}

// Each pair says for how many bytes a line holds, and how far it is from the one before.
static uint32_t offset_in_3_10(const uint8_t *table, size_t size, int32_t position)
{
	uint32_t line = 0;
	int64_t reached = 0;
	for (size_t i = 0; i + 1 < size && reached <= position; i += 2) {
		if ((int8_t)table[i + 1] != NO_LINE_IN_3_10)
			line += (int8_t)table[i + 1];
		reached += table[i];
	}
	return line;
}

static uint32_t read_signed_varint(const uint8_t *bytes, size_t size)
{
	uint32_t value = 0;
	for (size_t i = 0; i < size && i * VARINT_BITS < 32; i++) {
		value |= (uint32_t)(bytes[i] & (VARINT_GOES_ON - 1)) << (i * VARINT_BITS);
		if (!(bytes[i] & VARINT_GOES_ON))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static uint32_t offset_from_3_11(const uint8_t *table, size_t size, int32_t position)
{
	uint32_t line = 0;
	int64_t reached = 0;
	for (size_t i = 0; i < size && reached <= position; i++) {
		if (!(table[i] & ENTRY_BEGINS))
			continue;
		unsigned form = table[i] >> 3 & 15;
		if (form >= FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
			line += form - FORM_SAME_LINE;
		if (form == FORM_WITHOUT_COLUMNS || form == FORM_LONG)
			line += read_signed_varint(table + i + 1, size - i - 1);
		reached += ((table[i] & 7) + 1) * (int64_t)sizeof(uint16_t);
	}
	return line;
}

int32_t python_line_offset(unsigned minor, const uint8_t *table, size_t size, int32_t position)
{
	if (minor < 10)
		return (int32_t)offset_before_3_10(table, size, position);
	if (minor == 10)
		return (int32_t)offset_in_3_10(table, size, position);
	return (int32_t)offset_from_3_11(table, size, position);
}
