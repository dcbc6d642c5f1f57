// Finds the separate debug information of a stripped file.
#include "hostd/symbols/debugfile.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/debugplaces.h"
#include "base/file.h"
#include "hostd/symbols/image.h"

enum {
	LARGEST_MINI = 256 << 20
};

// Whether the debug file is of the same build: by the build id, or else by the debuglink's
// checksum, or else by the address and size of the code.
static bool belongs(Elf *debug, Elf *elf)
{
	cleanup_free char *id = image_build_id(elf);
	cleanup_free char *its_id = image_build_id(debug);
	if (id)
		return its_id && !strcmp(its_id, id);
	GElf_Word checksum;
	size_t size = 0;
	const char *bytes = elf_rawfile(debug, &size);
	if (dwelf_elf_gnu_debuglink(elf, &checksum))
		return crc32_z(0, (const Bytef *)bytes, size) == checksum;
	GElf_Shdr ours, theirs;
	return image_section(elf, ".text", &ours) && image_section(debug, ".text", &theirs) &&
	       ours.sh_addr == theirs.sh_addr && ours.sh_size == theirs.sh_size;
}

static Elf *try_file(Elf *elf, const char *path, struct strings *stale)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *debug = fd < 0 ? NULL : image_open(fd);
	bool adds = image_has_dwarf(debug) || (image_has_symtab(debug) && !image_has_symtab(elf));
	if (adds && belongs(debug, elf))
		return debug;
	if (adds && stale)
		strings_add(stale, path);
	elf_end(debug);
	return NULL;
}

// Lists the paths at which debug information is kept by convention, in the order to try them.
static void list_places(Elf *elf, const struct debug_search *search, struct strings *ret)
{
	const char *root = search->root;
	const char *path = search->path;
	int folder = (int)(path_base(path) - path) - 1;
	cleanup_strings struct strings folders = { 0 };
	array_each(more, search->more->items, search->more->count)
		strings_add(&folders, *more);
	strings_addf(&folders, "%s%.*s", root, folder, path);
	strings_addf(&folders, "%s%.*s/.debug", root, folder, path);
	strings_addf(&folders, "%s/usr/lib/debug%.*s", root, folder, path);
	strings_addf(&folders, "%s/usr/lib/debug", root);
	strings_add(&folders, "/usr/lib/debug");
	array_push(folders.items, folders.count, file_expand_home("~/.cache/debuginfod_client"));

	cleanup_free char *id = image_build_id(elf);
	const char *link = dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 });
	array_each(each, folders.items, folders.count)
		debugplaces_list(*each, path, id ?: "", link ?: "", ret);
}

Elf *debugfile_find(Elf *elf, const struct debug_search *search)
{
	array_each(file, search->more->items, search->more->count) {
		// The user's files are tried for every object, so only one with its name can be
		// stale.
		bool has_its_name = starts_with(path_base(*file), path_base(search->path));
		Elf *debug = try_file(elf, *file, has_its_name ? search->stale : NULL);
		if (debug)
			return debug;
	}
	cleanup_strings struct strings places = { 0 };
	list_places(elf, search, &places);
	array_each(place, places.items, places.count) {
		Elf *debug = try_file(elf, *place, search->stale);
		if (debug)
			return debug;
	}
	return NULL;
}

Elf *debugfile_unpack_mini(Elf *elf, void **memory)
{
	Elf_Data *data = elf_rawdata(image_section(elf, ".gnu_debugdata", &(GElf_Shdr){ 0 }), NULL);
	if (!data || !data->d_buf)
		return NULL;
	lzma_ret result = LZMA_BUF_ERROR; // which means that the room was too small
	size_t size = 0;
	for (size_t room = 1 << 20; result == LZMA_BUF_ERROR && room <= LARGEST_MINI; room *= 4) {
		*memory = xrealloc(*memory, room);
		size = 0;
		result = lzma_stream_buffer_decode(&(uint64_t){ LARGEST_MINI }, 0, NULL,
						   data->d_buf, &(size_t){ 0 }, data->d_size,
						   *memory, &size, room);
	}
	return result == LZMA_OK ? elf_memory(*memory, size) : NULL;
}
