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
#define EACH_REGISTER(code)                                                                        \
	".irp r, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12\n" code ".endr\n"

long tricky_value = 12345;
long keeps_all(long flags), tricky_plain(void), fills_red_zone(long value), tricky_relative(void);
long tricky_branch(long value), tricky_data(long value), tricky_loop(long turns),
	tricky_several(long);
long tricky_patched(void), tricky_tail(long value), tricky_calls(void);

// clang-format off
__asm__(".text\n"
	FUNCTION(tricky_plain, "nopl 1(%rax,%rax); ret")
	// Returns the flags as they are after a call, or -1 if any register has changed.
	FUNCTION(keeps_all,
		 "push %rbx; push %rbp; push %r12\n"
		 EACH_REGISTER("lea 77(%rdi), %\\r\n")
		 "movq %rax, %xmm0; movq %rax, %xmm1; movq %rax, %xmm15\n"
		 "push %rdi; popf; call tricky_plain; pushf; cld; add $77, %rdi\n"
		 EACH_REGISTER("cmp %rdi, %\\r; jne 1f\n")
		 "movq %xmm0, %rax; cmp %rdi, %rax; jne 1f\n"
		 "movq %xmm1, %rax; cmp %rdi, %rax; jne 1f\n"
		 "movq %xmm15, %rax; cmp %rdi, %rax; je 2f\n"
		 "1: movq $-1, (%rsp)\n"
		 "2: pop %rax; pop %r12; pop %rbp; pop %rbx; ret")
	FUNCTION(fills_red_zone, "mov %rdi, -8(%rsp); mov %rdi, -128(%rsp); jmp tricky_red_zone")
	FUNCTION(tricky_red_zone, "mov -128(%rsp), %rax; add -8(%rsp), %rax; ret")
	FUNCTION(tricky_relative, "mov tricky_value(%rip), %rax; ret")
	FUNCTION(tricky_branch, "test %edi, %edi; js 1f; mov $1, %eax; ret; 1: mov $2, %eax; ret")
	FUNCTION(tricky_several, "push %rbx; push %rbp; push %r12; lea 1(%rdi), %rax\n"
				 "pop %r12; pop %rbp; pop %rbx; ret")
	FUNCTION(tricky_data, "lea 1f(%rip), %rax; movzbl (%rax,%rdi), %eax; ret\n"
			      "1: .byte 0xc3, 0x06, 0xc3, 0xe9")
	FUNCTION(tricky_loop, "1: sub $1, %rdi; nopl 1(%rax,%rax); jg 1b; mov %rdi, %rax; ret")
	FUNCTION(tricky_tail, "add $1, %rdi; jmp tricky_several")
	FUNCTION(tricky_patched, "mov $1, %eax; ret")
	// The second has no room for a jump but over its call. It gives that call's return address.
	FUNCTION(before_calls, ".rept 31; mov $1, %eax; .endr; mov (%rsp), %rax; ret")
	FUNCTION(tricky_calls, "push %rbx; call before_calls\n"
			       ".rept 26; mov $1, %edx; .endr; pop %rbx; ret")
	FUNCTION(after_them, "ret"));
// clang-format on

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
	enum {
		SETTABLE_FLAGS = 0xcd5 // the arithmetic ones, and the direction
	};
	long flags = i * 0x155 & SETTABLE_FLAGS;
	long kept = keeps_all(flags);
	CHECK(kept >= 0 && (kept & SETTABLE_FLAGS) == flags);
	CHECK(fills_red_zone(i) == 2 * i);
	CHECK(tricky_relative() == 12345);
	CHECK(tricky_branch(i % 2 - 1) == 2 - i % 2);
	CHECK(tricky_tail(i) == i + 2);
	CHECK(tricky_data(i % 4) == (uint8_t) "\xc3\x06\xc3\xe9"[i % 4]);
	CHECK(tricky_loop(5) == 0);
	CHECK(tricky_calls() == (long)tricky_calls + 6);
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
	code[1] = 9;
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

// Leaves a thread in a handler whose frame returns into the first five bytes of tricky_several.
static atomic_bool is_caught, may_return;

static void on_trace(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	if ((uintptr_t)registers[REG_RIP] != (uintptr_t)tricky_several + 2 || is_caught)
		return;
	registers[REG_EFL] &= ~0x100;
	is_caught = true;
	while (!may_return)
		usleep(1000);
}

static void *get_caught(void *unused)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trace, .sa_flags = SA_SIGINFO },
		  NULL);
	__asm__ volatile(
		"lea -128(%rsp), %rsp; pushf; orq $0x100, (%rsp); popf; lea 128(%rsp), %rsp");
	CHECK(tricky_several(4) == 5);
	progress++;
	return unused;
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
	if (!strcmp(order, "notsc"))
		CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	if (!strcmp(order, "alarms"))
		call_under_alarms();
	if (!strcmp(order, "catch"))
		for (start(get_caught, 0); !is_caught;)
			usleep(1000);
	if (!strcmp(order, "return"))
		may_return = true;
	if (!strcmp(order, "cancel"))
		cancel_readers();
	if (!strcmp(order, "map"))
		CHECK(!munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			      4096));
}

int main(void)
{
	serve(obey);
	return finish();
}
