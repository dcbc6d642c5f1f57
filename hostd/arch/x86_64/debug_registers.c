// x86-64: watchpoints that ptrace sets. A watchpoint traps after its store.
#include "hostd/arch/arch.h"

enum {
	STATUS = 6, // has a bit for each slot that has fired
	CONTROL = 7,
};

static size_t offset_of(unsigned number)
{
	return offsetof(struct user, u_debugreg) + number * sizeof(uint64_t);
}

// DR7 has a bit that enables each slot, and from bit 16 on four bits for its kind and length.
static uint64_t control_bits(unsigned slot, const struct trigger *trigger)
{
	static const uint8_t length_codes[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
	uint64_t kind = trigger->sees_reads ? 3 : 1;
	return UINT64_C(1) << 2 * slot | (kind | length_codes[trigger->length] << 2)
						 << (16 + 4 * slot);
}

bool arch_load_triggers(const struct stopped_thread *thread, const struct trigger *triggers,
			size_t count, const struct passing *passing)
{
	(void)passing;
	uint64_t control = 0;
	for (size_t i = 0; i < count; i++) {
		thread->trace(PTRACE_POKEUSER, thread->tid, offset_of(i), triggers[i].address);
		control |= control_bits(i, &triggers[i]);
	}
	return thread->trace(PTRACE_POKEUSER, thread->tid, offset_of(CONTROL), control);
}

size_t arch_count_trigger_slots(const struct stopped_thread *thread)
{
	(void)thread;
	return ARCH_HARDWARE_SLOTS;
}

// The function's `ret` reads its return address, which traps too.
struct trigger arch_frame_end_trigger(uint64_t return_slot, uint64_t return_address)
{
	(void)return_address;
	return (struct trigger){ .address = return_slot,
				 .length = sizeof(uint64_t),
				 .sees_reads = true };
}

unsigned arch_find_fired(const struct stopped_thread *thread, const struct trigger *triggers,
			 size_t count, struct passing *passing)
{
	(void)triggers;
	(void)passing;
	long status = ptrace(PTRACE_PEEKUSER, thread->tid, offset_of(STATUS), 0);
	return status & ((1U << count) - 1);
}
