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

static Elf *open_file(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? NULL : image_open(fd);
}

static Elf *try_file(Elf *elf, const char *path, struct strings *stale, char **found)
{
	Elf *debug = open_file(path);
	bool adds = image_has_dwarf(debug) || (image_has_symtab(debug) && !image_has_symtab(elf));
	if (adds && belongs(debug, elf)) {
		*found = xstrdup(path);
		return debug;
	}
	if (adds && stale)
		strings_add(stale, path);
	elf_end(debug);
	return NULL;
}

// Lists the folders in which debug information is kept by convention, in the order to try them.
static struct strings list_folders(const struct debug_search *search)
{
	const char *root = search->root;
	const char *path = search->path;
	int folder = (int)(path_base(path) - path) - 1;
	struct strings folders = { 0 };
	array_each(more, search->more->items, search->more->count)
		strings_add(&folders, *more);
	strings_addf(&folders, "%s%.*s", root, folder, path);
	strings_addf(&folders, "%s%.*s/.debug", root, folder, path);
	strings_addf(&folders, "%s/usr/lib/debug%.*s", root, folder, path);
	strings_addf(&folders, "%s/usr/lib/debug", root);
	strings_add(&folders, "/usr/lib/debug");
	array_push(folders.items, folders.count, file_expand_home("~/.cache/debuginfod_client"));
	return folders;
}

static void list_places(Elf *elf, const struct debug_search *search, struct strings *ret)
{
	cleanup_strings struct strings folders = list_folders(search);

	cleanup_free char *id = image_build_id(elf);
	const char *link = dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 });
	array_each(each, folders.items, folders.count)
		debugplaces_list(*each, search->path, id ?: "", link ?: "", ret);
}

Elf *debugfile_find(Elf *elf, const struct debug_search *search, char **path)
{
	array_each(file, search->more->items, search->more->count) {
		// The user's files are tried for every object, so only one with its name can be
		// stale.
		bool has_its_name = starts_with(path_base(*file), path_base(search->path));
		Elf *debug = try_file(elf, *file, has_its_name ? search->stale : NULL, path);
		if (debug)
			return debug;
	}
	cleanup_strings struct strings places = { 0 };
	list_places(elf, search, &places);
	array_each(place, places.items, places.count) {
		Elf *debug = try_file(elf, *place, search->stale, path);
		if (debug)
			return debug;
	}
	return NULL;
}

// The link has the name and then the build id.
static const char *read_supplement_link(Elf *described, struct buffer *build_id)
{
	Elf_Data *link =
		elf_rawdata(image_section(described, ".gnu_debugaltlink", &(GElf_Shdr){ 0 }), NULL);
	if (!link || !link->d_buf)
		return NULL;
	const char *bytes = link->d_buf;
	size_t length = strnlen(bytes, link->d_size);
	for (size_t i = length + 1; i < link->d_size; i++)
		buffer_printf(build_id, "%02x", (uint8_t)bytes[i]);
	return build_id->size ? bytes : NULL;
}

const char *debugfile_supplement_name(Elf *described)
{
	cleanup_buffer struct buffer build_id = { 0 };
	return read_supplement_link(described, &build_id);
}

Elf *debugfile_find_supplement(Elf *described, const char *path, const struct debug_search *search)
{
	cleanup_buffer struct buffer build_id = { 0 };
	const char *name = read_supplement_link(described, &build_id);
	if (!name)
		return NULL;
	cleanup_strings struct strings places = { 0 };
	cleanup_free char *own =
		path ? xstrdup(path) : xasprintf("%s%s", search->root, search->path);
	if (*name == '/')
		strings_addf(&places, "%s%s", search->root, name);
	else
		strings_addf(&places, "%.*s%s", (int)(path_base(own) - own), own, name);
	cleanup_strings struct strings folders = list_folders(search);
	array_each(folder, folders.items, folders.count) {
		if (strstr(name,
			   "/.dwz/")) // as in a package of debug symbols that was unpacked there
			strings_addf(&places, "%s%s", *folder, strstr(name, "/.dwz/"));
		debugplaces_list(*folder, name, buffer_text(&build_id), "", &places);
	}
	array_each(place, places.items, places.count) {
		Elf *file = open_file(*place);
		cleanup_free char *its_id = file ? image_build_id(file) : NULL;
		if (its_id && !strcmp(its_id, buffer_text(&build_id)))
			return file;
		elf_end(file);
	}
	return NULL;
}

// A package of another build does no harm: it lacks the ids of the skeleton units.
Elf *debugfile_find_package(Elf *described, const struct debug_search *search)
{
	GElf_Shdr header;
	if (!image_section(described, ".debug_addr", &header))
		return NULL;
	cleanup_strings struct strings folders = list_folders(search);
	array_each(folder, folders.items, folders.count) {
		cleanup_free char *path = xasprintf("%s/%s.dwp", *folder, path_base(search->path));
		Elf *file = open_file(ends_with(*folder, strrchr(path, '/')) ? *folder : path);
		if (image_section(file, ".debug_cu_index", &header))
			return file;
		elf_end(file);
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
