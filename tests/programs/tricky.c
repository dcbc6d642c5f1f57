// Code that is hard to hook. A thread calls all of it and checks each result, as often as an order
// with a number says, or without end after "loop". Other orders change the process.
#include "program.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#define FUNCTION(name, code)                                                                       \
	".p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" code              \
	"\n.size " #name ", . - " #name "\n"

long tricky_value = 12345;
long keeps_all(long flags), tricky_plain(void), fills_red_zone(long value), tricky_relative(void);
long tricky_branch(long value), tricky_data(long value), tricky_loop(long turns),
	tricky_several(long);
long tricky_patched(void), tricky_tail(long value), tricky_calls(void);

#ifdef __x86_64__
#include "tricky_x86_64.h"
#else
#include "tricky_arm64.h"
#endif

SEPARATE long tricky_table(long value)
{
	switch (value % 6) {
	case 0:
		return tricky_value;
	case 1:
		return value * 3;
	case 2:
		return value ^ 5;
	case 3:
		return value + tricky_value;
	case 4:
		return value << 4;
	default:
		return -value;
	}
}

static long patched_result = 1;
static atomic_long rounds, handled;

static void call_all(long i)
{
	long flags = i * 0x10000155 & SETTABLE_FLAGS;
	long kept = keeps_all(flags);
	CHECK(kept >= 0 && (kept & SETTABLE_FLAGS) == flags);
	CHECK(fills_red_zone(i) == 2 * i);
	CHECK(tricky_relative() == 12345);
	CHECK(tricky_branch(i % 2 - 1) == 2 - i % 2);
	CHECK(tricky_tail(i) == i + 2);
	CHECK(tricky_data(i % 4) == (uint8_t)DATA_IN_CODE[i % 4]);
	CHECK(tricky_loop(5) == 0);
	CHECK(tricky_calls() == (long)tricky_calls + AFTER_CALL);
	CHECK(tricky_patched() == patched_result);
	const long expected[] = { 12345, i * 3, i ^ 5, i + 12345, i << 4, -i };
	CHECK(tricky_table(i) == expected[i % 6]);
	progress++;
}

static void *loop(void *unused)
{
	for (long i = 0; !done; i++)
		call_all(i);
	return unused;
}

// As another tool's hook would.
static void patch_self(void)
{
	char *code = (char *)tricky_patched;
	char *page = code - (uintptr_t)code % 4096;
	CHECK(!mprotect(page, 8192, PROT_READ | PROT_WRITE | PROT_EXEC));
	make_it_return_nine(code);
	patched_result = 9;
	CHECK(!mprotect(page, 8192, PROT_READ | PROT_EXEC));
}

// Takes every free megabyte within a jump's reach of the program.
static void crowd(void)
{
	uintptr_t middle = (uintptr_t)crowd >> 20;
	for (uintptr_t each = middle - 2100; each < middle + 2100; each++)
		(void)mmap((void *)(each << 20), 1 << 20, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

// The answers to orders need no other calls than these.
static void enter_sandbox(void)
{
#define ALLOW(name)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(read),
		ALLOW(write),
		ALLOW(clock_gettime),
		ALLOW(exit_group),
		ALLOW(lseek),
		ALLOW(newfstatat),
		ALLOW(fstat),
		ALLOW(brk),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void on_alarm(int signal)
{
	CHECK(tricky_several(signal) == signal + 1);
	handled++;
}

// The progress is then the number of calls of tricky_several, from the handler too.
static void call_under_alarms(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (; handled < 2000; progress++)
		CHECK(tricky_several(1) == 2);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	progress += handled;
}

static atomic_bool is_cleaned_up;

static void clean_up(void *unused)
{
	(void)unused;
	is_cleaned_up = true;
}

SEPARATE long tricky_reader(int fd)
{
	char byte;
	return read(fd, &byte, 1);
}

static void *read_until_cancelled(void *fd)
{
	pthread_cleanup_push(clean_up, NULL);
	for (;;)
		tricky_reader((int)(long)fd);
	pthread_cleanup_pop(0);
	return NULL;
}

// One reader waits in its call, and the other is cancelled wherever it happens to be.
static void cancel_readers(void)
{
	int ends[2];
	CHECK(!pipe(ends));
	int zero = open("/dev/zero", O_RDONLY);
	for (long i = 0; i < 200; i++) {
		pthread_t thread;
		void *result;
		is_cleaned_up = false;
		CHECK(!pthread_create(&thread, NULL, read_until_cancelled,
				      (void *)(long)(i % 2 ? zero : ends[0])));
		usleep(200);
		CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result));
		CHECK(result == PTHREAD_CANCELED && is_cleaned_up);
	}
}

static void obey(const char *order)
{
	for (long count = strtol(order, NULL, 10); count > 0; count--)
		call_all(rounds++);
	if (!strcmp(order, "loop"))
		start(loop, 0);
	if (!strcmp(order, "patch"))
		patch_self();
	if (!strcmp(order, "crowd"))
		crowd();
	for (int i = 0; i < 3000 && !strcmp(order, "stacks"); i++)
		(void)mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(order, "heap"))
		CHECK((intptr_t)sbrk(1 << 30) != -1);
	if (!strcmp(order, "sandbox"))
		enter_sandbox();
	if (!strcmp(order, "alarms"))
		call_under_alarms();
	if (!strcmp(order, "cancel"))
		cancel_readers();
	obey_on_this_processor(order);
	if (!strcmp(order, "map"))
		CHECK(!munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			      4096));
}

int main(void)
{
	serve(obey);
	return finish();
}
