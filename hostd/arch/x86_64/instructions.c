// x86-64: the trap, and the few instructions that the tracer emulates to get past it.
#include "hostd/arch/arch.h"

#include <string.h>

// Opcodes. PUSH has a register's number in its low three bits, and JUMP_IF a condition in four.
enum {
	TWO_BYTE_ESCAPE = 0x0f,
	PUSH = 0x50,
	JUMP_IF = 0x70,
	ARITHMETIC_IMM32 = 0x81,
	ARITHMETIC_IMM8 = 0x83,
	MOV = 0x89,
	NOP = 0x90,
	PUSHF = 0x9c,
	INT3 = 0xcc,
	INT = 0xcd,
	CALL = 0xe8,
	JUMP = 0xe9,
	JUMP_SHORT = 0xeb,
	// After TWO_BYTE_ESCAPE:
	SYSCALL = 0x05,
	SYSENTER = 0x34,
};

// The REX prefix, and its bits.
enum {
	REX = 0x40,
	REX_W = 8, // the operands have 64 bits
	REX_R = 4, // adds 8 to the register in ModRM's reg field
	REX_B = 1, // adds 8 to the register in ModRM's r/m field, or in the opcode
};

enum {
	MODRM_TWO_REGISTERS = 0xc0, // and all higher values
	MODRM_SUB_FROM_RSP = 0xec,
	CODE_SEGMENT_64 = 0x33,
	ARITHMETIC_FLAGS = 0x8d5, // carry, parity, adjust, zero, sign and overflow
};

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

const uint8_t arch_trap[] = { INT3 };

uint64_t arch_trap_address(const struct registers *registers)
{
	return arch_pc(registers) - ARCH_TRAP_LENGTH;
}

static bool is_push(uint8_t opcode)
{
	return (opcode & 0xf8) == PUSH;
}

bool arch_can_step(const uint8_t code[ARCH_CODE_BYTES])
{
	// A system call may wait for a stopped thread, and pushf would save the trace flag.
	if (code[0] == TWO_BYTE_ESCAPE)
		return code[1] != SYSCALL && code[1] != SYSENTER;
	return code[0] != INT && code[0] != INT3 && code[0] != PUSHF;
}

bool arch_kernel_emulates(const uint8_t code[ARCH_CODE_BYTES])
{
	uint8_t opcode = code[0] == (REX | REX_B) ? code[1] : code[0];
	return is_push(opcode) || (opcode & 0xf0) == JUMP_IF || opcode == NOP || opcode == CALL ||
	       opcode == JUMP || opcode == JUMP_SHORT;
}

// Returns the register that the low three bits of `field` name, or with a REX bit the eighth after
// it.
static unsigned long long *find_register(struct user_regs_struct *raw, unsigned field,
					 bool has_rex_bit)
{
	unsigned long long *low[] = { &raw->rax, &raw->rcx, &raw->rdx, &raw->rbx,
				      &raw->rsp, &raw->rbp, &raw->rsi, &raw->rdi };
	unsigned long long *high[] = { &raw->r8,  &raw->r9,  &raw->r10, &raw->r11,
				       &raw->r12, &raw->r13, &raw->r14, &raw->r15 };
	return has_rex_bit ? high[field & 7] : low[field & 7];
}

// Lets this processor work out the flags. Its stack pointer steps over the red zone for the pushfq.
static void subtract_from_sp(struct user_regs_struct *raw, int64_t amount)
{
	uint64_t flags;
	__asm__("lea -128(%%rsp), %%rsp; sub %2, %0; pushfq; pop %1; lea 128(%%rsp), %%rsp"
		: "+r"(raw->rsp), "=r"(flags)
		: "r"(amount)
		: "cc");
	raw->eflags = (raw->eflags & ~(uint64_t)ARITHMETIC_FLAGS) | (flags & ARITHMETIC_FLAGS);
}

// `code` begins after the REX prefix, and `rex` is 0 if there is none. Returns the length of the
// rest of the instruction, or 0 if it is not emulated.
static size_t emulate_opcode(unsigned rex, const uint8_t *code, struct user_regs_struct *raw,
			     struct emulation *ret)
{
	uint8_t opcode = code[0];
	uint8_t modrm = code[1];
	if (opcode == NOP && !rex)
		return 1;
	if (is_push(opcode)) {
		ret->words[ret->word_count++] = *find_register(raw, opcode, rex & REX_B);
		raw->rsp -= sizeof(uint64_t);
		ret->address = raw->rsp;
		return 1;
	}
	if (opcode == MOV && modrm >= MODRM_TWO_REGISTERS) {
		uint64_t value = *find_register(raw, modrm >> 3, rex & REX_R);
		*find_register(raw, modrm, rex & REX_B) = rex & REX_W ? value : (uint32_t)value;
		return 2;
	}
	if (rex != (REX | REX_W) || modrm != MODRM_SUB_FROM_RSP)
		return 0;
	if (opcode == ARITHMETIC_IMM8) {
		subtract_from_sp(raw, (int8_t)code[2]);
		return 3;
	}
	if (opcode == ARITHMETIC_IMM32) {
		int32_t amount;
		memcpy(&amount, code + 2, sizeof(amount));
		subtract_from_sp(raw, amount);
		return 2 + sizeof(amount);
	}
	return 0;
}

// Returns the length of the instruction, or 0 if it is not emulated.
static size_t emulate(const uint8_t *code, struct user_regs_struct *raw, struct emulation *ret)
{
	if (!memcmp(code, endbr64, sizeof(endbr64)))
		return sizeof(endbr64);
	if ((code[0] & 0xf0) != REX)
		return emulate_opcode(0, code, raw, ret);
	size_t rest = emulate_opcode(code[0], code + 1, raw, ret);
	return rest ? 1 + rest : 0;
}

bool arch_emulate(const uint8_t code[ARCH_CODE_BYTES], struct registers *registers,
		  struct emulation *ret)
{
	*ret = (struct emulation){ 0 };
	if (registers->raw.cs != CODE_SEGMENT_64)
		return false;
	size_t length = emulate(code, &registers->raw, ret);
	registers->raw.rip += length;
	return length > 0;
}

int arch_depth_outside_frame(const uint8_t code[ARCH_CODE_BYTES])
{
	static const struct {
		const char *bytes;
		int depth;
	} edges[] = {
		{ "\xf3\x0f\x1e\xfa\x55", 0 }, // endbr64; push %rbp
		{ "\x55", 0 },		       // push %rbp
		{ "\x48\x89\xe5", 8 },	       // mov %rsp, %rbp, in both of its encodings
		{ "\x48\x8b\xec", 8 },
		{ "\xc3", 0 }, // ret
		{ "\xc2", 0 }, // ret $n
	};
	for (size_t i = 0; i < sizeof(edges) / sizeof(*edges); i++)
		if (!memcmp(code, edges[i].bytes, strlen(edges[i].bytes)))
			return edges[i].depth;
	return -1;
}
