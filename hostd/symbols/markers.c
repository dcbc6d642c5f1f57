// A file's statically defined markers.
#include "hostd/symbols/markers.h"

#include <string.h>

#include "base/alloc.h"

enum {
	NOTE_TYPE = 3
};

size_t markers_read(Elf *elf, struct marker **ret)
{
	GElf_Shdr header, base;
	Elf_Data *data = elf_getdata(image_section(elf, ".note.stapsdt", &header), NULL);
	bool has_base = image_section(elf, ".stapsdt.base", &base);
	GElf_Nhdr note;
	size_t count = 0, name, body;
	for (size_t next = 0; data && (next = gelf_getnote(data, next, &note, &name, &body));) {
		uint64_t words[3]; // its address, that of the base when it was linked, and its
				   // semaphore's
		const char *text = (const char *)data->d_buf + body, *end = text + note.n_descsz;
		if (note.n_type != NOTE_TYPE || note.n_descsz <= sizeof(words) || end[-1])
			continue;
		memcpy(words, text, sizeof(words));
		uint64_t moved = has_base ? base.sh_addr - words[1] : 0;
		struct marker marker = { words[0] + moved, words[2] ? words[2] + moved : 0,
					 text + sizeof(words), NULL, NULL };
		marker.name = strchr(marker.provider, '\0') + 1;
		marker.arguments = marker.name < end ? strchr(marker.name, '\0') + 1 : end;
		if (marker.arguments < end)
			array_push(*ret, count, marker);
	}
	return count;
}
