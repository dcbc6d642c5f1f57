// A .dwp file. Section 7.3.5 of DWARF 5 describes its index.
#include "hostd/symbols/package.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "hostd/symbols/image.h"

enum {
	SECTION_KINDS = 9,
	MOST_COLUMNS = 16
};

// By the number that an index has for them, in its versions 2 and 5.
static const char *const gnu_sections[SECTION_KINDS] = {
	[1] = ".debug_info.dwo", [3] = ".debug_abbrev.dwo",	 [4] = ".debug_line.dwo",
	[5] = ".debug_loc.dwo",	 [6] = ".debug_str_offsets.dwo",
};
static const char *const standard_sections[SECTION_KINDS] = {
	[1] = ".debug_info.dwo",     [3] = ".debug_abbrev.dwo",	     [4] = ".debug_line.dwo",
	[5] = ".debug_loclists.dwo", [6] = ".debug_str_offsets.dwo", [8] = ".debug_rnglists.dwo",
};

struct index_header {
	uint32_t version, columns, units, slots;
};

struct package {
	Elf *file;
	int copy; // a file in memory
	struct index_header header;
	const char *ids, *rows;		     // a table of 8 bytes, and one of 4, for each slot
	const char *kinds, *offsets, *sizes; // 4 bytes for each column; the last two for each row
};

static uint32_t number_at(const char *table, size_t index)
{
	uint32_t number;
	memcpy(&number, table + index * sizeof(number), sizeof(number));
	return number;
}

static bool read_index(struct package *package, const Elf_Data *index)
{
	struct index_header *header = &package->header;
	if (!index || !index->d_buf || index->d_size < sizeof(*header))
		return false;
	memcpy(header, index->d_buf, sizeof(*header));
	uint64_t slots = header->slots;
	uint64_t row = (uint64_t)header->columns * sizeof(uint32_t);
	uint64_t size = sizeof(*header) + slots * (sizeof(uint64_t) + sizeof(uint32_t)) + row +
			2 * row * header->units;
	if (header->columns > MOST_COLUMNS || size > index->d_size)
		return false;
	package->ids = (const char *)index->d_buf + sizeof(*header);
	package->rows = package->ids + slots * sizeof(uint64_t);
	package->kinds = package->rows + slots * sizeof(uint32_t);
	package->offsets = package->kinds + row;
	package->sizes = package->offsets + row * header->units;
	return header->version == 2 || header->version == 5;
}

static bool write_header(const struct package *package, Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Ehdr file_header;
	gelf_getehdr(package->file, &file_header);
	off_t at = (off_t)(file_header.e_shoff + elf_ndxscn(section) * sizeof(*header));
	return pwrite(package->copy, header, sizeof(*header), at) == sizeof(*header);
}

// With an index, libdw would not take the copy for a .dwo file.
static void hide_section(const struct package *package, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(package->file, name, &header);
	if (section)
		write_header(package, section, &(GElf_Shdr){ .sh_type = SHT_NULL });
}

struct error *package_open(Elf *file, struct package **ret)
{
	struct package package = { .file = file };
	GElf_Shdr header;
	if (image_section(file, ".debug_info.dwo", &header) && header.sh_flags & SHF_COMPRESSED)
		return error_new("its sections are compressed");
	Elf_Scn *index = image_section(file, ".debug_cu_index", &header);
	if (!read_index(&package, elf_rawdata(index, NULL)))
		return error_new("its index is damaged, or of an unknown version");

	cleanup_close int copy = memfd_create("package", MFD_CLOEXEC);
	size_t size;
	const char *bytes = elf_rawfile(file, &size);
	TRY(file_write_all(copy, bytes, size));
	package.copy = take_fd(&copy);
	hide_section(&package, ".debug_cu_index");
	hide_section(&package, ".debug_tu_index");
	*ret = xmemdup(&package, sizeof(package));
	return NULL;
}

// Returns the unit's row, counted from 1; or 0.
static uint32_t find_row(const struct package *package, uint64_t id)
{
	uint64_t mask = package->header.slots - 1;
	uint64_t step = (id >> 32 & mask) | 1;
	for (uint64_t tries = 0; tries < package->header.slots; tries++) {
		size_t slot = (id + tries * step) & mask;
		uint32_t row = number_at(package->rows, slot);
		if (!row || !memcmp(package->ids + slot * sizeof(id), &id, sizeof(id)))
			return row <= package->header.units ? row : 0;
	}
	return 0;
}

static void select_row(const struct package *package, uint32_t row)
{
	const char *const *names = package->header.version == 2 ? gnu_sections : standard_sections;
	for (size_t column = 0; column < package->header.columns; column++) {
		uint32_t kind = number_at(package->kinds, column);
		GElf_Shdr header;
		Elf_Scn *section = kind < SECTION_KINDS && names[kind]
					   ? image_section(package->file, names[kind], &header)
					   : NULL;
		if (!section)
			continue;
		size_t cell = (size_t)(row - 1) * package->header.columns + column;
		header.sh_offset += number_at(package->offsets, cell);
		header.sh_size = number_at(package->sizes, cell);
		write_header(package, section, &header);
	}
}

void package_link(struct package *package, Dwarf_Die *skeleton)
{
	uint64_t id = 0;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	uint32_t row = find_row(package, id);
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
					 ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	Elf_Data *texts = elf_getdata(image_section(elf, ".debug_str", &(GElf_Shdr){ 0 }), NULL);
	size_t name_at = texts ? (uintptr_t)name - (uintptr_t)texts->d_buf : 0;
	if (!row || !texts || name_at >= texts->d_size)
		return;
	select_row(package, row);

	// While libdw looks for the unit, its table of strings has the copy's path for that name.
	cleanup_free char *path = xasprintf("/proc/self/fd/%d", package->copy);
	cleanup_free char *stand_in = xcalloc(texts->d_size + strlen(path) + 1, 1);
	memcpy(stand_in + name_at, path, strlen(path) + 1);
	void *own = texts->d_buf;
	texts->d_buf = stand_in;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, &(Dwarf_Die){ 0 }, NULL, NULL, NULL);
	texts->d_buf = own;
}

void package_free(struct package *package)
{
	if (package)
		close(package->copy);
	free(package);
}
