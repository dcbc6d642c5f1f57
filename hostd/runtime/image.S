/* The data of image.h. The file is found through the assembler's include path. */
	.section .rodata
	.balign 8
	.globl runtime_image, runtime_image_end
runtime_image:
	.incbin "hostd/runtime/image.bin"
runtime_image_end:
	.section .note.GNU-stack, "", @progbits
