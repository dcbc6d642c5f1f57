// The page's style and script, as texts within the program.
	.section .rodata
	.globl page_style, page_script
page_style:
	.incbin "cli/gui/page/style.css"
	.byte 0
page_script:
	.incbin "cli/gui/page.js"
	.byte 0
	.section .note.GNU-stack, "", @progbits
