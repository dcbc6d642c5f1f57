// arm64: the trap, and the few instructions that the tracer emulates to get past it.
#include "hostd/arch/arm64/words.h"
#include "hostd/arch/runtime.h"

const uint8_t arch_trap[] = { 0x00, 0x00, 0x20, 0xd4 }; // brk 0

uint64_t arch_trap_address(const struct registers *registers)
{
	return arch_pc(registers);
}

// A system call may wait for a stopped thread. A step would make an exclusive store fail, again and
// again.
bool arch_can_step(const uint8_t code[ARCH_CODE_BYTES])
{
	enum instruction_kind kind = decode_word(word_at(code), 0).kind;
	return kind != INSTRUCTION_SYSTEM_CALL && kind != INSTRUCTION_TRAP &&
	       !is_exclusive(word_at(code));
}

// It emulates only branches and loads from the pc, which functions seldom begin with.
bool arch_kernel_emulates(const uint8_t code[ARCH_CODE_BYTES])
{
	(void)code;
	return false;
}

static uint64_t value_or_zero(const struct user_regs_struct *raw, unsigned number)
{
	return number == SP_OR_ZERO ? 0 : raw->regs[number];
}

static void set_unless_zero(struct user_regs_struct *raw, unsigned number, uint64_t value)
{
	if (number != SP_OR_ZERO)
		raw->regs[number] = value;
}

// stp Xa, Xb, [sp, -N]!
static bool is_push_of_pair(uint32_t word)
{
	return (word & 0xffe003e0) == 0xa9a003e0;
}

// Returns false for an instruction that is not emulated. Leaves the pc alone.
static bool emulate_plain(uint32_t word, struct user_regs_struct *raw, struct emulation *ret)
{
	bool is_wide = bits(word, 31, 1);
	if (is_push_of_pair(word)) {
		raw->sp += signed_bits(word, 15, 7) * sizeof(uint64_t);
		*ret = (struct emulation){ .address = raw->sp,
					   .words = { value_or_zero(raw, first_register(word)),
						      value_or_zero(raw, bits(word, 10, 5)) },
					   .word_count = 2 };
	} else if ((word & 0xffc003ff) == 0xd10003ff) { // sub sp, sp, N
		raw->sp -= bits(word, 10, 12);
	} else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { // mov between registers
		uint64_t value = value_or_zero(raw, bits(word, 16, 5));
		set_unless_zero(raw, first_register(word), is_wide ? value : (uint32_t)value);
	} else if (is_address_from_pc(word)) {
		set_unless_zero(raw, first_register(word), decode_word(word, raw->pc).operand);
	} else {
		bool is_bti = (word & 0xffffff3f) == 0xd503241f;
		return word == NOP || is_bti;
	}
	return true;
}

bool arch_emulate(const uint8_t code[ARCH_CODE_BYTES], struct registers *registers,
		  struct emulation *ret)
{
	*ret = (struct emulation){ 0 };
	struct instruction instruction = decode_word(word_at(code), arch_pc(registers));
	struct runtime_frame frame;
	runtime_frame_from(registers, &frame);
	uint64_t next = instruction_end(&instruction);
	if (instruction.kind == INSTRUCTION_JUMP)
		next = instruction.target;
	else if (instruction.kind == INSTRUCTION_BRANCH)
		next = runtime_branch_is_taken(&frame, instruction.condition) ? instruction.target
									      : next;
	else if (!emulate_plain(word_at(code), &registers->raw, ret))
		return false;
	arch_set_pc(registers, next);
	return true;
}

int arch_depth_outside_frame(const uint8_t code[ARCH_CODE_BYTES])
{
	enum {
		FRAME_RECORD_BYTES = 16
	};
	uint32_t word = word_at(code);
	enum instruction_kind kind = decode_word(word, 0).kind;
	bool is_return_check = (word & 0xffffffbf) == 0xd50323bf;
	bool saves_frame_record =
		is_push_of_pair(word) && first_register(word) == ARCH_DWARF_FRAME_POINTER;
	if (kind == INSTRUCTION_LANDING || kind == INSTRUCTION_RETURN || is_return_check ||
	    saves_frame_record)
		return 0;
	return word == 0x910003fd ? FRAME_RECORD_BYTES : -1; // mov x29, sp
}
