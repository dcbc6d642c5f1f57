// The arguments of a program's markers, which its notes give as operands in assembly.
#pragma once

#include <gelf.h>

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

// Parses SIZE@OPERAND, such as "-4@%edi" on x86-64. The size is in bytes, and negative for a signed
// value. An operand that is not understood gets the size 0. A variable is looked up in `elf`, which
// is loaded with that bias.
Wire__Operand *operand_parse(const char *text, Elf *elf, uint64_t bias);
// Gives the value of each of a site's operands, and 0 for the remaining arguments. Memory is read
// through the thread.
void operand_values(const Wire__Site *site, const uint64_t registers[ARCH_DWARF_REGISTERS],
		    pid_t tid, int64_t ret[ARCH_ARGUMENTS]);
