// arm64: the machine and the relocations of ELF files.
#include <elf.h>

#include "hostd/arch/arch.h"

enum {
	CONTROL_BLOCK_BYTES = 16
};

bool arch_binds_symbol(uint32_t relocation)
{
	return relocation == R_AARCH64_JUMP_SLOT || relocation == R_AARCH64_GLOB_DAT;
}

bool arch_binds_resolver(uint32_t relocation)
{
	return relocation == R_AARCH64_IRELATIVE;
}

const char *arch_foreign_name(unsigned elf_class, unsigned elf_machine)
{
	if (elf_machine == EM_AARCH64)
		return elf_class == ELFCLASS64 ? NULL : "arm64 with 32-bit pointers";
	return elf_machine == EM_ARM ? "32-bit Arm" : "another architecture";
}

bool arch_binds_tls_module(uint32_t relocation)
{
	return relocation == R_AARCH64_TLS_DTPMOD;
}

bool arch_binds_tls_distance(uint32_t relocation)
{
	return relocation == R_AARCH64_TLS_TPREL;
}

bool arch_binds_tls_descriptor(uint32_t relocation)
{
	return relocation == R_AARCH64_TLSDESC;
}

// The block follows the control block at the thread pointer, as closely as its alignment allows.
int64_t arch_program_tls_distance(uint64_t address, uint64_t size, uint64_t alignment)
{
	(void)size;
	uint64_t padding = (address - CONTROL_BLOCK_BYTES) % alignment;
	return (int64_t)(CONTROL_BLOCK_BYTES + padding);
}
