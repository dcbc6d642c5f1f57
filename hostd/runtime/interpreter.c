// Runs a hook's program. Its arithmetic is that of base/expr_evaluate.c.
#include "base/probe/buckets.h"
#include "hostd/runtime/runtime.h"

static int64_t divide(const struct bytecode *operation, int64_t left, int64_t right)
{
	bool wants_quotient = operation->opcode == OP_DIVIDE;
	// The processor traps on INT64_MIN / -1.
	if (right == -1)
		return wants_quotient ? (int64_t)(0 - (uint64_t)left) : 0;
	return wants_quotient ? left / right : left % right;
}

static bool is_trusted(const struct hit *hit)
{
	return hit->is_inside && runtime_settings(hit)->is_trusted;
}

static int64_t load(const struct hit *hit, uint64_t address, size_t size)
{
	if (is_trusted(hit) && size == sizeof(int64_t))
		return *(const int64_t *)address;
	if (is_trusted(hit) && size == sizeof(int32_t))
		return *(const int32_t *)address;
	int64_t value;
	runtime_read(hit, address, size, &value);
	return value;
}

static int64_t later_argument(const struct hit *hit, size_t index)
{
	if (index < ARCH_REGISTER_ARGUMENTS)
		return runtime_argument(hit->frame, index);
	uint64_t address = runtime_argument_address(hit->frame, index - ARCH_REGISTER_ARGUMENTS);
	return load(hit, address, sizeof(int64_t));
}

static bool is_user_present(const struct hit *hit)
{
	return LOAD(hit->segment->serials[runtime_user(hit)]) == hit->action->serial;
}

// The thread may be held up for any time, and its variables may then be given to another user. The
// function therefore gets copies, which are known to have been made while they were still valid.
static bool call_function(struct hit *hit, const struct bytecode *operation)
{
	int64_t *values = hit->thread->values;
	struct function_call call =
		*(struct function_call *)segment_heap(hit->segment, operation->constant);
	uint64_t address = LOAD(*(uint64_t *)segment_heap(hit->segment, call.address_at));
	int64_t arguments[ARCH_ARGUMENTS], copies[ARCH_ARGUMENTS];
	uint8_t variables[ARCH_ARGUMENTS];
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++) {
		arguments[i] = i < call.count ? values[(uint8_t)(operation->left + i)] : 0;
		variables[i] = arguments[i];
		copies[i] = values[variables[i]];
		if (call.pointers & 1U << i)
			arguments[i] = (intptr_t)&copies[i];
	}
	uint64_t state = LOAD(hit->segment->call_state);
	if (!address || !is_trusted(hit) || !is_user_present(hit))
		return false;

	STORE(hit->thread->is_calling, true);
	int64_t result = runtime_call(address, arguments, state);
	STORE(hit->thread->is_calling, false);
	if (!is_user_present(hit))
		return false;
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		if (call.pointers & 1U << i)
			values[variables[i]] = copies[i];
	values[operation->result] = result;
	return true;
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
	const int64_t *values = hit->thread->values;
	struct totals *totals =
		runtime_totals(hit, operation->extra, &values[operation->left], operation->result);
	if (!totals)
		return;
	uint8_t second = operation->extra >> STEP_BITS;
	if (second)
		STORE(totals->bytes, (int64_t)((uint64_t)totals->bytes + (uint64_t)values[second]));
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

// Returns whether the hit is sampled, and gives the weight that it then stands for. The countdown
// gets a random part whose mean is 0, so that it cannot keep time with a cycle of the program.
static bool sample(struct thread_area *thread, int64_t *countdown, int64_t weight, int64_t interval,
		   int64_t *ret)
{
	if (weight < 0)
		return false;
	if (weight >= interval || interval == 1) {
		*ret = weight;
		return true;
	}
	if (!*countdown)
		*countdown = 1 + (int64_t)random_below(thread, interval);
	*countdown -= weight;
	if (*countdown > 0)
		return false;
	*ret = interval;
	*countdown += interval;
	int64_t slack = *countdown - 1;
	*countdown += (int64_t)random_below(thread, 2 * slack + 1) - slack;
	return true;
}

// Does an operation that is rare or costly. Returns whether to jump.
static OUT_OF_LINE bool interpret_rare(struct hit *hit, const struct bytecode *operation)
{
	struct thread_area *thread = hit->thread;
	int64_t *values = thread->values;
	int64_t left = values[operation->left];
	int64_t right = values[operation->right];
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
		*result = (int64_t)hit->frame->registers[(uint64_t)left % ARCH_DWARF_REGISTERS];
		return false;
	case OP_VECTOR:
		left = (int64_t)((uint64_t)left % (2 * ARCH_VECTORS));
		*result = hit->vectors ? hit->vectors[left] : runtime_vector(left);
		return false;
	case OP_THREAD_POINTER:
		*result = (int64_t)thread->thread_pointer;
		return false;
	case OP_REAL:
		*result = runtime_real(operation->extra, left, right);
		return false;
	case OP_READ:
		return !runtime_read(hit, left, right, result);
	case OP_FUNCTION:
		*result = (int64_t)hit->function;
		return false;
	case OP_IS_CHOSEN:
		*result = runtime_is_chosen(hit);
		return false;
	case OP_ARGUMENT:
		*result = later_argument(hit, ARCH_ARGUMENTS + operation->extra);
		return false;
	case OP_LOAD:
		*result = load(hit, left, operation->extra);
		return false;
	case OP_LOAD_INT:
		*result = (int32_t)load(hit, left, sizeof(int32_t));
		return false;
	case OP_COUNT:
		*result = ADD(*(int64_t *)segment_heap(hit->segment, operation->extra), left);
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
		return !sample(thread, &values[operation->right], left, operation->constant,
			       result);
	case OP_RECALL:
		return !runtime_recall(hit, left, result);
	case OP_REMEMBER:
		return !runtime_remember(hit, left, right, result);
	case OP_CALL:
		return !call_function(hit, operation);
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

const struct bytecode *runtime_find_filter(const struct hit *hit)
{
	_Static_assert(FILTER_JUMP * sizeof(struct bytecode) >= HEAP_BYTES, "it ends the program");
	const struct bytecode *first = segment_heap(hit->segment, hit->action->program);
	return first->extra == FILTER_JUMP && first->left < ARCH_ARGUMENTS ? first : NULL;
}

bool runtime_filter_out(const struct hit *hit, const struct bytecode *filter, int64_t argument)
{
	if (filter->opcode == OP_RECALL)
		return !runtime_may_know(hit, argument);
	int64_t *countdown = &hit->thread->values[filter->right];
	if (filter->opcode != OP_SAMPLE || argument < 0 || argument >= *countdown ||
	    argument >= filter->constant)
		return false;
	*countdown -= argument;
	return true;
}

OUT_OF_LINE void runtime_interpret(struct hit *hit)
{
	int64_t *values = hit->thread->values;
	const struct bytecode *end = (const struct bytecode *)(hit->segment->heap + HEAP_BYTES);
	const struct bytecode *operation = segment_heap(hit->segment, hit->action->program);
	uint32_t rounds = 0;
	for (; operation < end; operation++) {
		values[VALUE_CONSTANT] = operation->constant;
		// Unsigned arithmetic wraps, where signed would be undefined.
		uint64_t left = values[operation->left];
		uint64_t right = values[operation->right];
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
		case OP_TO_INT:
			result = (int32_t)left;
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
		case OP_REPEAT:
			rounds++;
			if (rounds >= EXPSH_MAX_ROUNDS ||
			    operation->extra >= operation - (struct bytecode *)hit->segment->heap) {
				runtime_note_loss(hit, LOSS_ROUNDS);
				return;
			}
			operation -= operation->extra + 1;
			continue;
		case OP_LOOK_UP:
			if (!runtime_look_up(hit, left, &values[operation->result]))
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
