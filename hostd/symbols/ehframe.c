// A file's unwind entries.
#include "hostd/symbols/ehframe.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "hostd/arch/arch.h"
#include "hostd/symbols/image.h"

// .eh_frame_hdr as every linker writes it: four encodings, a pointer, a count, and the table. An
// entry has its length, a pointer to its CIE, and then the function's start and size.
enum {
	COUNT_AT = 8,
	TABLE_AT = 12,
	START_IN_ENTRY = 8,
	SIZE_IN_ENTRY = 12,
	PAIR = 8
};

static bool copy_from(const void *source, uint64_t available, uint64_t offset, void *bytes,
		      size_t size)
{
	if (offset >= available)
		return false;
	memset(bytes, 0, size);
	memcpy(bytes, (const char *)source + offset, MIN(size, available - offset));
	return true;
}

bool ehframe_read(const struct ehframe *frames, uint64_t address, void *bytes, size_t size)
{
	array_each(segment, frames->segments, frames->segment_count)
		if (copy_from(frames->file + segment->p_offset, segment->p_filesz,
			      address - segment->p_vaddr, bytes, size))
			return true;
	return frames->made &&
	       copy_from(frames->made, frames->count * PAIR, address - frames->table, bytes, size);
}

const uint8_t *ehframe_bytes(const struct ehframe *frames, uint64_t address, size_t *size)
{
	array_each(segment, frames->segments, frames->segment_count) {
		uint64_t within = address - segment->p_vaddr;
		if (within < segment->p_filesz) {
			*size = segment->p_filesz - within;
			return (const uint8_t *)frames->file + segment->p_offset + within;
		}
	}
	return NULL;
}

const char *ehframe_text(const struct ehframe *frames, uint64_t address)
{
	size_t size;
	const uint8_t *bytes = ehframe_bytes(frames, address, &size);
	return bytes && memchr(bytes, '\0', size) ? (const char *)bytes : "";
}

bool ehframe_decode(const struct ehframe *frames, uint64_t address, struct instruction *ret)
{
	uint8_t bytes[ARCH_LONGEST_INSTRUCTION];
	return ehframe_read(frames, address, bytes, sizeof(bytes)) &&
	       arch_decode(bytes, sizeof(bytes), address, ret);
}

// Segments of different kinds share pages of the file.
bool ehframe_address_of(const struct ehframe *frames, uint64_t offset, uint64_t *ret)
{
	array_each(segment, frames->segments, frames->segment_count) {
		if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz) {
			*ret = segment->p_vaddr + (offset - segment->p_offset);
			return true;
		}
	}
	return false;
}

static int32_t word_at(const struct ehframe *frames, uint64_t address)
{
	int32_t word = 0;
	ehframe_read(frames, address, &word, sizeof(word));
	return word;
}

static int compare_pairs(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

// Makes the table that .eh_frame_hdr would hold. Static programs have none.
static void make_table(struct ehframe *frames, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(image_section(elf, ".eh_frame", &header), NULL);
	if (!data || !data->d_buf || !frames->segment_count)
		return;
	const GElf_Phdr *last = &frames->segments[frames->segment_count - 1];
	frames->base = header.sh_addr;
	frames->table = (last->p_vaddr + last->p_memsz + PAIR) / PAIR * PAIR;
	Dwarf_CFI_Entry entry;
	const unsigned char *identity = (const unsigned char *)frames->file; // e_ident
	Dwarf_Off next;
	for (Dwarf_Off offset = 0; !dwarf_next_cfi(identity, data, true, offset, &next, &entry);
	     offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		frames->made = array_make_room(frames->made, frames->count, PAIR);
		// The function's start is relative to the field that holds it.
		uint64_t field = offset + START_IN_ENTRY;
		frames->made[frames->count][0] =
			(int32_t)(field + word_at(frames, frames->base + field));
		frames->made[frames->count][1] = (int32_t)offset;
		frames->count++;
	}
	array_sort(frames->made, frames->count, PAIR, compare_pairs);
}

void ehframe_load(struct ehframe *frames, Elf *elf)
{
	frames->file = elf_rawfile(elf, &frames->file_size);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_offset <= frames->file_size) {
			segment.p_filesz =
				MIN(segment.p_filesz, frames->file_size - segment.p_offset);
			array_push(frames->segments, frames->segment_count, segment);
		}
		if (segment.p_type == PT_GNU_EH_FRAME)
			frames->base = segment.p_vaddr;
	}
	uint32_t table_encoding = (uint32_t)word_at(frames, frames->base) >> 24;
	if (!frames->base || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
		make_table(frames, elf);
		return;
	}
	frames->table = frames->base + TABLE_AT;
	frames->count = (uint32_t)word_at(frames, frames->base + COUNT_AT);
}

void ehframe_clear(struct ehframe *frames)
{
	free(frames->segments);
	free(frames->made);
}

bool ehframe_function_start(const struct ehframe *frames, uint64_t address, uint64_t *ret)
{
	uint64_t end;
	return ehframe_function_range(frames, address, ret, &end);
}

bool ehframe_function_range(const struct ehframe *frames, uint64_t address, uint64_t *start,
			    uint64_t *end)
{
	size_t low = 0, high = frames->count;
	int64_t wanted = (int64_t)(address - frames->base);
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (word_at(frames, frames->table + middle * PAIR) <= wanted)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	uint64_t pair = frames->table + (low - 1) * PAIR;
	int32_t first = word_at(frames, pair);
	int32_t entry = word_at(frames, pair + sizeof(first));
	int32_t size = word_at(frames, frames->base + entry + SIZE_IN_ENTRY);
	if ((uint64_t)wanted - first >= (uint64_t)MAX(size, 0))
		return false;
	*start = frames->base + first;
	*end = *start + size;
	return true;
}
