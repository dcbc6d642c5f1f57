// Tests a breakpoint's condition for a thread that is stopped.
#include "hostd/control/condition.h"

#include "hostd/control/calls.h"
#include "hostd/control/target.h"
#include "hostd/kernel/task.h"
#include "protocol/condition.h"

struct test {
	const struct arrival *arrival;
	bool is_unreadable;
};

static int64_t condition_value(const struct arrival *arrival, size_t variable)
{
	const struct tracee *tracee = arrival->tracee;
	struct task_stat stat;
	int64_t arguments[ARCH_ARGUMENTS];
	switch (variable) {
	case CONDITION_HITS:
		return arrival->hits;
	case CONDITION_THREAD:
		return arrival->number;
	case CONDITION_TID:
		return tracee->tid;
	case CONDITION_PID:
		return tracee->target->pid;
	case CONDITION_RANK:
		return tracee->target->rank;
	case CONDITION_PCPU:
		return task_stat(tracee->target->pid, tracee->tid, &stat) ? stat.cpu : -1;
	default:
		calls_read_arguments(tracee, arrival->site, arrival->registers, arguments);
		return arguments[variable - CONDITION_ARG0];
	}
}

static union expr_value formula_value(struct test *test, size_t variable, int64_t argument)
{
	const struct arrival *arrival = test->arrival;
	union expr_value value = { 0 };
	uint64_t registers[ARCH_DWARF_REGISTERS];
	int64_t vectors[ARCH_VECTORS * ARCH_VECTOR_BYTES / sizeof(int64_t)] = { 0 };
	float single;
	switch (variable) {
	case FORMULA_REGISTER:
		arch_dwarf_registers(arrival->registers, registers);
		value.integer = (int64_t)registers[(size_t)argument % LENGTH(registers)];
		break;
	case FORMULA_VECTOR:
		test->is_unreadable |= !tracee_get_vectors(arrival->tracee, vectors);
		value.integer = vectors[(size_t)argument % LENGTH(vectors)];
		break;
	case FORMULA_THREAD_POINTER:
		value.integer = (int64_t)arch_thread_pointer(arrival->registers);
		break;
	case FORMULA_DOUBLE:
		value.integer = argument;
		break;
	case FORMULA_FLOAT:
		memcpy(&single, &argument, sizeof(single));
		value.real = single;
		break;
	default:
		test->is_unreadable |= !tracee_read(arrival->tracee, argument, &value,
						    variable - FORMULA_LOAD1 + 1);
	}
	return value;
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	struct test *test = context;
	if (variable >= CONDITION_VARIABLES)
		return formula_value(test, variable - CONDITION_VARIABLES, argument);
	return (union expr_value){ condition_value(test->arrival, variable) };
}

bool condition_holds(const struct expr *condition, const struct arrival *arrival,
		     const char **remark)
{
	struct test test = { .arrival = arrival };
	bool holds = true;
	*remark = NULL;
	if (condition && !expr_test(condition, look_up, &test, &holds))
		*remark = "the condition divides by zero";
	if (test.is_unreadable)
		*remark = "the condition follows a bad pointer or subscript";
	return holds || *remark;
}
