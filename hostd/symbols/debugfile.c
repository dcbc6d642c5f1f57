// Finds the separate debug information of a stripped file.
#include "hostd/symbols/debugfile.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/strings.h"
#include "hostd/symbols/image.h"

static bool belongs(Elf *debug, const char *build_id, GElf_Word checksum)
{
	if (build_id) {
		cleanup_free char *its_id = image_build_id(debug);
		return its_id && !strcmp(its_id, build_id);
	}
	size_t size = 0;
	const char *bytes = elf_rawfile(debug, &size);
	return crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

Elf *debugfile_find(Elf *elf, const char *root, const char *path)
{
	cleanup_strings struct strings places = { 0 };
	cleanup_free char *id = image_build_id(elf);
	if (id) {
		strings_addf(&places, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
		strings_addf(&places, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	}
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
	int folder = (int)(path_base(path) - path);
	if (link) {
		strings_addf(&places, "%s%.*s.debug/%s", root, folder, path, link);
		strings_addf(&places, "%s/usr/lib/debug%.*s%s", root, folder, path, link);
		strings_addf(&places, "%s%.*s%s", root, folder, path, link);
	}
	array_each(place, places.items, places.count) {
		cleanup_close int fd = open(*place, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		Elf *debug = fd < 0 ? NULL : image_open(fd);
		if (debug && belongs(debug, id, checksum))
			return debug;
		elf_end(debug);
	}
	return NULL;
}
