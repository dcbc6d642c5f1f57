// x86-64: what an instruction does to the general registers and to memory.
#include <string.h>

#include "hostd/arch/arch.h"
#include "hostd/arch/effect.h"
#include "hostd/arch/x86_64/parts.h"

// Sets of registers, by their DWARF numbers.
enum {
	RAX = 1 << 0,
	RDX = 1 << 1,
	RCX = 1 << 2,
	RSI = 1 << 4,
	RDI = 1 << 5,
	ALL_BUT_RSP = 0xffff & ~(1 << ARCH_DWARF_SP),
	WIDEST_STORE = 64,
};

static struct effect_operand general(unsigned encoding)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	return (struct effect_operand){ .kind = OPERAND_REGISTER, .number = numbers[encoding] };
}

static unsigned extended(const struct parts *parts, unsigned bits, uint8_t rex_bit)
{
	return (bits & 7) | (parts->rex & rex_bit ? 8 : 0);
}

// Without REX, the byte registers 4 to 7 are ah to bh, which are parts of the registers 0 to 3.
static struct effect_operand sized(const struct parts *parts, unsigned encoding, bool is_byte)
{
	return general(is_byte && !parts->rex ? encoding & 3 : encoding);
}

static struct effect_operand in_reg(const struct parts *parts, bool is_byte)
{
	return sized(parts, extended(parts, operation_of(parts), REX_R), is_byte);
}

static struct effect_operand in_opcode(const struct parts *parts, bool is_byte)
{
	return sized(parts, extended(parts, parts->opcode, REX_B), is_byte);
}

static bool names_register(const struct parts *parts)
{
	return parts->modrm >> 6 == 3;
}

static struct effect_operand in_rm(const struct parts *parts, bool is_byte)
{
	if (names_register(parts))
		return sized(parts, extended(parts, parts->modrm, REX_B), is_byte);
	bool has_sib = (parts->modrm & 7) == 4;
	unsigned base = has_sib ? parts->sib & 7 : parts->modrm & 7;
	bool has_index = has_sib && extended(parts, parts->sib >> 3, REX_X) != 4;
	bool lacks_base = parts->modrm >> 6 == 0 && base == 5;
	if (has_index || lacks_base)
		return (struct effect_operand){ .kind = OPERAND_OTHER };
	struct effect_operand memory = general(extended(parts, base, REX_B));
	memory.kind = OPERAND_MEMORY;
	memory.offset = parts->displacement + parts->short_displacement;
	return memory;
}

// The eight operations from add to cmp, with an immediate operand.
static void describe_with_immediate(const struct parts *parts, struct effect *ret)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	unsigned operation = operation_of(parts);
	if (operation == CMP)
		return;
	ret->target = in_rm(parts, parts->opcode == 0x80);
	if (!names_register(parts) || ret->size != 8 || (operation != ADD && operation != SUB))
		return;
	ret->kind = EFFECT_ADDRESS;
	ret->source = ret->target;
	ret->source.kind = OPERAND_MEMORY;
	ret->source.offset = operation == ADD ? parts->immediate : -parts->immediate;
}

static void describe_arithmetic(const struct parts *parts, struct effect *ret)
{
	bool is_compare = parts->opcode >= 0x38;
	bool is_byte = !(parts->opcode & 1);
	if (is_compare)
		return;
	if (parts->opcode & 4)
		ret->clobbered = RAX;
	else
		ret->target = parts->opcode & 2 ? in_reg(parts, is_byte) : in_rm(parts, is_byte);
	bool is_xor = parts->opcode == 0x31 || parts->opcode == 0x33;
	if (is_xor && ret->size >= 4 && names_register(parts) &&
	    in_reg(parts, false).number == in_rm(parts, false).number)
		ret->kind = EFFECT_CONSTANT;
}

static void describe_copy(struct effect *ret, struct effect_operand target,
			  struct effect_operand source)
{
	ret->kind = EFFECT_COPY;
	ret->target = target;
	ret->source = source;
}

// The opcodes 0xf6, 0xf7, 0xfe and 0xff.
static void describe_group(const struct parts *parts, struct effect *ret)
{
	unsigned operation = operation_of(parts);
	bool is_unary = parts->opcode <= 0xf7;
	if (is_unary ? operation == 2 || operation == 3 : operation <= 1) { // not, neg, inc, dec
		ret->target = in_rm(parts, !(parts->opcode & 1));
	} else if (is_unary) { // test, or else a multiplication or a division
		ret->clobbered = operation <= 1 ? 0 : RAX | RDX;
	} else if (operation == 6) {
		ret->kind = EFFECT_PUSH;
		ret->source = in_rm(parts, false);
	} else if (operation <= 3) { // a call
		ret->clobbered = ~(uint32_t)ARCH_PRESERVED_REGISTERS;
	}
}

static void describe_one_byte(const struct parts *parts, struct effect *ret)
{
	bool is_byte = !(parts->opcode & 1);
	switch (parts->opcode) {
	case 0x00 ... 0x3f:
		describe_arithmetic(parts, ret);
		break;
	case 0x50 ... 0x57:
		ret->source = in_opcode(parts, false);
		__attribute__((fallthrough));
	case 0x68:
	case 0x6a:
		ret->kind = EFFECT_PUSH;
		break;
	case 0x58 ... 0x5f:
		ret->kind = EFFECT_POP;
		ret->target = in_opcode(parts, false);
		break;
	case 0x63: // movsxd
		ret->size = 4;
		__attribute__((fallthrough));
	case 0x8b:
		describe_copy(ret, in_reg(parts, false), in_rm(parts, false));
		break;
	case 0x89:
		describe_copy(ret, in_rm(parts, false), in_reg(parts, false));
		break;
	case 0x8d:
		describe_copy(ret, in_reg(parts, false), in_rm(parts, false));
		ret->kind = EFFECT_ADDRESS;
		break;
	case 0x69:
	case 0x6b:
	case 0x8a:
		ret->target = in_reg(parts, is_byte);
		break;
	case 0x80 ... 0x83:
		describe_with_immediate(parts, ret);
		break;
	case 0x86:
	case 0x87: // xchg
		ret->clobbered = 1U << in_reg(parts, is_byte).number;
		__attribute__((fallthrough));
	case 0x88:
	case 0xc0:
	case 0xc1:
	case 0xc6:
	case 0xc7:
	case 0xd0 ... 0xd3:
		ret->target = in_rm(parts, is_byte);
		break;
	case 0xb0 ... 0xbf:
		ret->target = in_opcode(parts, parts->opcode < 0xb8);
		if (parts->opcode >= 0xb8 && ret->size == 4) {
			ret->kind = EFFECT_CONSTANT;
			ret->constant = (int32_t)parts->immediate;
		}
		break;
	case 0x98:
	case 0x99:
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		ret->clobbered = RAX | RDX | RCX | RSI | RDI;
		break;
	case 0xe8:
		ret->clobbered = ~(uint32_t)ARCH_PRESERVED_REGISTERS;
		break;
	case 0xf6:
	case 0xf7:
	case 0xfe:
	case 0xff:
		describe_group(parts, ret);
		break;
	case 0x70 ... 0x7f: // jumps, tests, returns and nop change nothing
	case 0x84:
	case 0x85:
	case 0xa8:
	case 0xa9:
	case 0xc3:
	case 0xe9:
	case 0xeb:
		break;
	default:
		if (parts->opcode != 0x90 || parts->rex)
			ret->clobbered = UINT32_MAX;
	}
}

// Of the vector instructions, these have a general register as their result.
static bool gives_general_register(const struct parts *parts)
{
	unsigned opcode = parts->opcode;
	if (parts->map % VECTOR_MAP == MAP_0F38)
		return opcode >= 0xf0;
	if (parts->map % VECTOR_MAP == MAP_0F3A)
		return (opcode >= 0x14 && opcode <= 0x17) || opcode >= 0x60;
	return opcode == 0x2c || opcode == 0x2d || opcode == 0x50 || opcode == 0xc5 ||
	       opcode == 0xd7 || (parts->map > VECTOR_MAP && opcode >= 0x78 && opcode <= 0x93);
}

static void describe_vector(const struct parts *parts, struct effect *ret)
{
	static const uint8_t stores[] = { 0x11, 0x13, 0x17, 0x29, 0x2b, 0x7e, 0x7f, 0xd6, 0xe7 };
	bool may_store = parts->map != MAP_0F;
	for (size_t i = 0; i < sizeof(stores); i++)
		may_store |= parts->opcode == stores[i];
	if (gives_general_register(parts))
		ret->clobbered = ALL_BUT_RSP;
	if (may_store && parts->has_modrm && (!names_register(parts) || parts->opcode == 0x7e))
		ret->target = in_rm(parts, false);
	ret->size = parts->map > VECTOR_MAP ? WIDEST_STORE : ARCH_VECTOR_BYTES;
}

static void describe_two_bytes(const struct parts *parts, struct effect *ret)
{
	switch (parts->opcode) {
	case 0x0d:
	case 0x18 ... 0x1f: // prefetches and nops
	case 0x80 ... 0x8f:
	case 0xa3:
		break;
	case 0x40 ... 0x4f: // cmov
	case 0xaf:
	case 0xb6 ... 0xb8:
	case 0xbc ... 0xbf:
		ret->target = in_reg(parts, false);
		break;
	case 0x90 ... 0x9f: // setcc
		ret->target = in_rm(parts, true);
		break;
	case 0xb0:
	case 0xb1: // cmpxchg and xadd
	case 0xc0:
	case 0xc1:
		ret->clobbered = RAX | 1U << in_reg(parts, !(parts->opcode & 1)).number;
		__attribute__((fallthrough));
	case 0xa4:
	case 0xa5:
	case 0xab ... 0xad:
	case 0xb3:
	case 0xba:
	case 0xbb:
		ret->target = in_rm(parts, parts->opcode == 0xb0 || parts->opcode == 0xc0);
		break;
	case 0x10 ... 0x17:
	case 0x28 ... 0x2f:
	case 0x50 ... 0x7f:
	case 0xc2 ... 0xc6:
	case 0xd0 ... 0xfe:
		describe_vector(parts, ret);
		break;
	default:
		ret->clobbered = ALL_BUT_RSP;
	}
}

bool arch_effect(const uint8_t *code, size_t size, struct effect ret[MOST_EFFECTS])
{
	struct parts parts;
	if (!parts_decode(code, size, &parts))
		return false;
	memset(ret, 0, MOST_EFFECTS * sizeof(*ret));
	ret->size = parts.has_16_bit_operands ? 2 : 4;
	if (parts.rex & REX_W)
		ret->size = 8;
	if (parts.map == 0)
		describe_one_byte(&parts, ret);
	else if (parts.map == MAP_0F)
		describe_two_bytes(&parts, ret);
	else
		describe_vector(&parts, ret);
	return true;
}
