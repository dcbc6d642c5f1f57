// Software breakpoints.
#include "hostd/control/software.h"

#include "hostd/arch/instruction.h"
#include "hostd/control/guardian.h"
#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"

// Returns the number of the system call that a thread is in, or -1.
static long read_call_number(void *thread)
{
	pid_t tid = *(const pid_t *)thread;
	char call[32];
	return task_read(tid, tid, "syscall", call, sizeof(call)) ? strtol(call, NULL, 10) : -1;
}

// A child that is not traced would die of a trap in the memory that it shares.
static struct error *check_children(const struct target *target)
{
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		if (!tracee->stuck || tracee_waits_for_traced_child(tracee))
			continue;
		pid_t tid = tracee->tid;
		if (arch_call_makes_task(exec_lock_run(tid, read_call_number, &tid)))
			return error_new("tid %d waits for a child that shares its memory",
					 tracee->tid);
	}
	return NULL;
}

static bool is_within_atomic(const struct target *target, uint64_t address)
{
	uint8_t code[ATOMIC_BYTES];
	ssize_t size = pread(target->memory, code, sizeof(code), (off_t)address);
	return arch_is_within_atomic(code, MAX(size, 0));
}

struct error *software_prepare(struct target *target, struct site *site)
{
	TRY(check_children(target));
	if (site->unaligned)
		return error_new("the address is not known to be the start of an instruction");
	// A jump that has come or gone nearby changes the bytes by which the trap's place is known.
	struct patch earlier = site->patch;
	if (target->memory < 0)
		target->memory = patch_open_memory(task_find_alive(target->pid));
	struct patch *patch = &site->patch;
	if (pread(target->memory, patch->original, ARCH_CODE_BYTES, (off_t)site->address) <
	    ARCH_TRAP_LENGTH)
		return error_os(errno, "cannot read the code");
	// What was read may include the traps of nearby sites.
	hash_each(other, target->sites) {
		uint64_t distance = other->address - site->address;
		if (other->planted && distance <= ARCH_CODE_BYTES - ARCH_TRAP_LENGTH)
			memcpy(patch->original + distance, other->patch.original, ARCH_TRAP_LENGTH);
	}
	if (site->prepared && !memcmp(earlier.original, patch->original, ARCH_CODE_BYTES))
		return NULL;
	if (!arch_can_step(patch->original) || is_within_atomic(target, site->address))
		return error_new("the instruction there cannot be stepped over safely");
	// Writing the same bytes back shows whether the code can be patched.
	if (pwrite(target->memory, patch->original, ARCH_TRAP_LENGTH, (off_t)site->address) !=
	    ARCH_TRAP_LENGTH)
		return error_os(errno, "cannot write to the code");
	patch->address = site->address;
	if (!guardian_tell(target->tracer->guardian, target->pid, target->memory, patch))
		return error_new("the guardian process has died");
	site->prepared = true;
	return NULL;
}

static void lift(struct target *target, struct site *site)
{
	if (site->planted)
		patch_lift(target->memory, &site->patch);
	site->planted = false;
}

void software_plant_all(struct target *target)
{
	hash_each(site, target->sites)
		if (site->kind == SITE_SOFTWARE && !site->planted)
			site->planted = patch_plant(target->memory, &site->patch);
}

void software_lift_all(struct target *target)
{
	hash_each(site, target->sites)
		lift(target, site);
}

void software_clean_copy(const struct target *target, pid_t child)
{
	if (target->memory < 0)
		return;
	cleanup_close int memory = patch_open_memory(child);
	hash_each(site, target->sites)
		if (site->prepared)
			patch_lift(memory, &site->patch);
}

void software_close(struct target *target)
{
	if (target->memory < 0)
		return;
	software_lift_all(target);
	guardian_forget(target->tracer->guardian, target->pid);
	close(take_fd(&target->memory));
}

bool software_sent(const struct tracee *tracee, const siginfo_t *info)
{
	struct registers registers;
	if (info->si_signo != SIGTRAP || info->si_code != ARCH_TRAP_SIGNAL_CODE ||
	    !tracee_get_registers(tracee, &registers))
		return false;
	const struct site *site = plan_find_site(tracee->target, arch_trap_address(&registers));
	return site && site->prepared;
}

void software_rewind(const struct tracee *tracee)
{
	struct registers registers;
	if (!tracee_get_registers(tracee, &registers))
		return;
	arch_set_pc(&registers, arch_trap_address(&registers));
	tracee_set_registers(tracee, &registers);
}

// The store goes below the stack pointer, so nothing has happened until the registers are set.
static bool emulate(const struct tracee *tracee, const struct site *site,
		    struct registers *registers)
{
	struct emulation effect;
	if (!arch_emulate(site->patch.original, registers, &effect))
		return false;
	size_t size = effect.word_count * sizeof(*effect.words);
	if (size && !memory_write(tracee->tid, effect.address, effect.words, size))
		return false;
	return tracee_set_registers(tracee, registers);
}

void software_step_over(struct tracee *tracee, const struct site *site, struct registers *registers)
{
	if (site->kind != SITE_SOFTWARE || emulate(tracee, site, registers)) {
		tracee->step_over.stage = STEP_OVER_NONE;
		return;
	}
	// The trap must be lifted for the step, so no other thread may run meanwhile.
	tracee->step_over.stage = STEP_OVER_WANTED;
	tracee->target->stepping = true;
	target_unsettle(tracee->target);
}

bool software_start_steps(struct target *target)
{
	bool started = false;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		if (tracee->step_over.stage != STEP_OVER_WANTED || tracee->state != TRACEE_STOPPED)
			continue;
		struct site *site = plan_find_site(target, tracee->step_over.address);
		struct registers registers;
		tracee->step_over.stage = STEP_OVER_SOFTWARE;
		// If a signal's handler has come in between, the thread will trap again after it.
		if (!site || site->kind != SITE_SOFTWARE || tracee->group_stopped ||
		    !tracee_get_registers(tracee, &registers) ||
		    arch_pc(&registers) != site->address)
			continue;
		lift(target, site);
		tracee->step_over.stage = STEP_OVER_STEPPING;
		trace(PTRACE_SINGLESTEP, tracee->tid, 0, 0);
		tracee_set_state(tracee, TRACEE_STOPPING);
		started = true;
	}
	target->stepping = started;
	return started;
}

void software_on_stepped(struct tracee *tracee)
{
	// A repeated string instruction takes many steps.
	struct registers registers;
	bool stays = tracee_get_registers(tracee, &registers) &&
		     arch_pc(&registers) == tracee->step_over.address;
	tracee->step_over.stage = stays ? STEP_OVER_SOFTWARE : STEP_OVER_NONE;
	tracee_pass(tracee, 0);
}

void software_review_step_over(struct tracee *tracee)
{
	struct step_over *step_over = &tracee->step_over;
	if (step_over->stage == STEP_OVER_NONE)
		return;
	// The processor itself steps over a hardware breakpoint that it has just reported.
	const struct site *site = plan_find_site(tracee->target, step_over->address);
	if (site && site->kind == SITE_SOFTWARE)
		step_over->stage = STEP_OVER_SOFTWARE;
	else if (!site || site->kind != SITE_HARDWARE || step_over->stage != STEP_OVER_SOFTWARE)
		step_over->stage = STEP_OVER_NONE;
}
