// Runs a seccomp filter on a call of which only parts are known. A branch on an unknown value is
// followed both ways. Jumps only go forward, so one pass over the program visits every path.
#include "hostd/kernel/seccomp_filter.h"

#include <linux/seccomp.h>

#include "base/alloc.h"

// The two registers and the scratch memory are numbered in one row.
enum {
	ACCUMULATOR = BPF_MEMWORDS,
	INDEX,
	CELLS
};

struct value {
	bool is_known;
	uint32_t number;
};

// What holds before one instruction, on all paths that lead to it.
struct state {
	bool is_reached;
	struct value cells[CELLS];
};

static const struct value unknown = { 0 };

static struct value known(uint32_t number)
{
	return (struct value){ .is_known = true, .number = number };
}

static struct value load_word(const struct seccomp_call *call, uint32_t offset)
{
	if (offset == offsetof(struct seccomp_data, nr))
		return known(call->number);
	if (offset == offsetof(struct seccomp_data, arch))
		return known(ARCH_AUDIT);
	size_t first = offsetof(struct seccomp_data, args);
	if (offset < first || offset >= sizeof(struct seccomp_data) || offset % sizeof(uint32_t))
		return unknown;
	size_t argument = (offset - first) / sizeof(uint64_t);
	if (!(call->known & 1U << argument))
		return unknown;
	uint32_t word;
	memcpy(&word, (const char *)call->args + (offset - first), sizeof(word));
	return known(word);
}

static struct value load(const struct state *state, struct sock_filter instruction,
			 const struct seccomp_call *call)
{
	switch (BPF_MODE(instruction.code)) {
	case BPF_IMM:
		return known(instruction.k);
	case BPF_ABS:
		return load_word(call, instruction.k);
	case BPF_LEN:
		return known(sizeof(struct seccomp_data));
	case BPF_MEM:
		return state->cells[instruction.k % BPF_MEMWORDS];
	default:
		return unknown;
	}
}

static struct value operand_of(const struct state *state, struct sock_filter instruction)
{
	return BPF_SRC(instruction.code) == BPF_X ? state->cells[INDEX] : known(instruction.k);
}

static struct value calculate(unsigned operation, struct value left, struct value right)
{
	if (operation == BPF_AND && right.is_known && !right.number)
		return known(0);
	if (!left.is_known || !right.is_known)
		return unknown;
	uint32_t a = left.number;
	uint32_t b = right.number;
	switch (operation) {
	case BPF_ADD:
		return known(a + b);
	case BPF_SUB:
		return known(a - b);
	case BPF_MUL:
		return known(a * b);
	case BPF_DIV:
		return b ? known(a / b) : unknown;
	case BPF_AND:
		return known(a & b);
	case BPF_OR:
		return known(a | b);
	case BPF_XOR:
		return known(a ^ b);
	case BPF_LSH:
		return b < 32 ? known(a << b) : unknown;
	case BPF_RSH:
		return b < 32 ? known(a >> b) : unknown;
	case BPF_NEG:
		return known(-a);
	default:
		return unknown;
	}
}

// Applies an instruction that neither jumps nor returns. Returns false if it may divide by zero,
// which makes the filter kill the thread.
static bool execute(struct state *state, struct sock_filter instruction,
		    const struct seccomp_call *call)
{
	struct value *cells = state->cells;
	struct value operand = operand_of(state, instruction);
	switch (BPF_CLASS(instruction.code)) {
	case BPF_LD:
		cells[ACCUMULATOR] = load(state, instruction, call);
		return true;
	case BPF_LDX:
		cells[INDEX] = load(state, instruction, call);
		return true;
	case BPF_ST:
		cells[instruction.k % BPF_MEMWORDS] = cells[ACCUMULATOR];
		return true;
	case BPF_STX:
		cells[instruction.k % BPF_MEMWORDS] = cells[INDEX];
		return true;
	case BPF_ALU:
		cells[ACCUMULATOR] =
			calculate(BPF_OP(instruction.code), cells[ACCUMULATOR], operand);
		return BPF_OP(instruction.code) != BPF_DIV || (operand.is_known && operand.number);
	default:
		if (BPF_MISCOP(instruction.code) == BPF_TAX)
			cells[INDEX] = cells[ACCUMULATOR];
		else
			cells[ACCUMULATOR] = cells[INDEX];
		return true;
	}
}

static struct value test_condition(const struct state *state, struct sock_filter instruction)
{
	struct value left = state->cells[ACCUMULATOR];
	struct value right = operand_of(state, instruction);
	if (!left.is_known || !right.is_known)
		return unknown;
	switch (BPF_OP(instruction.code)) {
	case BPF_JEQ:
		return known(left.number == right.number);
	case BPF_JGT:
		return known(left.number > right.number);
	case BPF_JGE:
		return known(left.number >= right.number);
	case BPF_JSET:
		return known((left.number & right.number) != 0);
	default:
		return unknown;
	}
}

// Adds a path to an instruction. Returns false if there is no such instruction.
static bool reach(struct state *states, size_t length, size_t index, const struct state *from)
{
	if (index >= length)
		return false;
	struct state *to = &states[index];
	if (!to->is_reached) {
		*to = *from;
		return true;
	}
	for (size_t i = 0; i < CELLS; i++)
		if (!from->cells[i].is_known || from->cells[i].number != to->cells[i].number)
			to->cells[i] = unknown;
	return true;
}

static bool jump(struct state *states, size_t length, size_t index, struct sock_filter instruction)
{
	const struct state *state = &states[index];
	size_t next = index + 1;
	if (BPF_OP(instruction.code) == BPF_JA)
		return reach(states, length, next + instruction.k, state);
	struct value holds = test_condition(state, instruction);
	bool may_hold = !holds.is_known || holds.number;
	bool may_fail = !holds.is_known || !holds.number;
	if (may_hold && !reach(states, length, next + instruction.jt, state))
		return false;
	return !may_fail || reach(states, length, next + instruction.jf, state);
}

static enum seccomp_outcome outcome_of(const struct state *state, struct sock_filter instruction)
{
	struct value result = known(instruction.k);
	if (BPF_RVAL(instruction.code) == BPF_A)
		result = state->cells[ACCUMULATOR];
	if (!result.is_known)
		return OUTCOME_FATAL;
	switch (result.number & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
		return OUTCOME_ALLOWED;
	case SECCOMP_RET_ERRNO:
		// With an errno of 0, the call seems to succeed and does nothing.
		return result.number & SECCOMP_RET_DATA ? OUTCOME_FAILS : OUTCOME_SUPERVISED;
	case SECCOMP_RET_TRACE:
	case SECCOMP_RET_USER_NOTIF:
		return OUTCOME_SUPERVISED;
	default:
		return OUTCOME_FATAL;
	}
}

enum seccomp_outcome seccomp_evaluate(const struct sock_filter *program, size_t length,
				      const struct seccomp_call *call)
{
	if (!length)
		return OUTCOME_FATAL;
	cleanup_free struct state *states = xcalloc(length, sizeof(*states));
	states[0].is_reached = true;
	states[0].cells[ACCUMULATOR] = known(0);
	states[0].cells[INDEX] = known(0);
	enum seccomp_outcome worst = OUTCOME_ALLOWED;
	for (size_t i = 0; i < length; i++) {
		struct state *state = &states[i];
		if (!state->is_reached)
			continue;
		unsigned class = BPF_CLASS(program[i].code);
		if (class == BPF_RET) {
			enum seccomp_outcome outcome = outcome_of(state, program[i]);
			worst = MAX(worst, outcome);
		} else if (class == BPF_JMP) {
			if (!jump(states, length, i, program[i]))
				return OUTCOME_FATAL;
		} else if (!execute(state, program[i], call) ||
			   !reach(states, length, i + 1, state)) {
			return OUTCOME_FATAL;
		}
	}
	return worst;
}
