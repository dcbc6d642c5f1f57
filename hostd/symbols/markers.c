// A file's statically defined markers.
#include "hostd/symbols/markers.h"

#include <string.h>

#include "base/alloc.h"

enum {
	NOTE_TYPE = 3
};

// A note begins with these. The provider, the name and the arguments follow, each with a NUL.
struct note_addresses {
	uint64_t marker;
	uint64_t base; // of the section .stapsdt.base, when the file was linked
	uint64_t semaphore;
};

// `base` is the header of .stapsdt.base, or NULL. A prelinker may have moved that section, and the
// markers with it.
static bool parse_note(const char *body, size_t size, const GElf_Shdr *base, struct marker *ret)
{
	struct note_addresses addresses;
	const char *end = body + size;
	if (size <= sizeof(addresses) || end[-1])
		return false;
	memcpy(&addresses, body, sizeof(addresses));
	uint64_t moved = base ? base->sh_addr - addresses.base : 0;
	ret->address = addresses.marker + moved;
	ret->semaphore = addresses.semaphore ? addresses.semaphore + moved : 0;
	ret->provider = body + sizeof(addresses);
	ret->name = strchr(ret->provider, '\0') + 1;
	if (ret->name >= end)
		return false;
	ret->arguments = strchr(ret->name, '\0') + 1;
	return ret->arguments < end;
}

size_t markers_read(Elf *elf, struct marker **ret)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(elf, ".note.stapsdt", &header), NULL);
	if (!data)
		return 0;
	const GElf_Shdr *base = image_section(elf, ".stapsdt.base", &header) ? &header : NULL;
	size_t count = 0;
	size_t next = 0;
	for (;;) {
		GElf_Nhdr note;
		size_t name_offset, body_offset;
		next = gelf_getnote(data, next, &note, &name_offset, &body_offset);
		if (!next)
			return count;
		const char *body = (const char *)data->d_buf + body_offset;
		struct marker marker;
		if (note.n_type == NOTE_TYPE && parse_note(body, note.n_descsz, base, &marker))
			array_push(*ret, count, marker);
	}
}
