// Hardware breakpoints.
//
// The best signal is one that the process leaves at its default of being ignored, since a hit in
// flight when the tracer dies then does nothing. A thread that blocks those gets SIGSTOP, with a
// fuse. So does a thread less than a second old, which may be about to block them.
#include "hostd/control/hardware.h"

#include <fcntl.h>

#include "hostd/control/plan.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"

#define REVIEW_INTERVAL (250 * MILLISECOND)
#define MASK_INTERVAL SECOND

enum {
	MASKS_A_REVIEW = 64 // how many threads' signal masks one review may read
};

static uint64_t bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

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
		if (!((status.blocked | status.caught) & bit(*signal)))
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
		hardware->signals_used |= bit(signal);
	if (signal == SIGSTOP)
		hardware_review_fuse(target);
	array_each(slot, hardware->slots, hardware->count)
		fcntl(slot->fd, F_SETSIG, signal);
}

static struct slot *find_slot(struct hardware *hardware, uint64_t address)
{
	array_each(slot, hardware->slots, hardware->count)
		if (slot->address == address)
			return slot;
	return NULL;
}

int hardware_check(uint64_t address)
{
	cleanup_close int fd = perf_open_breakpoint(0, address);
	return fd < 0 ? errno : 0;
}

int hardware_arm(struct tracee *tracee, uint64_t address)
{
	struct hardware *hardware = &tracee->hardware;
	if (find_slot(hardware, address))
		return 0;
	if (hardware->count == ARCH_HARDWARE_SLOTS)
		return ENOSPC;
	int fd = perf_open_breakpoint(tracee->tid, address);
	if (fd >= 0)
		fd = fuse_move_above(fd);
	if (fd < 0)
		return errno == ESRCH ? 0 : errno;
	hardware->slots[hardware->count++] = (struct slot){ .address = address, .fd = fd };
	use_signal(tracee, hardware->signal ?: choose_signal(tracee));
	fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tracee->tid });
	fcntl(fd, F_SETFL, O_ASYNC);
	return 0;
}

void hardware_disarm(struct tracee *tracee, uint64_t address)
{
	struct hardware *hardware = &tracee->hardware;
	struct slot *slot = find_slot(hardware, address);
	if (!slot)
		return;
	close(slot->fd);
	*slot = hardware->slots[--hardware->count];
	if (!hardware->count)
		use_signal(tracee, 0);
}

void hardware_disarm_all(struct tracee *tracee)
{
	while (tracee->hardware.count)
		hardware_disarm(tracee, tracee->hardware.slots[0].address);
}

bool hardware_sent(const struct tracee *tracee, const siginfo_t *info)
{
	return info->si_code == POLL_IN && tracee->hardware.signals_used & bit(info->si_signo);
}

bool hardware_count_stop(struct tracee *tracee, uint64_t address)
{
	struct slot *slot = find_slot(&tracee->hardware, address);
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
	bool is_deliverable = status.pending & ~status.blocked & bit(tracee->hardware.signal);
	return is_deliverable || stat.state == 't';
}

// A hit that the event had counted by the last review has had time to arrive as a stop. If it has
// not, the thread blocks the signal: the hit is reported as missed, and SIGSTOP is used from now
// on.
static void reconcile(struct tracee *tracee, struct slot *slot)
{
	if (slot->counted > slot->accounted &&
	    (slot->counted > slot->accounted + 1 || !is_in_flight(tracee))) {
		plan_note_missed(tracee, slot->address, slot->counted - slot->accounted);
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
