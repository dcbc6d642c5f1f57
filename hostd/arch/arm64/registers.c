// arm64: the registers as ptrace, perf, DWARF and signal frames order them.
#include <elf.h>

#include "hostd/arch/arm64/signal_frame.h"
#include "hostd/arch/arm64/words.h"
#include "hostd/arch/runtime.h"
#include "hostd/arch/trampoline.h"

const struct register_set arch_vector_set = { NT_PRFPREG, sizeof(struct user_fpsimd_struct) };

// A call that is rewound has a tag on its pc.
uint64_t arch_pc(const struct registers *registers)
{
	return registers->raw.pc << 8 >> 8;
}

uint64_t arch_sp(const struct registers *registers)
{
	return registers->raw.sp;
}

void arch_set_sp(struct registers *registers, uint64_t sp)
{
	registers->raw.sp = sp;
}

void arch_set_pc(struct registers *registers, uint64_t pc)
{
	if (pc == arch_pc(registers))
		return;
	registers->raw.pc = pc;
	registers->raw.pstate &= ~BRANCH_TYPE;
	registers->call_stage = CALL_NONE;
}

void arch_dwarf_registers(const struct registers *registers, uint64_t ret[ARCH_DWARF_REGISTERS])
{
	memcpy(ret, registers->raw.regs, sizeof(registers->raw.regs));
	ret[ARCH_DWARF_SP] = arch_sp(registers);
	ret[ARCH_DWARF_PC] = arch_pc(registers);
}

uint64_t arch_thread_pointer(const struct registers *registers)
{
	return registers->thread_pointer;
}

// perf has none, but they are only needed for its breakpoints and uprobes, which are not used here.
uint64_t arch_sampled_flags(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT])
{
	(void)sampled;
	return 0;
}

uint64_t arch_flags(const struct registers *registers)
{
	return registers->raw.pstate;
}

bool arch_branch_is_taken(uint64_t flags, unsigned condition)
{
	return runtime_flags_hold(flags, condition);
}

void arch_sampled_registers(const uint64_t sampled[ARCH_UNWIND_REGISTER_COUNT],
			    uint64_t ret[ARCH_DWARF_REGISTERS])
{
	memcpy(ret, sampled, ARCH_DWARF_REGISTERS * sizeof(*ret));
}

uint64_t arch_argument(const struct registers *registers, size_t index)
{
	return registers->raw.regs[index];
}

uint64_t arch_return_address(const struct registers *registers, uint64_t stack_top)
{
	(void)stack_top;
	return arch_code_address(registers->raw.regs[ARCH_DWARF_LINK]);
}

void arch_sampled_arguments(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
			    int64_t ret[ARCH_ARGUMENTS])
{
	memcpy(ret, sampled, ARCH_ARGUMENTS * sizeof(*ret));
}

uint64_t arch_sampled_return_address(const uint64_t sampled[ARCH_ENTRY_REGISTER_COUNT],
				     uint64_t stack_top)
{
	(void)stack_top;
	return arch_code_address(sampled[ARCH_ARGUMENTS]);
}

uint64_t arch_sp_after_return(uint64_t entry_sp)
{
	return entry_sp;
}

int64_t arch_function_result(const struct registers *registers)
{
	return (int64_t)registers->raw.regs[0];
}

struct arch_interruption arch_read_interruption(const uint8_t context[ARCH_SIGNAL_CONTEXT_BYTES])
{
	struct signal_frame frame;
	memcpy(&frame, context, ARCH_SIGNAL_CONTEXT_BYTES);
	return (struct arch_interruption){ .pc = arch_code_address(frame.registers.pc),
					   .sp = frame.registers.sp,
					   .blocked = frame.blocked };
}

// A handler returns to: mov x8, SYS_rt_sigreturn; svc 0.
uint64_t arch_signal_registers_at(const uint8_t code[ARCH_CODE_BYTES])
{
	bool is_return = word_at(code) == (0xd2800008 | SYS_rt_sigreturn << 5) &&
			 word_at(code + WORD_BYTES) == SYSTEM_CALL;
	return is_return ? offsetof(struct signal_frame, registers) : 0;
}

// The stack pointer comes before the pc. After it come pstate, a gap, and the first record.
bool arch_is_signal_frame(const uint64_t *words, uint64_t *sp)
{
	*sp = words[-1];
	return words[3] == ((uint64_t)sizeof(struct fpsimd_record) << 32 | FPSIMD_RECORD);
}
