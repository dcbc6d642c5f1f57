// One ELF file, mapped for reading.
#include "hostd/symbols/image.h"

#include <elfutils/libdwelf.h>
#include <sys/auxv.h>

#include "base/buffer.h"

Elf *image_open(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF && !elf_cntl(elf, ELF_C_FDREAD))
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *image_of_vdso(void)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return NULL;
	elf_version(EV_CURRENT);
	// The section headers come last.
	return elf_memory((char *)header,
			  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

// Only segments with the flag count, because segments of different kinds share pages of the file.
static bool find_offset(Elf *elf, uint32_t flag, uint64_t address, uint64_t *ret)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t within = address - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && segment.p_flags & flag &&
		    within < segment.p_filesz) {
			*ret = segment.p_offset + within;
			return true;
		}
	}
	return false;
}

bool image_offset_of(Elf *elf, uint64_t address, uint64_t *ret)
{
	return find_offset(elf, PF_X, address, ret);
}

bool image_data_offset_of(Elf *elf, uint64_t address, uint64_t *ret)
{
	return find_offset(elf, PF_W, address, ret);
}

char *image_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	if (size <= 1)
		return NULL;
	struct buffer text = { 0 };
	for (ssize_t i = 0; i < size; i++)
		buffer_printf(&text, "%02x", ((const uint8_t *)bytes)[i]);
	return buffer_take(&text);
}

Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

bool image_has_interpreter(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return false;
}

bool image_has_dwarf(Elf *elf)
{
	GElf_Shdr header;
	return image_section(elf, ".debug_info", &header) ||
	       image_section(elf, ".zdebug_info", &header);
}

bool image_has_symtab(Elf *elf)
{
	return image_section(elf, ".symtab", &(GElf_Shdr){ 0 });
}

const char *image_section_at(Elf *elf, uint64_t address)
{
	size_t names;
	GElf_Shdr header;
	if (elf_getshdrstrndx(elf, &names))
		return "";
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    address - header.sh_addr < header.sh_size)
			return elf_strptr(elf, names, header.sh_name) ?: "";
	return "";
}

uint64_t image_variable(Elf *elf, const char *name)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *symbols = image_section(elf, ".symtab", &header);
	if (!symbols)
		symbols = image_section(elf, ".dynsym", &header);
	Elf_Data *data = elf_getdata(symbols, NULL);
	uint64_t address = 0;
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF ||
		    strcmp(elf_strptr(elf, header.sh_link, entry.st_name) ?: "", name) != 0)
			continue;
		if (address)
			return 0;
		address = entry.st_value;
	}
	return address;
}
