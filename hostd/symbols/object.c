// Programs and libraries as processes have them mapped.
#include "hostd/symbols/object.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "hostd/proc/task.h"
#include "hostd/symbols/debugfile.h"
#include "hostd/symbols/image.h"

#define DELETED " (deleted)"

static bool is_mapped_file(int fd, const struct stat *status, const struct mapping *mapping)
{
	// An overlay can show another inode than the one that is mapped.
	struct statfs system;
	return S_ISREG(status->st_mode) &&
	       (status->st_ino == mapping->inode ||
		(!ends_with(mapping->path, DELETED) && !fstatfs(fd, &system) &&
		 system.f_type == OVERLAYFS_SUPER_MAGIC));
}

// The very file that is mapped, though its path may by now lead to another.
static int open_mapped(pid_t tid, const struct mapping *mapping, struct stat *status)
{
	cleanup_strings struct strings paths = { 0 };
	strings_addf(&paths, "/proc/%d/root%s", tid, mapping->path);
	strings_add(&paths, mapping->path);
	strings_addf(&paths, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->begin,
		     mapping->end);
	if (ends_with(mapping->path, DELETED))
		strings_addf(&paths, "/proc/%d/exe", tid);
	array_each(path, paths.items, paths.count) {
		// Opening a device can have effects.
		if (stat(*path, status) || !S_ISREG(status->st_mode))
			continue;
		cleanup_close int fd = open(*path, O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && !fstat(fd, status) && is_mapped_file(fd, status, mapping))
			return take_fd(&fd);
	}
	*status = (struct stat){ 0 };
	return -1;
}

struct object *objects_get(struct objects *objects, pid_t pid, const struct mapping *mapping)
{
	pid_t tid = task_find_alive(pid);
	struct stat status = { 0 };
	cleanup_close int fd = mapping->inode ? open_mapped(tid, mapping, &status) : -1;
	cleanup_free char *path =
		xstrdup(mapping->inode || mapping->path[0] == '[' ? mapping->path : "[anonymous]");
	if (ends_with(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	cleanup_free char *key =
		xasprintf("%ju %ju %jd.%ld %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
			  (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
	struct object *object;
	HASH_FIND_STR(objects->table, key, object);
	if (object)
		return object;

	object = NEW(struct object, .key = take_ptr(key), .path = take_ptr(path),
		     .lock = PTHREAD_MUTEX_INITIALIZER);
	HASH_ADD_STR(objects->table, key, object);
	if (!strcmp(object->path, "[vdso]"))
		object->elf = image_of_vdso();
	if (fd >= 0 && (object->elf = image_open(fd))) {
		cleanup_free char *root = xasprintf("/proc/%d/root", tid);
		object->debug = debugfile_find(object->elf, root, object->path);
	}
	return object;
}

static void object_free(struct object *object)
{
	lines_clear(&object->lines);
	free(object->symtab.items);
	elf_end(object->elf);
	elf_end(object->debug);
	free(object->key);
	free(object->path);
	free(object);
}

void objects_clear(struct objects *objects)
{
	hash_free(objects->table, object_free);
}

const struct symtab *object_symtab(struct object *object)
{
	if (!object->has_symtab)
		symtab_load(&object->symtab, object->elf, object->debug);
	object->has_symtab = true;
	return &object->symtab;
}

const struct lines *object_lines(struct object *object)
{
	if (!object->has_lines)
		lines_load(&object->lines, object->elf, object->debug);
	object->has_lines = true;
	return &object->lines;
}

static void describe_address(struct object *object, uint64_t address, struct place *ret)
{
	lines_at(object_lines(object), address, &ret->file, &ret->line, &ret->is_boundary);
	const struct symbol *symbol = symtab_at(object_symtab(object), object->elf, address);
	uint64_t start = address;
	if (symbol) {
		ret->function = symbol_display_name(symbol, true);
		ret->is_boundary |= symbol->address == address;
	} else if (starts_with(image_section_at(object->elf, address), ".plt")) {
		ret->function = xstrdup("[plt]");
	} else {
		ret->is_boundary |=
			image_function_start(object->elf, address, &start) && start == address;
		ret->function = xasprintf("%s+0x%" PRIx64, path_base(object->path), start);
	}
}

void object_describe(struct object *object, uint64_t offset, struct place *ret)
{
	*ret = (struct place){ 0 };
	uint64_t address;
	pthread_mutex_lock(&object->lock);
	if (image_address_of(object->elf, offset, &address))
		describe_address(object, address, ret);
	else
		ret->function = xasprintf("%s+0x%" PRIx64, path_base(object->path), offset);
	pthread_mutex_unlock(&object->lock);
}

void place_clear(struct place *place)
{
	free(place->function);
	free(place->file);
}
