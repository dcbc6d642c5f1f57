// The evaluation of seccomp filters, against the kernel's own.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hostd/kernel/seccomp_filter.h"
#include "tests/unit/unit.h"

enum {
	BODY_LENGTH = 12,
	PROGRAM_LENGTH = 3 + BODY_LENGTH + 3,
	KERNEL_ROUNDS = 150
};

static struct sock_filter random_instruction(size_t left)
{
	static const uint16_t operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
					       BPF_OR,	BPF_XOR, BPF_LSH, BPF_RSH };
	static const uint16_t conditions[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	uint16_t source = below(2) ? BPF_K : BPF_X;
	uint32_t small = 1 + below(4);
	uint32_t word = offsetof(struct seccomp_data, args) + sizeof(uint32_t) * below(4);
	uint16_t operation = operations[below(LENGTH(operations))];
	switch (below(6)) {
	case 0:
	case 1:
		return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, word);
	case 2:
		return (struct sock_filter)BPF_STMT(BPF_MISC | (below(2) ? BPF_TAX : BPF_TXA), 0);
	case 3:
		// Kernels differ over shifts by 32 or more.
		if (operation == BPF_LSH || operation == BPF_RSH)
			source = BPF_K;
		return (struct sock_filter)BPF_STMT(BPF_ALU | operation | source, small);
	default:
		return (struct sock_filter)BPF_JUMP(BPF_JMP | conditions[below(4)] | source, small,
						    below(left), below(left));
	}
}

// The program lets every call through except getppid.
static void make_program(struct sock_filter ret[PROGRAM_LENGTH])
{
	static const struct sock_filter head[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	static const struct sock_filter tail[] = {
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	memcpy(ret, head, sizeof(head));
	size_t end = LENGTH(head) + BODY_LENGTH;
	for (size_t i = LENGTH(head); i < end; i++)
		ret[i] = random_instruction(PROGRAM_LENGTH - 1 - i);
	memcpy(ret + end, tail, sizeof(tail));
}

static struct seccomp_call random_call(void)
{
	struct seccomp_call call = { .number = SYS_getppid, .known = 3 };
	for (size_t i = 0; i < 2; i++)
		call.args[i] = below(5) << 32 | below(5);
	return call;
}

static enum seccomp_outcome ask_kernel(struct sock_filter *program, const struct seccomp_call *call)
{
	// After fork, ThreadSanitizer starts a thread, which would outlive one that a filter kills.
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			  &(struct sock_fprog){ PROGRAM_LENGTH, program }))
			_exit(OUTCOME_SUPERVISED); // which no program here has
		bool failed = syscall(call->number, call->args[0], call->args[1]) < 0;
		_exit(failed ? OUTCOME_FAILS : OUTCOME_ALLOWED);
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : OUTCOME_FATAL;
}

TEST(a_known_call_fares_as_in_the_kernel)
{
	unsigned outcomes = 0;
	for (int round = 0; round < KERNEL_ROUNDS; round++) {
		struct sock_filter program[PROGRAM_LENGTH];
		make_program(program);
		struct seccomp_call call = random_call();
		enum seccomp_outcome outcome = seccomp_evaluate(program, PROGRAM_LENGTH, &call);
		assert_int_equal(outcome, ask_kernel(program, &call));
		outcomes |= 1U << outcome;
	}
	assert_int_equal(outcomes, 1 << OUTCOME_ALLOWED | 1 << OUTCOME_FAILS | 1 << OUTCOME_FATAL);
}

TEST(knowing_less_never_gives_a_milder_outcome)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct sock_filter program[PROGRAM_LENGTH];
		make_program(program);
		struct seccomp_call call = random_call();
		enum seccomp_outcome exact = seccomp_evaluate(program, PROGRAM_LENGTH, &call);
		call.known = below(3);
		assert_true(seccomp_evaluate(program, PROGRAM_LENGTH, &call) >= exact);
	}
}

TEST(a_program_without_an_end_is_fatal)
{
	struct sock_filter program[] = { BPF_JUMP(BPF_JMP | BPF_JA, 5, 0, 0),
					 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	struct seccomp_call call = { .number = SYS_read };
	assert_int_equal(seccomp_evaluate(program, LENGTH(program), &call), OUTCOME_FATAL);
	assert_int_equal(seccomp_evaluate(program + 1, 1, &call), OUTCOME_ALLOWED);
}

GROUP(seccomp_tests, cmocka_unit_test(a_known_call_fares_as_in_the_kernel),
      cmocka_unit_test(knowing_less_never_gives_a_milder_outcome),
      cmocka_unit_test(a_program_without_an_end_is_fatal))
