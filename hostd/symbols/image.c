// One ELF file, mapped for reading.
#include "hostd/symbols/image.h"

#include <dwarf.h>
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
	elf_version(EV_CURRENT);
	return header ? elf_memory((char *)header,
				   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize)
		      : NULL;
}

// Segments share pages, so only an executable one can vouch for an offset of code.
static bool translate(Elf *elf, uint64_t value, bool to_address, uint64_t *ret)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t within = value - (to_address ? segment.p_offset : segment.p_vaddr);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    within < segment.p_filesz) {
			*ret = (to_address ? segment.p_vaddr : segment.p_offset) + within;
			return true;
		}
	}
	return false;
}

bool image_address_of(Elf *elf, uint64_t offset, uint64_t *ret)
{
	return translate(elf, offset, true, ret);
}

bool image_offset_of(Elf *elf, uint64_t address, uint64_t *ret)
{
	return translate(elf, address, false, ret);
}

char *image_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	struct buffer text = { 0 };
	for (ssize_t i = 0; i < size; i++)
		buffer_printf(&text, "%02x", ((const uint8_t *)bytes)[i]);
	return size > 1 ? buffer_take(&text) : (buffer_clear(&text), NULL);
}

static bool read_word(Elf *elf, uint64_t offset, int32_t *ret)
{
	size_t size;
	const char *file = elf_rawfile(elf, &size);
	if (!file || offset > size || size - offset < sizeof(*ret))
		return false;
	memcpy(ret, file + offset, sizeof(*ret));
	return true;
}

// .eh_frame_hdr as every linker writes it: four encodings, a pointer, a count, and then sorted
// pairs of a function's start and its entry, both relative to the header.
static bool search_unwind_table(Elf *elf, const GElf_Phdr *header, uint64_t address, uint64_t *ret)
{
	enum {
		COUNT = 8,
		TABLE = 12,
		PAIR = 8,
		LENGTH_IN_ENTRY = 12
	};
	int32_t encodings, count, start = 0, entry, length;
	if (!read_word(elf, header->p_offset, &encodings) ||
	    (uint32_t)encodings >> 24 != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    !read_word(elf, header->p_offset + COUNT, &count))
		return false;
	uint64_t table = header->p_offset + TABLE;
	int64_t low = 0, high = count, wanted = (int64_t)(address - header->p_vaddr);
	while (low < high) {
		int64_t middle = (low + high) / 2;
		if (!read_word(elf, table + middle * PAIR, &start))
			return false;
		if (start <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !read_word(elf, table + (low - 1) * PAIR, &start) ||
	    !read_word(elf, table + (low - 1) * PAIR + sizeof(start), &entry) ||
	    !read_word(elf, header->p_offset + entry + LENGTH_IN_ENTRY, &length) ||
	    wanted - start >= length)
		return false;
	*ret = header->p_vaddr + start;
	return true;
}

bool image_function_start(Elf *elf, uint64_t address, uint64_t *ret)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return search_unwind_table(elf, &segment, address, ret);
	return false;
}

const char *image_section_at(Elf *elf, uint64_t address)
{
	size_t names;
	GElf_Shdr header;
	if (elf_getshdrstrndx(elf, &names))
		return "";
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    address - header.sh_addr < header.sh_size)
			return elf_strptr(elf, names, header.sh_name) ?: "";
	return "";
}
