// The arguments of a program's markers, which its notes give as operands in assembly.
#pragma once

#include <gelf.h>

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

// "-4@%edi", "8@-16(%rbp,%rax,8)", "8@8+total(%rip)" or "4@$5". One that is none of those gets the
// size 0. A variable is looked up in the file, which is loaded with that bias.
Wire__Operand *operand_parse(const char *text, Elf *elf, uint64_t bias);
// An argument for each of a site's operands, and 0 for the rest. Memory is read through the thread.
void operand_values(const Wire__Site *site, const uint64_t registers[ARCH_DWARF_REGISTERS],
		    pid_t tid, int64_t ret[6]);
