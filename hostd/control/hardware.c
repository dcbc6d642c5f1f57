// Hardware breakpoints.
//
// The best signal is one that the process leaves at its default of being ignored, since a hit in
// flight when the tracer dies then does nothing. A thread that blocks those gets SIGSTOP, with a
// fuse. So does a thread less than a second old, which may be about to block them.
#include "hostd/control/hardware.h"

#include <fcntl.h>

#include "base/signals.h"
#include "hostd/control/plan.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"

#define REVIEW_INTERVAL (250 * MILLISECOND)
#define MASK_INTERVAL SECOND

enum {
	MASKS_A_REVIEW = 64 // how many threads' signal masks one review may read
};

static int choose_signal(struct tracee *tracee)
{
	static const int harmless[] = { SIGURG, SIGWINCH };
	struct hardware *hardware = &tracee->hardware;
	pid_t pid = tracee->target->pid;
	hardware->mask_due = clock_now() + MASK_INTERVAL;
	struct task_stat stat;
	struct task_status status;
	if (hardware->blocks_signals || !task_stat(pid, tracee->tid, &stat) ||
	    !task_status(pid, tracee->tid, &status))
		return SIGSTOP;
	// A program that was launched and is held has had no time to run, whatever its age.
	bool is_young = task_ticks_now() - stat.start < (uint64_t)sysconf(_SC_CLK_TCK) ||
			(!hardware->signal && plan_follows(tracee->target));
	if (is_young)
		return SIGSTOP;
	array_each(signal, harmless, LENGTH(harmless))
		if (!((status.blocked | status.caught) & signal_bit(*signal)))
			return *signal;
	hardware->blocks_signals = true;
	return SIGSTOP;
}

void hardware_review_fuse(struct target *target)
{
	// SIGCONT would also undo a stop by the process's owner.
	bool runs = !target->all_stopped && target->tracees && !target->tracees->group_stopped;
	if (target->stop_signalled && runs)
		fuse_arm(&target->fuse, target->pid);
	else
		fuse_disarm(&target->fuse);
}

static void use_signal(struct tracee *tracee, int signal)
{
	struct hardware *hardware = &tracee->hardware;
	struct target *target = tracee->target;
	if (hardware->signal == SIGSTOP)
		target->stop_signalled--;
	if (signal == SIGSTOP)
		target->stop_signalled++;
	hardware->signal = signal;
	if (signal)
		hardware->signals_used |= signal_bit(signal);
	if (signal == SIGSTOP)
		hardware_review_fuse(target);
	array_each(slot, hardware->slots, hardware->count)
		fcntl(slot->fd, F_SETSIG, signal);
}

static struct slot *find_slot(struct hardware *hardware, const struct trigger *trigger)
{
	array_each(slot, hardware->slots, hardware->count)
		if (trigger_equals(&slot->trigger, trigger))
			return slot;
	return NULL;
}

int hardware_check(uint64_t address)
{
	cleanup_close int fd = perf_open_breakpoint(0, address);
	return fd < 0 ? errno : 0;
}

static int arm(struct tracee *tracee, const struct trigger *trigger)
{
	struct hardware *hardware = &tracee->hardware;
	if (find_slot(hardware, trigger))
		return 0;
	if (hardware->count == ARCH_HARDWARE_SLOTS)
		return ENOSPC;
	int fd = trigger->length ? perf_open_watchpoint(tracee->tid, trigger->address,
							trigger->length, trigger->sees_reads)
				 : perf_open_breakpoint(tracee->tid, trigger->address);
	if (fd >= 0)
		fd = fuse_move_above(fd);
	if (fd < 0)
		return errno == ESRCH ? 0 : errno;
	hardware->slots[hardware->count++] = (struct slot){ .trigger = *trigger, .fd = fd };
	use_signal(tracee, hardware->signal ?: choose_signal(tracee));
	fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tracee->tid });
	fcntl(fd, F_SETFL, O_ASYNC);
	return 0;
}

int hardware_arm(struct tracee *tracee, uint64_t address)
{
	return arm(tracee, &(struct trigger){ .address = address });
}

static void disarm(struct tracee *tracee, struct slot *slot)
{
	struct hardware *hardware = &tracee->hardware;
	close(slot->fd);
	*slot = hardware->slots[--hardware->count];
	if (!hardware->count)
		use_signal(tracee, 0);
}

void hardware_disarm(struct tracee *tracee, uint64_t address)
{
	struct slot *slot = find_slot(&tracee->hardware, &(struct trigger){ .address = address });
	if (slot)
		disarm(tracee, slot);
}

void hardware_disarm_all(struct tracee *tracee)
{
	while (tracee->hardware.count)
		disarm(tracee, &tracee->hardware.slots[0]);
}

int hardware_watch(struct tracee *tracee, const struct trigger *triggers, size_t count)
{
	struct hardware *hardware = &tracee->hardware;
	for (size_t i = hardware->count; i--;) {
		struct slot *slot = &hardware->slots[i];
		bool is_kept = !slot->trigger.length;
		array_each(trigger, triggers, count)
			is_kept |= trigger_equals(&slot->trigger, trigger);
		if (!is_kept)
			disarm(tracee, slot);
	}
	array_each(trigger, triggers, count) {
		int code = arm(tracee, trigger);
		if (code)
			return code;
	}
	return 0;
}

// One instruction can fire several triggers, whose signals merge into one.
size_t hardware_take_fired(struct tracee *tracee, struct trigger *ret)
{
	size_t fired = 0;
	array_each(slot, tracee->hardware.slots, tracee->hardware.count) {
		uint64_t count;
		if (!slot->trigger.length ||
		    read(slot->fd, &count, sizeof(count)) != sizeof(count) ||
		    count <= slot->accounted)
			continue;
		slot->accounted++;
		ret[fired++] = slot->trigger;
	}
	return fired;
}

bool hardware_is_watch(const struct tracee *tracee, const siginfo_t *info)
{
	array_each(slot, tracee->hardware.slots, tracee->hardware.count)
		if (slot->fd == info->si_fd)
			return slot->trigger.length != 0;
	return false;
}

bool hardware_sent(const struct tracee *tracee, const siginfo_t *info)
{
	return info->si_code == POLL_IN &&
	       tracee->hardware.signals_used & signal_bit(info->si_signo);
}

bool hardware_count_stop(struct tracee *tracee, uint64_t address)
{
	struct slot *slot = find_slot(&tracee->hardware, &(struct trigger){ .address = address });
	if (slot)
		slot->accounted++;
	return slot;
}

// Whether a hit may still be on its way to the tracer.
static bool is_in_flight(const struct tracee *tracee)
{
	struct task_stat stat;
	struct task_status status;
	pid_t pid = tracee->target->pid;
	if (!task_status(pid, tracee->tid, &status) || !task_stat(pid, tracee->tid, &stat))
		return true;
	bool is_deliverable =
		status.pending & ~status.blocked & signal_bit(tracee->hardware.signal);
	return is_deliverable || stat.state == 't';
}

// A hit that the event had counted by the last review has had time to arrive as a stop. If it has
// not, the thread blocks the signal: the hit is reported as missed, and SIGSTOP is used from now
// on.
static void reconcile(struct tracee *tracee, struct slot *slot)
{
	if (slot->counted > slot->accounted &&
	    (slot->counted > slot->accounted + 1 || !is_in_flight(tracee))) {
		plan_note_missed(tracee, slot->trigger.address, slot->counted - slot->accounted);
		slot->accounted = slot->counted;
		tracee->hardware.blocks_signals = true;
		use_signal(tracee, SIGSTOP);
	}
	uint64_t count;
	if (read(slot->fd, &count, sizeof(count)) == sizeof(count))
		slot->counted = count;
}

void hardware_review(struct target *target)
{
	int64_t now = clock_now();
	int masks = MASKS_A_REVIEW;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		struct hardware *hardware = &tracee->hardware;
		array_each(slot, hardware->slots, hardware->count)
			reconcile(tracee, slot);
		bool is_due =
			hardware->count && !hardware->blocks_signals && now >= hardware->mask_due;
		if (is_due && masks > 0) {
			masks--;
			use_signal(tracee, choose_signal(tracee));
		}
	}
	hardware_review_fuse(target);
	target->next_review = now + REVIEW_INTERVAL;
	tracer_wake_at(target->tracer, target->next_review);
}
