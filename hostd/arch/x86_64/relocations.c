// x86-64: the machine and the relocations of ELF files.
#include "hostd/arch/arch.h"

#include <elf.h>

bool arch_binds_symbol(uint32_t relocation)
{
	return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT;
}

bool arch_binds_resolver(uint32_t relocation)
{
	return relocation == R_X86_64_IRELATIVE;
}

const char *arch_foreign_name(unsigned elf_class, unsigned elf_machine)
{
	if (elf_machine == EM_X86_64)
		return elf_class == ELFCLASS64 ? NULL : "x32, with 32-bit pointers";
	return elf_machine == EM_386 ? "32-bit x86" : "another architecture";
}

bool arch_binds_tls_module(uint32_t relocation)
{
	return relocation == R_X86_64_DTPMOD64;
}

bool arch_binds_tls_distance(uint32_t relocation)
{
	return relocation == R_X86_64_TPOFF64;
}

bool arch_binds_tls_descriptor(uint32_t relocation)
{
	return relocation == R_X86_64_TLSDESC;
}

// The block ends at the thread pointer, or as near below it as its alignment allows.
int64_t arch_program_tls_distance(uint64_t address, uint64_t size, uint64_t alignment)
{
	uint64_t padding = (0 - address - size) % alignment;
	return -(int64_t)(size + padding);
}
