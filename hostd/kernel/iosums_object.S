/* The compiled BPF program, for iosums.c. */
	.section .rodata
	.globl iosums_object, iosums_object_end
	.balign 8
iosums_object:
	.incbin "hostd/kernel/iosums.bpf.o"
iosums_object_end:
	.section .note.GNU-stack, "", %progbits
