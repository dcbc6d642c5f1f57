/* arm64: the first bytes of the runtime's image, and the way from a trampoline into its C code.
 * The layouts are those of struct runtime_header and struct runtime_frame. */

#define CONTROL 16
#define CALL_STATE 36
#define HAS_SVE_BIT 0
#define HAS_SME_BIT 1

#define FRAME 288
#define LINK 240
#define PC 256
#define MARK 272

#define SVCR s3_3_c4_c2_2
#define STOP_STREAMING .inst 0xd503427f
#define START_STREAMING .inst 0xd503437f

#define EACH_PREDICATE .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
#define EACH_VECTOR EACH_PREDICATE,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

	.arch armv8-a+sve
	.section .text.start, "ax"
header:
	.quad 0, 0, 0 /* magic, version and control page: the tracer fills them in */
	.short entry - header, frame_opened - header, frame_marked - header
	.short frame_unmarked - header, frame_closed - header, entry_end - header
	.long 0 /* and the call state */

	.balign 64
entry:
	sub sp, sp, FRAME
frame_opened:
	stp x0, x1, [sp, 0]
	stp x2, x3, [sp, 16]
	stp x4, x5, [sp, 32]
	stp x6, x7, [sp, 48]
	stp x8, x9, [sp, 64]
	stp x10, x11, [sp, 80]
	stp x12, x13, [sp, 96]
	stp x14, x15, [sp, 112]
	stp x16, x17, [sp, 128]
	stp x18, x19, [sp, 144]
	stp x20, x21, [sp, 160]
	stp x22, x23, [sp, 176]
	stp x24, x25, [sp, 192]
	stp x26, x27, [sp, 208]
	stp x28, x29, [sp, 224]

	/* The trampoline has pushed the application's link register. */
	ldr x0, [sp, FRAME]
	add x1, sp, FRAME + 16
	stp x0, x1, [sp, LINK]
	/* The trampoline's third word from here holds the distance from itself to the point. */
	add x0, x30, 8
	ldrsw x1, [x0]
	add x0, x0, x1
	mrs x1, nzcv
	stp x0, x1, [sp, PC]
	mov x0, 0xe5d1
	movk x0, 0x7ac3, lsl 16
	add x0, sp, x0
	str x0, [sp, MARK]
frame_marked:
	mov x19, x30
	mov x0, sp
	ldr x1, header + CONTROL
	bl runtime_enter
	mov x30, x19
	ldp x18, x19, [sp, 144]
	str xzr, [sp, MARK]
frame_unmarked:
	ldr x0, [sp, PC + 8]
	msr nzcv, x0
	ldp x0, x1, [sp, 0]
	ldp x2, x3, [sp, 16]
	ldp x4, x5, [sp, 32]
	ldp x6, x7, [sp, 48]
	ldp x8, x9, [sp, 64]
	ldp x10, x11, [sp, 80]
	ldp x12, x13, [sp, 96]
	ldp x14, x15, [sp, 112]
	ldp x16, x17, [sp, 128]
	add sp, sp, FRAME
frame_closed:
	ret
entry_end:

/* Calls the function in x20 with the seven words that x21 points to. */
.macro call_with_words
	ldp x0, x1, [x21, 0]
	ldp x2, x3, [x21, 16]
	ldp x4, x5, [x21, 32]
	ldr x6, [x21, 48]
	blr x20
.endm

/* As include/runtime.h declares it. x19 is 1 if the thread is in SME's streaming mode, which a
 * system call would end, and in which there is no first-fault register. */
	.globl runtime_keep_vectors
	.hidden runtime_keep_vectors
runtime_keep_vectors:
	stp x29, x30, [sp, -64]!
	mov x29, sp
	stp x19, x20, [x29, 16]
	str x21, [x29, 32]
	mov x20, x0
	mov x21, x1
	mrs x0, fpsr
	mrs x1, fpcr
	stp x0, x1, [x29, 48]

	ldr w0, header + CALL_STATE
	mov x19, 0
	tbz w0, HAS_SME_BIT, 1f
	mrs x19, SVCR
	and x19, x19, 1
1:	cbnz x19, keep_scalable
	tbnz w0, HAS_SVE_BIT, keep_scalable

	sub sp, sp, 512
	EACH_VECTOR
	str q\n, [sp, \n * 16]
	.endr
	call_with_words
	EACH_VECTOR
	ldr q\n, [sp, \n * 16]
	.endr
	b kept

/* The 16 predicates and the first-fault register fit in the room of three vectors. */
keep_scalable:
	addvl sp, sp, -32
	addvl sp, sp, -3
	EACH_PREDICATE
	str p\n, [sp, \n, mul vl]
	.endr
	EACH_VECTOR
	str z\n, [sp, 3 + \n, mul vl]
	.endr
	cbnz x19, 1f
	rdffr p0.b
	str p0, [sp, 16, mul vl]
	call_with_words
	ldr p0, [sp, 16, mul vl]
	wrffr p0.b
	b 2f
1:	STOP_STREAMING
	call_with_words
	START_STREAMING
2:	EACH_PREDICATE
	ldr p\n, [sp, \n, mul vl]
	.endr
	EACH_VECTOR
	ldr z\n, [sp, 3 + \n, mul vl]
	.endr

kept:
	mov sp, x29
	ldp x1, x2, [x29, 48]
	msr fpsr, x1
	msr fpcr, x2
	ldp x19, x20, [x29, 16]
	ldr x21, [x29, 32]
	ldp x29, x30, [sp], 64
	ret

	.section .note.GNU-stack, "", %progbits
