// The part of tricky.c for x86-64.
#pragma once

enum {
	SETTABLE_FLAGS = 0xcd5, // the arithmetic ones, and the direction
	AFTER_CALL = 6,		// bytes into tricky_calls
};

#define DATA_IN_CODE "\xc3\x06\xc3\xe9"
#define EACH_REGISTER(code)                                                                        \
	".irp r, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12\n" code ".endr\n"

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

static void make_it_return_nine(char *code)
{
	code[1] = 9;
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

static void obey_on_this_processor(const char *order)
{
	if (!strcmp(order, "notsc"))
		CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	if (!strcmp(order, "catch"))
		for (start(get_caught, 0); !is_caught;)
			usleep(1000);
	if (!strcmp(order, "return"))
		may_return = true;
}
