// Moves threads out of the bytes that a jump is about to replace.
#include "hostd/control/jumps/code.h"
#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"

enum {
	SEARCHED_BYTES = 1 << 20, // of a stack, for signal frames
	MOST_STACKS = 4,	  // of one thread: handlers may run on another than its own
};

struct moves {
	const struct move *items;
	size_t count;
	uint64_t *words; // room for a copy of a stack
};

static int compare_moves(const void *a, const void *b)
{
	return COMPARE(((const struct move *)a)->from, ((const struct move *)b)->from);
}

static const struct move *find_move(const struct moves *moves, uint64_t from)
{
	return bsearch(&(struct move){ .from = from }, moves->items, moves->count,
		       sizeof(struct move), compare_moves);
}

// A frame that a handler has long left may still be there, and changing that does no harm. Returns
// the stack pointer of the outermost frame that was interrupted on another stack, or 0.
static uint64_t move_signal_frames(const struct moves *moves, pid_t tid, uint64_t sp, uint64_t top)
{
	sp &= ~(uint64_t)(sizeof(uint64_t) - 1);
	size_t size = memory_read(tid, sp, moves->words, MIN(top - sp, SEARCHED_BYTES));
	uint64_t elsewhere = 0;
	for (size_t i = ARCH_SIGNAL_FRAME_REACH;
	     i + ARCH_SIGNAL_FRAME_REACH < size / sizeof(uint64_t); i++) {
		uint64_t interrupted_sp;
		if (!arch_is_signal_frame(&moves->words[i], &interrupted_sp))
			continue;
		if (interrupted_sp - sp >= size)
			elsewhere = interrupted_sp;
		const struct move *move = find_move(moves, moves->words[i]);
		if (move)
			memory_write(tid, sp + i * sizeof(uint64_t), &move->to, sizeof(move->to));
	}
	return elsewhere;
}

// A thread's control block lies just above its stack.
static void search_stacks(const struct moves *moves, pid_t tid, uint64_t sp, uint64_t thread_block)
{
	for (int i = 0; sp && i < MOST_STACKS; i++)
		sp = move_signal_frames(moves, tid, sp,
					thread_block > sp ? thread_block : UINT64_MAX);
}

struct blocked_thread {
	pid_t tid;
	uint64_t sp, pc;
};

// The file ends with the stack pointer and the pc.
static long read_blocked_thread(void *data)
{
	struct blocked_thread *thread = data;
	char text[256];
	if (!task_read(thread->tid, thread->tid, "syscall", text, sizeof(text)))
		return false;
	char *last = strrchr(text, ' ');
	if (!last)
		return false;
	thread->pc = strtoull(last, NULL, 0);
	*last = '\0';
	thread->sp = strtoull(strrchr(text, ' ') ?: "", NULL, 0);
	return true;
}

// The thread is held up in the kernel, and will stop before it runs again.
static bool is_blocked_elsewhere(const struct moves *moves, const struct tracee *tracee)
{
	struct blocked_thread thread = { .tid = tracee->tid };
	if (exec_lock_run(tracee->tid, read_blocked_thread, &thread) != true)
		return !task_is_alive(tracee->tid, tracee->tid);
	search_stacks(moves, tracee->tid, thread.sp, 0);
	return !find_move(moves, thread.pc);
}

static bool move_thread(const struct moves *moves, const struct tracee *tracee)
{
	struct registers registers;
	if (tracee->exiting || tracee->state == TRACEE_UNTRACED)
		return true;
	if (tracee->state != TRACEE_STOPPED || !tracee_get_registers(tracee, &registers))
		return is_blocked_elsewhere(moves, tracee);
	search_stacks(moves, tracee->tid, arch_sp(&registers), arch_thread_pointer(&registers));
	const struct move *move = find_move(moves, arch_pc(&registers));
	if (move) {
		arch_set_pc(&registers, move->to);
		tracee_set_registers(tracee, &registers);
	}
	return true;
}

bool threads_move(struct target *target, struct move *items, size_t count)
{
	if (!count)
		return true;
	array_sort(items, count, sizeof(*items), compare_moves);
	cleanup_free uint64_t *words = xcalloc(SEARCHED_BYTES, 1);
	struct moves moves = { items, count, words };
	bool is_clear = true;
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		is_clear &= move_thread(&moves, tracee);
	return is_clear;
}
