// Runs a hook's program. Its arithmetic is that of base/expr_evaluate.c.
#include "base/probe/buckets.h"
#include "hostd/runtime/runtime.h"

enum {
	PAGE_BYTES = 4096
};

static int64_t operand(const int64_t *values, const struct bytecode *operation, uint8_t index)
{
	return index == VALUE_CONSTANT ? operation->constant : values[index];
}

static int64_t divide(const struct bytecode *operation, int64_t left, int64_t right)
{
	bool wants_quotient = operation->opcode == OP_DIVIDE;
	// The processor traps on INT64_MIN / -1.
	if (right == -1)
		return wants_quotient ? (int64_t)(0 - (uint64_t)left) : 0;
	return wants_quotient ? left / right : left % right;
}

// Only the page of the stack pointer is sure to be there.
static int64_t load(const struct hit *hit, uint64_t address, size_t size)
{
	uint64_t value = 0;
	uint64_t page = hit->frame->registers[ARCH_DWARF_SP] / PAGE_BYTES * PAGE_BYTES;
	if (hit->is_inside && address - page <= PAGE_BYTES - sizeof(value))
		__builtin_memcpy(&value, (const void *)address, sizeof(value));
	else if (hit->read_memory && size <= sizeof(value))
		hit->read_memory(hit->tid, address, &value, size);
	return (int64_t)value;
}

static bool has_valid_keys(const struct bytecode *operation)
{
	return operation->result <= MOST_KEYS && operation->left + operation->result <= VALUES;
}

// The agent may read at any moment. It goes by the count, which therefore comes last.
static void add_up(struct hit *hit, const struct bytecode *operation, int64_t value)
{
	if (!has_valid_keys(operation))
		return;
	struct totals *totals = runtime_totals(
		hit, operation->extra, &hit->thread->values[operation->left], operation->result);
	if (!totals)
		return;
	if (value < totals->min)
		STORE(totals->min, value);
	if (value > totals->max)
		STORE(totals->max, value);
	STORE(totals->sum, (int64_t)((uint64_t)totals->sum + (uint64_t)value));
	STORE(totals->hits, totals->hits + !hit->is_counted);
	STORE(totals->count, totals->count + 1);
	hit->is_counted = true;
}

static uint64_t random_below(struct thread_area *thread, uint64_t limit)
{
	thread->random =
		thread->random * 6364136223846793005 + 2 * (uint64_t)thread->values[VALUE_TID] + 1;
	return (thread->random >> 16) % limit;
}

// Returns the weight that the hit stands for, or 0 if it is not sampled. The countdown gets a
// random part whose mean is 0, so that it cannot keep time with a cycle of the program.
static int64_t sample(struct thread_area *thread, int64_t *countdown, int64_t weight,
		      int64_t interval)
{
	if (weight <= 0 || weight > INT64_MAX / 4 || interval <= 0)
		return 0;
	if (!*countdown)
		*countdown = 1 + (int64_t)random_below(thread, interval);
	*countdown -= weight;
	if (*countdown > 0)
		return 0;
	int64_t stands_for = (1 - *countdown / interval) * interval;
	*countdown += stands_for;
	int64_t slack = *countdown - 1;
	*countdown += (int64_t)random_below(thread, 2 * slack + 1) - slack;
	return stands_for;
}

// Does an operation that is rare or costly. Returns whether to jump.
static __attribute__((noinline)) bool interpret_rare(struct hit *hit,
						     const struct bytecode *operation)
{
	struct thread_area *thread = hit->thread;
	int64_t *values = thread->values;
	int64_t left = operand(values, operation, operation->left);
	int64_t right = operand(values, operation, operation->right);
	int64_t *result = &values[operation->result];
	switch (operation->opcode) {
	case OP_DIVIDE:
	case OP_REMAINDER:
		if (right)
			*result = divide(operation, left, right);
		return !right;
	case OP_THREAD_NUMBER:
		*result = thread->numbers[runtime_user(hit)];
		return false;
	case OP_REGISTER:
		*result = (int64_t)hit->frame->registers[operation->extra % ARCH_DWARF_REGISTERS];
		return false;
	case OP_LOAD:
		*result = load(hit, left, operation->extra);
		return false;
	case OP_COUNT_ARRIVAL:
		*result = ADD(*(int64_t *)segment_heap(hit->segment, operation->extra), 1);
		thread->arrivals[runtime_user(hit)] = *result;
		return false;
	case OP_REPORT:
		if (has_valid_keys(operation))
			runtime_report(hit, operation->extra, &values[operation->left],
				       operation->result, right);
		return false;
	case OP_SAMPLE:
		*result = sample(thread, &values[operation->right], left, operation->constant);
		return !*result;
	case OP_REMEMBER:
		runtime_remember(hit, left, right);
		return false;
	case OP_RECALL:
		return !runtime_recall(hit, left, result);
	case OP_LOSS:
		runtime_note_loss(hit, operation->extra % LOSSES);
		return false;
	case OP_STOP:
		hit->stop |= operation->extra;
		return false;
	default:
		return false;
	}
}

void runtime_interpret(struct hit *hit)
{
	int64_t *values = hit->thread->values;
	const struct bytecode *end = (const struct bytecode *)(hit->segment->heap + HEAP_BYTES);
	const struct bytecode *operation = segment_heap(hit->segment, hit->action->program);
	for (; operation < end; operation++) {
		// Unsigned arithmetic wraps, where signed would be undefined.
		uint64_t left = operand(values, operation, operation->left);
		uint64_t right = operand(values, operation, operation->right);
		uint64_t result;
		switch (operation->opcode) {
		case OP_END:
			return;
		case OP_MOVE:
			result = left;
			break;
		case OP_ADD:
			result = left + right;
			break;
		case OP_SUBTRACT:
			result = left - right;
			break;
		case OP_MULTIPLY:
			result = left * right;
			break;
		case OP_AND:
			result = left & right;
			break;
		case OP_OR:
			result = left | right;
			break;
		case OP_XOR:
			result = left ^ right;
			break;
		case OP_SHIFT_LEFT:
			result = right > 63 ? 0 : left << right;
			break;
		case OP_SHIFT_RIGHT:
			result = (int64_t)left >> (right > 63 ? 63 : right);
			break;
		case OP_SHIFT_RIGHT_UNSIGNED:
			result = right > 63 ? 0 : left >> right;
			break;
		case OP_EQUAL:
			result = left == right;
			break;
		case OP_UNEQUAL:
			result = left != right;
			break;
		case OP_LESS:
			result = (int64_t)left < (int64_t)right;
			break;
		case OP_AT_MOST:
			result = (int64_t)left <= (int64_t)right;
			break;
		case OP_TIME:
			result = runtime_time(hit);
			break;
		case OP_BUCKET:
			result = buckets_find(segment_heap(hit->segment, operation->extra),
					      (int64_t)left);
			break;
		case OP_JUMP:
			operation += operation->extra;
			continue;
		case OP_JUMP_IF:
			if (left)
				operation += operation->extra;
			continue;
		case OP_JUMP_UNLESS:
			if (!left)
				operation += operation->extra;
			continue;
		case OP_ADD_UP:
			add_up(hit, operation, (int64_t)right);
			continue;
		default:
			if (interpret_rare(hit, operation))
				operation += operation->extra;
			continue;
		}
		values[operation->result] = (int64_t)result;
	}
}
