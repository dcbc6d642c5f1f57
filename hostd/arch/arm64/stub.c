// arm64: the stub for the tracer's system calls.
//
// No instruction can jump far without a register to spare, and a system call discards most of the
// SVE state. So the stub ends as a signal's handler does, with rt_sigreturn, from a frame that the
// tracer has put on the thread's stack.
#include <elf.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "hostd/arch/arm64/signal_frame.h"
#include "hostd/arch/arm64/words.h"
#include "hostd/arch/trampoline.h"

enum {
	SET_OF_SVE = 0x405, // register sets of ptrace
	SET_OF_STREAMING_SVE = 0x40b,
	HAS_SVE_REGISTERS = 1, // in sve_header.flags; otherwise only 128 bits of each are in use
	// The kernel ignores an alternate stack with these flags, and keeps the one that it has.
	INVALID_STACK_FLAGS = 0x7f,
};

struct sve_header {
	uint32_t size, largest_size;
	uint16_t vector_bytes, largest_vector_bytes;
	uint16_t flags, unused;
};

// Returns how many bytes it has got.
static size_t get_set(const struct stopped_thread *thread, unsigned set, void *bytes, size_t size)
{
	struct iovec where = { bytes, size };
	return thread->trace(PTRACE_GETREGSET, thread->tid, set, (uintptr_t)&where) ? where.iov_len
										    : 0;
}

static struct sve_header get_header(const struct stopped_thread *thread, unsigned set)
{
	struct sve_header header = { 0 };
	get_set(thread, set, &header, sizeof(header));
	return header;
}

static bool add_fpsimd_record(const struct stopped_thread *thread, struct signal_frame *frame)
{
	struct user_fpsimd_struct state;
	if (!get_set(thread, NT_PRFPREG, &state, sizeof(state)))
		return false;
	struct fpsimd_record record = { .kind = FPSIMD_RECORD,
					.size = sizeof(record),
					.status = state.fpsr,
					.control = state.fpcr };
	memcpy(record.vectors, state.vregs, sizeof(record.vectors));
	memcpy(frame->records, &record, sizeof(record));
	return true;
}

// Also keeps the registers in the stub, in ptrace's form.
static bool add_sve_record(const struct stopped_thread *thread, struct sve_header header,
			   struct signal_frame *frame, struct stub *stub)
{
	size_t size = 32 * header.vector_bytes + 17 * (header.vector_bytes / 8);
	struct sve_record record = { .kind = SVE_RECORD,
				     .size = roundup(sizeof(record) + size, 16),
				     .vector_bytes = header.vector_bytes };
	uint8_t *place = frame->records + sizeof(struct fpsimd_record);
	if (sizeof(struct fpsimd_record) + record.size >= sizeof(frame->records))
		return false;
	stub->discarded_size = get_set(thread, SET_OF_SVE, stub->discarded, header.size);
	memcpy(place, &record, sizeof(record));
	memcpy(place + sizeof(record), stub->discarded + sizeof(header), size);
	return stub->discarded_size;
}

static uint32_t load_constant(unsigned number, unsigned value)
{
	return 0xd2800000 | value << 5 | number;
}

static void write_code(struct stub *ret)
{
	const uint32_t code[] = {
		SYSTEM_CALL,
		load_constant(8, SYS_rt_sigprocmask),
		load_constant(0, SIG_SETMASK),
		0x910003e1 | offsetof(struct signal_frame, blocked) << 10, // add x1, sp, N
		load_constant(2, 0),
		load_constant(3, sizeof(uint64_t)),
		SYSTEM_CALL,
		load_constant(8, SYS_rt_sigreturn),
		SYSTEM_CALL,
		0,
	};
	_Static_assert(sizeof(code) + sizeof(uint64_t) == ARCH_STUB_BYTES, "the stub's size");
	memcpy(ret->code, code, sizeof(code));
	ret->all_signals_at = sizeof(code);
	memset(ret->code + sizeof(code), 0xff, sizeof(uint64_t));
}

bool arch_assemble_stub(const struct stopped_thread *thread, const struct registers *before,
			struct stub *ret)
{
	*ret = (struct stub){ .scratch_address = (arch_sp(before) - ARCH_SCRATCH_BYTES) / 16 * 16 };
	ret->mask_address = ret->scratch_address + offsetof(struct signal_frame, blocked);
	write_code(ret);

	struct signal_frame frame = { .alternate_stack.ss_flags = INVALID_STACK_FLAGS,
				      .registers = before->raw };
	struct sve_header sve = get_header(thread, SET_OF_SVE);
	bool is_streaming = get_header(thread, SET_OF_STREAMING_SVE).flags & HAS_SVE_REGISTERS;
	bool keeps_sve = sve.flags & HAS_SVE_REGISTERS && arch_call_number(before) < 0;
	if (is_streaming || !add_fpsimd_record(thread, &frame) ||
	    (keeps_sve && !add_sve_record(thread, sve, &frame, ret)))
		return false;
	memcpy(ret->scratch, &frame, sizeof(frame));
	return true;
}

void arch_prepare_call(struct registers *registers, const struct stub *stub, uint64_t address,
		       long number, const uint64_t arguments[ARCH_ARGUMENTS])
{
	arch_set_pc(registers, address);
	arch_set_sp(registers, stub->scratch_address);
	registers->raw.regs[8] = number;
	memcpy(registers->raw.regs, arguments, ARCH_ARGUMENTS * sizeof(*arguments));
}

bool arch_restore_discarded(const struct stopped_thread *thread, const struct stub *stub)
{
	struct iovec where = { (void *)stub->discarded, stub->discarded_size };
	return !stub->discarded_size ||
	       thread->trace(PTRACE_SETREGSET, thread->tid, SET_OF_SVE, (uintptr_t)&where);
}
