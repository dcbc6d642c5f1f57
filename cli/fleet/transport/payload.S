/* The data of payload.h. The files are found through the assembler's include path. */
#include "config.h"

/* Adds a struct payload_file. */
.macro add_file path
	.pushsection .rodata
1:	.incbin "\path"
2:	.popsection
	.quad 1b, 2b - 1b
.endm

/* Adds a struct payload, from a build's folder. */
.macro add_payload folder
	add_file "\folder/hostd/payload"
	add_file "\folder/hostd/worker/payload"
	add_file "\folder/hostd/encoder/payload"
	.pushsection .rodata
3:	.incbin "\folder/hostd/payload.hash"
	.byte 0
	.popsection
	.quad 3b
.endm

	.section .data.rel.ro, "aw"
	.globl payloads, payload_count, payload_script
	.balign 8
payloads:
	add_payload OWN_AGENT
#ifdef OTHER_AGENT
	add_payload OTHER_AGENT
payload_count:
	.quad 2
#else
payload_count:
	.quad 1
#endif

	.section .rodata
payload_script:
	.incbin "cli/fleet/transport/bootstrap.sh"
	.byte 0
	.section .note.GNU-stack, "", %progbits
