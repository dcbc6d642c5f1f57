// Debug sections that are compressed with zstd.
#include "hostd/symbols/zstd_sections.h"

#include <zstd.h>

#define LARGEST_SECTION (UINT64_C(4) << 30)

enum {
	COMPRESSED_WITH_ZSTD = 2,	     // ELFCOMPRESS_ZSTD, which glibc has from 2.37 on
	BEST_RATIO = ZSTD_BLOCKSIZE_MAX / 4, // a block takes at least four bytes
};

static struct error *unpack(Elf_Scn *section, const GElf_Chdr *packing,
			    struct unpacked_sections *ret)
{
	if (packing->ch_size > LARGEST_SECTION)
		return error_new("a compressed section is over the limit of 4 GiB");
	Elf_Data *data = elf_getdata(section, NULL);
	if (packing->ch_size / BEST_RATIO > data->d_size)
		return error_new("a compressed section is damaged: it is too short for its size");
	cleanup_free void *plain = xcalloc(packing->ch_size + 1, 1);
	size_t size = ZSTD_decompress(plain, packing->ch_size,
				      (const char *)data->d_buf + sizeof(*packing),
				      data->d_size - sizeof(*packing));
	if (ZSTD_isError(size))
		return error_new("a compressed section is damaged: %s", ZSTD_getErrorName(size));

	GElf_Shdr header;
	gelf_getshdr(section, &header);
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	data->d_buf = plain;
	data->d_size = size;
	data->d_type = ELF_T_BYTE;
	array_push(ret->items, ret->count, take_ptr(plain));
	return NULL;
}

struct error *zstd_sections_unpack(Elf *elf, struct unpacked_sections *ret)
{
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Chdr packing;
		if (!gelf_getchdr(section, &packing) || packing.ch_type == ELFCOMPRESS_ZLIB)
			continue;
		if (packing.ch_type != COMPRESSED_WITH_ZSTD)
			return error_new("a section is compressed by the unknown method %u",
					 packing.ch_type);
		TRY(unpack(section, &packing, ret));
	}
	return NULL;
}

void unpacked_sections_clear(struct unpacked_sections *sections)
{
	array_each(bytes, sections->items, sections->count)
		free(*bytes);
	free(sections->items);
}
