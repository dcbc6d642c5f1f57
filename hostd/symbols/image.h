// One ELF file, mapped for reading: its segments, sections and build id.
#pragma once

#include <gelf.h>

#include "base/alloc.h"

// Takes no ownership of the descriptor. Returns NULL if the file is no ELF file.
Elf *image_open(int fd);
// The kernel's vdso, which is the same in every process.
Elf *image_of_vdso(void);
// The file offset of an address that the file's symbols use, within executable segments.
bool image_offset_of(Elf *elf, uint64_t address, uint64_t *ret);
// The file offset of an address in a writable segment.
bool image_data_offset_of(Elf *elf, uint64_t address, uint64_t *ret);
// Returns the build id in hexadecimal, or NULL.
char *image_build_id(Elf *elf);
Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header);
bool image_has_dwarf(Elf *elf);
// Whether it is a program that needs a dynamic loader.
bool image_has_interpreter(Elf *elf);
bool image_has_symtab(Elf *elf);
// Returns the name of the executable section that holds an address, or "".
const char *image_section_at(Elf *elf, uint64_t address);
// Returns the address of a variable, or 0 unless exactly one has that name.
uint64_t image_variable(Elf *elf, const char *name);
