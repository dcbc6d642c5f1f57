// x86-64: trampolines, and the stub for the tracer's system calls.
#include "hostd/arch/trampoline.h"

#include <string.h>

#include "hostd/arch/instruction.h"

enum {
	RED_ZONE = 128,
	JUMP = 0xe9,
	JUMP_SHORT = 0xeb,
	CALL = 0xe8,
	// The kernel's results for a call that it will make again, from first to last.
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

// lea leaves the flags alone.
static const uint8_t skip_red_zone[] = { 0x48, 0x8d, 0x64, 0x24, 0x80 };
static const uint8_t return_to_red_zone[] = { 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0 };
// A nop with four bytes of data, in which the runtime finds the address of its point.
static const uint8_t nop_with_data[] = { 0x0f, 0x1f, 0x80 };

struct output {
	uint8_t *code;
	size_t size;
	uint64_t address;
	bool is_out_of_reach;
};

static void put(struct output *output, const void *bytes, size_t size)
{
	memcpy(output->code + output->size, bytes, size);
	output->size += size;
}

static void put_byte(struct output *output, uint8_t byte)
{
	put(output, &byte, 1);
}

// Stores at `at` how far the target is from the end of the output.
static void set_distance(struct output *output, size_t at, uint64_t target)
{
	int64_t distance = (int64_t)(target - (output->address + output->size));
	int32_t stored = (int32_t)distance;
	output->is_out_of_reach |= stored != distance;
	memcpy(output->code + at, &stored, sizeof(stored));
}

static void put_distance(struct output *output, uint64_t target)
{
	output->size += sizeof(int32_t);
	set_distance(output, output->size - sizeof(int32_t), target);
}

static void put_hook(struct output *output, uint64_t point, uint64_t entry)
{
	put(output, skip_red_zone, sizeof(skip_red_zone));
	put_byte(output, CALL);
	put_distance(output, entry);
	put(output, nop_with_data, sizeof(nop_with_data));
	put_distance(output, point);
	put(output, return_to_red_zone, sizeof(return_to_red_zone));
}

uint64_t arch_trampoline_depth(size_t distance)
{
	return distance ? RED_ZONE : 0;
}

// The callee returns to the call's own place, so no return address ever points to a trampoline.
// Returns where the jump is.
static size_t put_call(struct output *output, const struct instruction *call)
{
	static const uint8_t push_word_after_jump[] = { 0xff, 0x35, ARCH_JUMP_LENGTH, 0, 0, 0 };
	put(output, push_word_after_jump, sizeof(push_word_after_jump));
	size_t jump_at = output->size;
	put_byte(output, JUMP);
	put_distance(output, call->target);
	put(output, &(uint64_t){ instruction_end(call) }, sizeof(uint64_t));
	return jump_at;
}

// Returns false for an instruction that cannot be moved.
static bool put_copy(struct output *output, const struct instruction *instruction,
		     const uint8_t *bytes)
{
	switch (instruction->kind) {
	case INSTRUCTION_CALL:
	case INSTRUCTION_SYSTEM_CALL:
	case INSTRUCTION_FIXED_BRANCH:
	case INSTRUCTION_TRAP:
		return false;
	case INSTRUCTION_JUMP:
		put_byte(output, JUMP);
		put_distance(output, instruction->target);
		return true;
	case INSTRUCTION_BRANCH:
		put_byte(output, 0x0f);
		put_byte(output, 0x80 | instruction->condition);
		put_distance(output, instruction->target);
		return true;
	default:
		put(output, bytes, instruction->length);
		if (instruction->operand_at)
			set_distance(output,
				     output->size - instruction->length + instruction->operand_at,
				     instruction->operand);
		return true;
	}
}

bool arch_assemble_trampoline(const struct detour *detour, uint32_t points, uint64_t address,
			      uint64_t entry, struct trampoline *ret)
{
	struct output output = { .code = ret->code, .address = address };
	ret->starts = 0;
	ret->pushed_at = 0;
	if (detour->length > DETOUR_BYTES)
		return false;
	size_t offset = 0;
	bool flows_on = true;
	while (flows_on && offset < detour->length) {
		const uint8_t *bytes = detour->original + offset;
		struct instruction instruction;
		if (!arch_decode(bytes, detour->length - offset, detour->address + offset,
				 &instruction))
			return false;
		ret->starts |= 1U << offset;
		ret->hook_at[offset] = output.size;
		if (points & 1U << offset)
			put_hook(&output, instruction.address, entry);
		ret->copy_at[offset] = output.size;
		offset += instruction.length;
		if (instruction.kind == INSTRUCTION_CALL && instruction.target &&
		    offset == detour->length)
			ret->pushed_at = put_call(&output, &instruction);
		else if (!put_copy(&output, &instruction, bytes))
			return false;
		flows_on = !ret->pushed_at && !instruction_ends_flow(&instruction);
	}
	if (flows_on) {
		ret->starts |= 1U << offset;
		ret->hook_at[offset] = output.size;
		if (points & 1U << offset)
			put_hook(&output, detour->address + offset, entry);
		ret->copy_at[offset] = output.size;
		put_byte(&output, JUMP);
		put_distance(&output, detour->address + offset);
	}
	ret->size = output.size;
	bool has_every_point = !(points & ~ret->starts);
	return has_every_point && !output.is_out_of_reach;
}

// Linux checks no landing pads in programs.
size_t arch_kept_bytes(const uint8_t *code)
{
	(void)code;
	return 0;
}

size_t arch_write_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to)
{
	struct output output = { .code = ret, .address = from };
	put_byte(&output, JUMP);
	put_distance(&output, to);
	return output.size;
}

size_t arch_write_short_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to)
{
	ret[0] = JUMP_SHORT;
	ret[1] = (uint8_t)(to - from - ARCH_SHORT_JUMP_LENGTH);
	return ARCH_SHORT_JUMP_LENGTH;
}

bool arch_short_jump_reaches(uint64_t from, uint64_t to)
{
	int64_t distance = (int64_t)(to - from - ARCH_SHORT_JUMP_LENGTH);
	return distance == (int8_t)distance;
}

// Registers, by their numbers in instructions.
enum {
	RAX = 0,
	RCX = 1,
	RDX = 2,
	RSI = 6,
	RDI = 7,
	R8 = 8,
	R9 = 9,
	R10 = 10,
	R11 = 11
};

static void put_load(struct output *output, unsigned number, uint64_t value)
{
	bool is_short = value <= UINT32_MAX;
	if (!is_short || number >= R8)
		put_byte(output, (is_short ? 0x40 : 0x48) | number >> 3);
	put_byte(output, 0xb8 | (number & 7));
	put(output, &value, is_short ? sizeof(uint32_t) : sizeof(value));
}

// Does what the kernel would do for a thread that goes on from an interrupted system call.
static struct user_regs_struct apply_restart(struct user_regs_struct raw)
{
	long code = -(long)raw.rax;
	if ((long)raw.orig_rax < 0)
		return raw;
	if (code >= ERESTARTSYS && code <= ERESTARTNOHAND)
		raw.rax = raw.orig_rax;
	else if (code == ERESTART_RESTARTBLOCK)
		raw.rax = SYS_restart_syscall;
	else
		return raw;
	raw.rip -= ARCH_CALL_LENGTH;
	return raw;
}

// No instruction here changes the flags or uses the stack.
bool arch_assemble_stub(const struct stopped_thread *thread, const struct registers *before,
			struct stub *ret)
{
	static const uint8_t jump_through_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
	(void)thread;
	uint64_t mask_address = (arch_sp(before) - RED_ZONE - ARCH_SCRATCH_BYTES) & ~UINT64_C(7);
	*ret = (struct stub){ .scratch_address = mask_address, .mask_address = mask_address };
	struct output output = { .code = ret->code };
	put(&output, arch_call_instruction, ARCH_CALL_LENGTH);
	put_load(&output, RAX, SYS_rt_sigprocmask);
	put_load(&output, RDI, SIG_SETMASK);
	put_load(&output, RSI, mask_address);
	put_load(&output, RDX, 0);
	put_load(&output, R10, sizeof(uint64_t));
	put(&output, arch_call_instruction, ARCH_CALL_LENGTH);

	struct user_regs_struct raw = apply_restart(before->raw);
	put_load(&output, RAX, raw.rax);
	put_load(&output, RCX, raw.rcx);
	put_load(&output, RDX, raw.rdx);
	put_load(&output, RSI, raw.rsi);
	put_load(&output, RDI, raw.rdi);
	put_load(&output, R8, raw.r8);
	put_load(&output, R9, raw.r9);
	put_load(&output, R10, raw.r10);
	put_load(&output, R11, raw.r11);
	put(&output, jump_through_next_word, sizeof(jump_through_next_word));
	put(&output, &raw.rip, sizeof(raw.rip));
	ret->all_signals_at = output.size;
	put(&output, &(uint64_t){ UINT64_MAX }, sizeof(uint64_t));
	return true;
}

void arch_prepare_call(struct registers *registers, const struct stub *stub, uint64_t address,
		       long number, const uint64_t arguments[ARCH_ARGUMENTS])
{
	(void)stub;
	struct user_regs_struct *raw = &registers->raw;
	raw->rip = address;
	raw->orig_rax = UINT64_MAX; // or the kernel would restart the call that the thread was in
	raw->rax = number;
	raw->rdi = arguments[0];
	raw->rsi = arguments[1];
	raw->rdx = arguments[2];
	raw->r10 = arguments[3];
	raw->r8 = arguments[4];
	raw->r9 = arguments[5];
}

// A system call discards only rcx and r11, which are among the thread's own registers.
bool arch_restore_discarded(const struct stopped_thread *thread, const struct stub *stub)
{
	(void)thread;
	(void)stub;
	return true;
}

// In the kernel's sigcontext, rsp comes before rip. After rip come the flags and the selectors.
bool arch_is_signal_frame(const uint64_t *words, uint64_t *sp)
{
	enum {
		CODE_SEGMENT = 0x33,
		ALWAYS_SET_FLAGS = 0x202
	};
	*sp = words[-1];
	return (words[1] & ALWAYS_SET_FLAGS) == ALWAYS_SET_FLAGS && words[1] <= UINT32_MAX &&
	       (uint16_t)words[2] == CODE_SEGMENT;
}
