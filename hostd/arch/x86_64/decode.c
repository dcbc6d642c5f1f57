// x86-64: the length and kind of an instruction, by the opcode maps of Intel's manual.
//
// A disassembler library would triple the size of an agent that is copied to every host. The tests
// compare this with objdump on whole libraries.
#include <string.h>

#include "hostd/arch/x86_64/parts.h"

// What follows each opcode.
enum form {
	BARE = '.',
	MODRM = 'm',
	IMM8 = 'b',
	IMM16 = 'w',
	IMM32 = 'z', // 16 bits after an operand-size prefix
	IMM64 = 'v', // 64 bits only after REX.W, and otherwise as IMM32
	MODRM_IMM8 = 'B',
	MODRM_IMM32 = 'Z',
	TEST_GROUP = 'g', // ModRM, and an immediate only if the operation is test
	ADDRESS = 'a',
	ENTER = 'e',
	REL8 = 'j',
	REL32 = 'J',
	PREFIX = 'p',
	REX_PREFIX = 'r',
	ESCAPE = '*',
	INVALID = 'x',
};

static const char one_byte_forms[] = "mmmmbzxxmmmmbzx*"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "rrrrrrrrrrrrrrrr"
				     "................"
				     "xx*mppppzZbB...."
				     "jjjjjjjjjjjjjjjj"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.**BZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "jjjjbbbbJJxj...."
				     "p.pp..gg......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "......x.*x*xxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.xmxxmmmm"
				     "JJJJJJJJJJJJJJJJ"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

static uint8_t take_byte(struct parts *parts)
{
	return parts->bytes[parts->length++];
}

static int64_t take_signed(struct parts *parts, size_t size)
{
	if (!size)
		return 0;
	uint64_t value = 0;
	memcpy(&value, parts->bytes + parts->length, size);
	parts->length += size;
	int unused_bits = 64 - 8 * (int)size;
	return (int64_t)(value << unused_bits) >> unused_bits;
}

// REX counts only if it is the last prefix.
static void take_prefixes(struct parts *parts)
{
	while (parts->length < LONGEST) {
		uint8_t byte = parts->bytes[parts->length];
		enum form form = (unsigned char)one_byte_forms[byte];
		if (form != PREFIX && form != REX_PREFIX)
			return;
		parts->rex = form == REX_PREFIX ? byte : 0;
		parts->has_16_bit_operands |= byte == 0x66;
		parts->has_32_bit_addresses |= byte == 0x67;
		parts->length++;
	}
}

static enum form take_legacy_escape(struct parts *parts)
{
	parts->map = MAP_0F;
	parts->opcode = take_byte(parts);
	if (two_byte_forms[parts->opcode] != ESCAPE)
		return two_byte_forms[parts->opcode];
	parts->map = parts->opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
	parts->opcode = take_byte(parts);
	return parts->map == MAP_0F38 ? MODRM : MODRM_IMM8;
}

// VEX has two or three bytes, and EVEX four.
static enum form take_vector_escape(struct parts *parts, uint8_t escape)
{
	uint8_t first = take_byte(parts);
	unsigned map = MAP_0F;
	if (escape == 0xc4) {
		map = first & 0x1f;
		parts->length++;
	} else if (escape == 0x62) {
		map = first & 7;
		parts->length += 2;
	}
	parts->map = VECTOR_MAP + map;
	parts->opcode = take_byte(parts);
	bool is_half_precision = escape == 0x62 && (map == 5 || map == 6);
	if (map == MAP_0F38 || is_half_precision)
		return MODRM;
	if (map == MAP_0F3A)
		return MODRM_IMM8;
	if (map != MAP_0F)
		return INVALID;
	if (parts->opcode == 0x77) // vzeroupper
		return BARE;
	return two_byte_forms[parts->opcode] == MODRM_IMM8 ? MODRM_IMM8 : MODRM;
}

static enum form take_opcode(struct parts *parts)
{
	parts->opcode = take_byte(parts);
	if (one_byte_forms[parts->opcode] != ESCAPE)
		return one_byte_forms[parts->opcode];
	if (parts->opcode == 0x0f)
		return take_legacy_escape(parts);
	return take_vector_escape(parts, parts->opcode);
}

static void take_modrm(struct parts *parts)
{
	parts->has_modrm = true;
	parts->modrm = take_byte(parts);
	unsigned mode = parts->modrm >> 6;
	unsigned base = parts->modrm & 7;
	if (mode == 3)
		return;
	if (mode == 0 && base == 5)
		parts->relative_at = parts->length;
	if (base == 4) {
		parts->sib = take_byte(parts);
		base = parts->sib & 7;
	}
	if (mode == 1)
		parts->short_displacement = (int8_t)take_byte(parts);
	else if (mode == 2 || base == 5)
		parts->displacement = take_signed(parts, 4);
}

static size_t immediate_size(const struct parts *parts, enum form form)
{
	size_t usual = parts->has_16_bit_operands && !(parts->rex & REX_W) ? 2 : 4;
	switch (form) {
	case IMM8:
	case MODRM_IMM8:
	case REL8:
		return 1;
	case IMM16:
		return 2;
	case ENTER:
		return 3;
	case REL32:
		return 4;
	case IMM32:
	case MODRM_IMM32:
		return usual;
	case IMM64:
		return parts->rex & REX_W ? 8 : usual;
	case ADDRESS:
		return parts->has_32_bit_addresses ? 4 : 8;
	case TEST_GROUP:
		if (operation_of(parts) > 1)
			return 0;
		return parts->opcode == 0xf6 ? 1 : usual;
	default:
		return 0;
	}
}

// rbx, rbp, and r12 to r15.
static bool names_preserved_register(const struct parts *parts)
{
	unsigned number = parts->opcode & 7;
	return parts->rex & REX_B ? number >= 4 : number == 3 || number == 5;
}

static enum instruction_kind classify_stack_arithmetic(const struct parts *parts)
{
	if (parts->rex != 0x48)
		return INSTRUCTION_PLAIN;
	if (parts->modrm == (parts->opcode == 0x89 ? 0xe5 : 0xec)) // mov %rsp,%rbp or sub $N,%rsp
		return INSTRUCTION_OPEN_FRAME;
	if (parts->opcode != 0x89 && parts->modrm == 0xc4) // add $N,%rsp
		return INSTRUCTION_CLOSE_FRAME;
	return INSTRUCTION_PLAIN;
}

static enum instruction_kind classify_group_ff(const struct parts *parts)
{
	unsigned operation = operation_of(parts);
	if (operation == 2 || operation == 3)
		return INSTRUCTION_CALL;
	if (operation == 4 || operation == 5)
		return INSTRUCTION_INDIRECT_JUMP;
	return INSTRUCTION_PLAIN;
}

static enum instruction_kind classify_one_byte(const struct parts *parts)
{
	switch (parts->opcode) {
	case 0x50 ... 0x57:
		return names_preserved_register(parts) ? INSTRUCTION_SAVE : INSTRUCTION_PLAIN;
	case 0x58 ... 0x5f:
		return names_preserved_register(parts) ? INSTRUCTION_RESTORE : INSTRUCTION_PLAIN;
	case 0x70 ... 0x7f:
		return INSTRUCTION_BRANCH;
	case 0x81:
	case 0x83:
	case 0x89:
		return classify_stack_arithmetic(parts);
	case 0x90:
		if (parts->length == 1)
			return INSTRUCTION_NOP;
		return parts->has_16_bit_operands && !parts->rex ? INSTRUCTION_PADDING
								 : INSTRUCTION_PLAIN;
	case 0xc2:
	case 0xc3:
		return INSTRUCTION_RETURN;
	case 0xc7: // xbegin, or mov
		return parts->modrm == 0xf8 ? INSTRUCTION_FIXED_BRANCH : INSTRUCTION_PLAIN;
	case 0xc9:
		return INSTRUCTION_CLOSE_FRAME;
	case 0xca:
	case 0xcb:
	case 0xcf:
	case 0xf4:
		return INSTRUCTION_TRAP;
	case 0xcc:
		return INSTRUCTION_PADDING;
	case 0xcd:
	case 0xf1:
		return INSTRUCTION_SYSTEM_CALL;
	case 0xe0 ... 0xe3:
		return INSTRUCTION_FIXED_BRANCH;
	case 0xe8:
		return INSTRUCTION_CALL;
	case 0xe9:
	case 0xeb:
		return INSTRUCTION_JUMP;
	case 0xff:
		return classify_group_ff(parts);
	default:
		return INSTRUCTION_PLAIN;
	}
}

static enum instruction_kind classify_two_bytes(const struct parts *parts)
{
	switch (parts->opcode) {
	case 0x05:
	case 0x34:
		return INSTRUCTION_SYSTEM_CALL;
	case 0x0b:
	case 0xb9:
	case 0xff:
		return INSTRUCTION_TRAP;
	case 0x1e:
		return parts->modrm == 0xfa ? INSTRUCTION_LANDING : INSTRUCTION_PLAIN;
	case 0x1f:
		return INSTRUCTION_PADDING;
	case 0x80 ... 0x8f:
		return INSTRUCTION_BRANCH;
	default:
		return INSTRUCTION_PLAIN;
	}
}

static enum instruction_kind classify(const struct parts *parts)
{
	if (parts->map == 0)
		return classify_one_byte(parts);
	return parts->map == MAP_0F ? classify_two_bytes(parts) : INSTRUCTION_PLAIN;
}

static int32_t find_call_number(const struct parts *parts)
{
	if (parts->map || parts->rex || parts->has_16_bit_operands)
		return -1;
	if (parts->opcode == 0xb8) // mov $N,%eax
		return (int32_t)parts->immediate;
	return parts->opcode == 0x31 && parts->modrm == 0xc0 ? 0 : -1; // xor %eax,%eax
}

bool parts_decode(const uint8_t *code, size_t size, struct parts *parts)
{
	*parts = (struct parts){ 0 };
	memcpy(parts->bytes, code, size < LONGEST ? size : LONGEST);
	take_prefixes(parts);
	enum form form = take_opcode(parts);
	if (form == INVALID || form == PREFIX || form == REX_PREFIX || parts->length > LONGEST)
		return false;
	if (form == MODRM || form == MODRM_IMM8 || form == MODRM_IMM32 || form == TEST_GROUP)
		take_modrm(parts);
	parts->immediate = take_signed(parts, immediate_size(parts, form));
	parts->is_relative_branch = form == REL8 || form == REL32;
	bool is_xop = parts->map == 0 && parts->opcode == 0x8f && operation_of(parts);
	bool is_relative_to_eip = parts->relative_at && parts->has_32_bit_addresses;
	return !is_xop && !is_relative_to_eip && parts->length <= LONGEST && parts->length <= size;
}

bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *ret)
{
	struct parts parts;
	if (!parts_decode(code, size, &parts))
		return false;
	*ret = (struct instruction){ .address = address,
				     .kind = classify(&parts),
				     .length = parts.length,
				     .operand_at = parts.relative_at,
				     .condition = parts.opcode & 0xf,
				     .call_number = find_call_number(&parts) };
	if (parts.is_relative_branch || ret->kind == INSTRUCTION_FIXED_BRANCH)
		ret->target = instruction_end(ret) + parts.immediate;
	else if (parts.relative_at)
		ret->operand = instruction_end(ret) + parts.displacement;
	else
		ret->absolute = parts.displacement ? parts.displacement : parts.immediate;
	return true;
}

uint64_t arch_linkage_slot(const uint8_t code[LINKAGE_BYTES], uint64_t address)
{
	struct instruction first = { 0 };
	if (arch_decode(code, LINKAGE_BYTES, address, &first) && first.kind == INSTRUCTION_LANDING)
		arch_decode(code + first.length, LINKAGE_BYTES - first.length,
			    instruction_end(&first), &first);
	return first.kind == INSTRUCTION_INDIRECT_JUMP ? first.operand : 0;
}

// Each atomic operation is one instruction.
bool arch_is_within_atomic(const uint8_t *code, size_t size)
{
	(void)code;
	(void)size;
	return false;
}

uint64_t arch_possible_far_target(const uint8_t *code, size_t size, uint64_t address)
{
	size_t opcode_length = 0;
	if (size >= 5 && (code[0] == 0xe8 || code[0] == 0xe9))
		opcode_length = 1;
	else if (size >= 6 && code[0] == 0x0f && (code[1] & 0xf0) == 0x80)
		opcode_length = 2;
	else
		return 0;
	int32_t distance;
	memcpy(&distance, code + opcode_length, sizeof(distance));
	return address + opcode_length + sizeof(distance) + distance;
}

uint64_t arch_possible_short_target(const uint8_t *code, size_t size, uint64_t address)
{
	if (size < 2 || one_byte_forms[code[0]] != REL8)
		return 0;
	return address + 2 + (int8_t)code[1];
}
