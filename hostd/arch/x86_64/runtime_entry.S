/* x86-64: the first bytes of the runtime's image, and the way from a trampoline into its C code.
 * The layouts are those of struct runtime_header and struct runtime_frame. */

#define FRAME 152
#define FLAGS 136
#define MARK 144

	.section .text.start, "ax"
header:
	.quad 0, 0, 0 /* magic, version and control page: the tracer fills them in */
	.short entry - header, frame_opened - header, frame_marked - header
	.short frame_unmarked - header, frame_closed - header, entry_end - header

	.balign 64
entry:
	lea -FRAME(%rsp), %rsp
frame_opened:
	mov %rax, 0(%rsp)
	mov %rdx, 8(%rsp)
	mov %rcx, 16(%rsp)
	mov %rbx, 24(%rsp)
	mov %rsi, 32(%rsp)
	mov %rdi, 40(%rsp)
	mov %rbp, 48(%rsp)
	mov %r8, 64(%rsp)
	mov %r9, 72(%rsp)
	mov %r10, 80(%rsp)
	mov %r11, 88(%rsp)
	mov %r12, 96(%rsp)
	mov %r13, 104(%rsp)
	mov %r14, 112(%rsp)
	mov %r15, 120(%rsp)
	/* Far quicker than pushf and popf. The C code changes no other flags. */
	lahf
	seto %al
	mov %rax, FLAGS(%rsp)

	/* The application's stack pointer lies above the return address and the red zone. */
	lea FRAME + 8 + 128(%rsp), %rax
	mov %rax, 56(%rsp)
	/* The trampoline's next instruction holds the distance from its end to the point. */
	mov FRAME(%rsp), %rax
	movslq 3(%rax), %rdx
	lea 7(%rax, %rdx), %rax
	mov %rax, 128(%rsp)
	lea 0x7ac3e5d1(%rsp), %rax
	mov %rax, MARK(%rsp)
frame_marked:
	mov %rsp, %rbx
	and $-16, %rsp
	mov %rbx, %rdi
	mov header + 16(%rip), %rsi
	call runtime_enter
	mov %rbx, %rsp
	mov 24(%rsp), %rbx
	movq $0, MARK(%rsp)
frame_unmarked:
	mov FLAGS(%rsp), %rax
	add $0x7f, %al /* overflows if the overflow flag was set */
	sahf
	mov 0(%rsp), %rax
	mov 8(%rsp), %rdx
	mov 16(%rsp), %rcx
	mov 32(%rsp), %rsi
	mov 40(%rsp), %rdi
	mov 64(%rsp), %r8
	mov 72(%rsp), %r9
	mov 80(%rsp), %r10
	mov 88(%rsp), %r11
	lea FRAME(%rsp), %rsp
frame_closed:
	ret
entry_end:

	.section .note.GNU-stack, "", @progbits
