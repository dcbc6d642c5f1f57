// The part of tricky.c for arm64.
#pragma once

#include <sys/auxv.h>

#define SETTABLE_FLAGS 0xf0000000L

enum {
	AFTER_CALL = 8 // bytes into tricky_calls
};

#define DATA_IN_CODE "\xc0\x03\x5f\xd6" // which reads as a ret
#define EACH_REGISTER(code) ".irp r, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n" code ".endr\n"

long keeps_registers(long flags, long has_sve);

// clang-format off
__asm__(".text\n.arch armv8.5-a+sve\n"
	FUNCTION(tricky_plain, "bti c; nop; ret")
	// Returns the flags as they are after a call, or -1 if any register has changed.
	FUNCTION(keeps_registers,
		 "stp x29, x30, [sp, -32]!; stp x19, x20, [sp, 16]; mov x19, x1\n"
		 EACH_REGISTER("add x\\r, x0, \\r\n")
		 "fmov d0, x0; fmov d31, x0\n"
		 "cbz x19, 1f; index z1.d, x0, 3; index z30.d, x0, 3; ptrue p7.d\n"
		 "1: msr nzcv, x0; bl tricky_plain; mrs x20, nzcv\n"
		 EACH_REGISTER("sub x\\r, x\\r, \\r; cmp x\\r, x0; b.ne 2f\n")
		 "fmov x1, d0; fmov x2, d31; cmp x1, x0; ccmp x2, x0, 0, eq; b.ne 2f\n"
		 "cbz x19, 3f; index z2.d, x0, 3; ptrue p0.d\n"
		 "cmpne p1.d, p0/z, z1.d, z2.d; b.any 2f; cmpne p1.d, p0/z, z30.d, z2.d; b.any 2f\n"
		 "eors p1.b, p0/z, p0.b, p7.b; b.none 3f\n"
		 "2: mov x20, -1\n"
		 "3: mov x0, x20; ldp x19, x20, [sp, 16]; ldp x29, x30, [sp], 32; ret")
	// There is no red zone. What a hook could spoil here is the two registers of veneers.
	FUNCTION(fills_red_zone, "mov x16, x0; mov x17, x0; b tricky_red_zone")
	FUNCTION(tricky_red_zone, "add x0, x16, x17; ret")
	FUNCTION(tricky_relative, "adrp x0, tricky_value; ldr x0, [x0, :lo12:tricky_value]; ret")
	FUNCTION(tricky_branch, "tbnz w0, 31, 1f; mov w0, 1; ret; 1: mov w0, 2; ret")
	FUNCTION(tricky_several, "paciasp; stp x29, x30, [sp, -16]!; add x0, x0, 1\n"
				 "ldp x29, x30, [sp], 16; autiasp; ret")
	FUNCTION(tricky_data, "adr x1, 1f; ldrb w0, [x1, x0]; ret; 1: .word 0xd65f03c0")
	FUNCTION(tricky_loop, "1: subs x0, x0, 1; nop; b.gt 1b; ret")
	FUNCTION(tricky_tail, "add x0, x0, 1; b tricky_several")
	FUNCTION(tricky_patched, "mov w0, 1; ret")
	// The second gives the return address of its call.
	FUNCTION(before_calls, "mov x0, x30; ret")
	FUNCTION(tricky_calls, "str x30, [sp, -16]!; bl before_calls; ldr x30, [sp], 16; ret"));
// clang-format on

long keeps_all(long flags)
{
	return keeps_registers(flags, (long)(getauxval(AT_HWCAP) & HWCAP_SVE));
}

static void make_it_return_nine(char *code)
{
	*(uint32_t *)code = 0x52800000 | 9 << 5; // mov w0, 9
	__builtin___clear_cache(code, code + sizeof(uint32_t));
}

static void obey_on_this_processor(const char *order)
{
	(void)order;
}
