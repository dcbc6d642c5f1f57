/* The data of payload.h. The files are found through the assembler's include path. */
	.section .rodata
	.globl payload_agent, payload_agent_end, payload_agent_hash, payload_script
	.globl payload_worker, payload_worker_end
	.globl payload_encoder, payload_encoder_end
payload_encoder:
	.incbin "hostd/encoder/payload"
payload_encoder_end:
payload_worker:
	.incbin "hostd/worker/payload"
payload_worker_end:
payload_agent:
	.incbin "hostd/payload"
payload_agent_end:
payload_agent_hash:
	.incbin "hostd/payload.hash"
	.byte 0
payload_script:
	.incbin "cli/fleet/transport/bootstrap.sh"
	.byte 0
	.section .note.GNU-stack, "", %progbits
