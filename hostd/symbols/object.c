// Programs and libraries as processes have them mapped.
#include "hostd/symbols/object.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "hostd/kernel/task.h"
#include "hostd/symbols/debugfile.h"
#include "hostd/symbols/image.h"
#include "hostd/symbols/kallsyms.h"

#define DELETED " (deleted)"

enum {
	MOST_KEPT_NAMES = 200000
};

struct kept_name {
	UT_hash_handle hh;
	char text[];
};

static bool is_mapped_file(int fd, const struct stat *status, const struct mapping *mapping)
{
	// An overlay can show another inode than the one that is mapped.
	struct statfs system;
	return S_ISREG(status->st_mode) &&
	       (status->st_ino == mapping->inode ||
		(!ends_with(mapping->path, DELETED) && !fstatfs(fd, &system) &&
		 system.f_type == OVERLAYFS_SUPER_MAGIC));
}

// Opens the very file that is mapped, though its path may by now lead to another. Returns -1 if it
// cannot.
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

static void note_stale_files(struct objects *objects, const struct debug_search *search)
{
	array_each(path, search->stale->items, search->stale->count) {
		const char *shown = *path;
		if (starts_with(shown, search->root))
			shown += strlen(search->root);
		warnings_add(&objects->warnings, "%s is not used: it is of another build than %s",
			     shown, search->path);
	}
}

// Call when the object has gained debug information.
static void forget_names(struct object *object)
{
	object->has_symtab = false;
	object->has_variables = false;
	object->has_data_in_code = false;
	object->has_lines = false;
	object->has_globals = false;
	lines_clear(&object->lines);
	object->version++;
}

bool object_find_debug(struct objects *objects, struct object *object, pid_t tid)
{
	cleanup_free char *root = xasprintf("/proc/%d/root", tid);
	cleanup_strings struct strings stale = { 0 };
	struct debug_search search = {
		.root = root, .path = object->path, .more = &objects->debug_paths, .stale = &stale
	};
	if (!object->debug && !image_has_dwarf(object->elf)) {
		object->debug = debugfile_find(object->elf, &search, &object->debug_path);
		if (!object->debug) {
			note_stale_files(objects, &search);
			return false;
		}
		forget_names(object);
	}
	Elf *described = object->debug ?: object->elf;
	object->has_debug_frame = image_section(described, ".debug_frame", &(GElf_Shdr){ 0 }) ||
				  image_section(described, ".zdebug_frame", &(GElf_Shdr){ 0 });
	// Others may point into what has been read, and so it is not read again with these files.
	if (!object->has_lines && !object->supplement)
		object->supplement =
			debugfile_find_supplement(described, object->debug_path, &search);
	if (!object->has_lines && !object->package)
		object->package = debugfile_find_package(described, &search);
	return true;
}

static struct object *add_object(struct objects *objects, const char *key, const char *path)
{
	struct object *object =
		NEW(struct object, .key = xstrdup(key), .path = xstrdup(path),
		    .warnings = &objects->warnings, .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP);
	HASH_ADD_STR(objects->table, key, object);
	return object;
}

struct object *objects_arenas(struct objects *objects)
{
	if (objects->arenas)
		return objects->arenas;
	struct object *object = add_object(objects, "[expsh]", "[expsh]");
	object->is_arena = true;
	object->has_symtab = true;
	array_push(object->symtab.items, object->symtab.count,
		   { .size = INT64_MAX, .name = "[expsh's hooks]" });
	objects->arenas = object;
	return object;
}

struct object *objects_kernel(struct objects *objects)
{
	if (!objects->kernel) {
		objects->kernel = add_object(objects, "", "[kernel]");
		objects->kernel->is_kernel = true;
	}
	return objects->kernel;
}

struct object *objects_python(struct objects *objects)
{
	if (!objects->python)
		objects->python = add_object(objects, PYTHON_OBJECT, PYTHON_OBJECT);
	return objects->python;
}

// Reads what must be known of a file without its lock.
static void read_at_once(struct object *object)
{
	ehframe_load(&object->frames, object->elf);
	cpython_find_symbols(object->elf, &object->cpython);
	cleanup_error struct error *err = go_table_load(&object->go, object->elf, &object->frames);
	if (err)
		warnings_add(
			object->warnings,
			"Go's table of functions in %s cannot be read: %s\n  Its stacks follow "
			"frame pointers, and probes do not know Go's conventions.",
			object->path, err->message);
}

struct object *objects_get(struct objects *objects, pid_t pid, const struct mapping *mapping)
{
	pid_t tid = task_find_alive(pid);
	struct stat status = { 0 };
	cleanup_close int fd = mapping->inode ? open_mapped(tid, mapping, &status) : -1;
	bool is_generated = !mapping->inode && !starts_with(mapping->path, "[v");
	cleanup_free char *path = xstrdup(is_generated ? "[anonymous]" : mapping->path);
	if (ends_with(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	cleanup_free char *key =
		xasprintf("%ju %ju %jd.%ld %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
			  (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
	struct object *object;
	HASH_FIND_STR(objects->table, key, object);
	if (object)
		return object;

	object = add_object(objects, key, path);
	if (!strcmp(path, "[vdso]"))
		object->elf = image_of_vdso();
	else if (fd >= 0)
		object->elf = image_open(fd);
	if (object->elf)
		read_at_once(object);
	if (object->elf && fd >= 0)
		object_find_debug(objects, object, tid);
	return object;
}

static void object_free(struct object *object)
{
	globals_clear(&object->globals);
	dwarf_cfi_end(object->call_frames);
	lines_clear(&object->lines);
	free(object->symtab.items);
	free(object->variables.items);
	free(object->data_in_code.items);
	hash_free(object->kept_names, free);
	elf_end(object->elf);
	elf_end(object->debug);
	free(object->debug_path);
	elf_end(object->supplement);
	elf_end(object->package);
	elf_end(object->mini);
	free(object->mini_bytes);
	ehframe_clear(&object->frames);
	free(object->kernel_names);
	free(object->key);
	free(object->path);
	free(object);
}

void objects_clear(struct objects *objects)
{
	hash_free(objects->table, object_free);
	strings_clear(&objects->debug_paths);
	strings_clear(&objects->warnings.texts);
}

const struct symtab *object_symtab(struct object *object)
{
	if (object->has_symtab)
		return &object->symtab;
	if (object->is_kernel) {
		object->kernel_names = kallsyms_load(&object->symtab);
	} else {
		if (!object->mini)
			object->mini = debugfile_unpack_mini(object->elf, &object->mini_bytes);
		symtab_load(&object->symtab, object->elf, object->debug, object->mini);
		if (object->go.count)
			go_table_add_symbols(&object->go, &object->symtab);
	}
	object->has_symtab = true;
	return &object->symtab;
}

const struct symtab *object_variables(struct object *object)
{
	if (!object->has_variables)
		symtab_load_variables(&object->variables, object->elf, object->debug);
	object->has_variables = true;
	return &object->variables;
}

static int compare_with_stretch(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct symbol *stretch = item;
	if (address < stretch->address)
		return -1;
	return address - stretch->address >= stretch->size;
}

bool object_has_data_at(struct object *object, uint64_t address)
{
	struct symtab *table = &object->data_in_code;
	if (!object->has_data_in_code)
		symtab_load_data_in_code(table, object->elf, object->debug);
	object->has_data_in_code = true;
	return table->count && bsearch(&address, table->items, table->count, sizeof(*table->items),
				       compare_with_stretch);
}

bool object_find_thread_local(struct object *object, const char *name, uint64_t *ret)
{
	struct symtab table = { 0 };
	symtab_load_thread_locals(&table, object->elf, object->debug);
	size_t count = 0;
	array_each(symbol, table.items, table.count) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		*ret = symbol->address;
		count++;
	}
	free(table.items);
	return count == 1;
}

const char *object_keep_name(struct object *object, const char *name)
{
	struct kept_name *kept;
	HASH_FIND_STR(object->kept_names, name, kept);
	if (kept)
		return kept->text;
	if (HASH_COUNT(object->kept_names) == MOST_KEPT_NAMES)
		return "[others]";
	kept = xcalloc(1, sizeof(*kept) + strlen(name) + 1);
	memcpy(kept->text, name, strlen(name) + 1);
	HASH_ADD_STR(object->kept_names, text, kept);
	return kept->text;
}

const struct lines *object_lines(struct object *object)
{
	if (!object->has_lines)
		lines_load(&object->lines,
			   &(struct debug_files){ .main = object->debug ?: object->elf,
						  .supplement = object->supplement,
						  .package = object->package,
						  .path = object->path,
						  .warnings = object->warnings });
	object->has_lines = true;
	return &object->lines;
}

const struct globals *object_globals(struct object *object)
{
	if (!object->has_globals)
		globals_load(&object->globals, object_lines(object));
	object->has_globals = true;
	return &object->globals;
}

Dwarf_Frame *object_frame_rules(struct object *object, uint64_t address)
{
	if (!object->call_frames)
		object->call_frames = dwarf_getcfi_elf(object->elf);
	Dwarf_Frame *rules;
	if (!dwarf_cfi_addrframe(object->call_frames, address, &rules))
		return rules;
	// Code that is built without unwind tables has its rules in .debug_frame.
	if (!dwarf_cfi_addrframe(dwarf_getcfi(object_lines(object)->dwarf), address, &rules))
		return rules;
	return NULL;
}

static void describe_address(struct object *object, uint64_t address, struct place *ret)
{
	lines_at(object_lines(object), address, &ret->file, &ret->line, &ret->is_boundary);
	const struct symbol *symbol = symtab_at(object_symtab(object), &object->frames, address);
	uint64_t start = address;
	if (symbol) {
		ret->function = symbol_display_name(symbol, true);
		ret->is_boundary |= symbol->address == address;
	} else if (starts_with(image_section_at(object->elf, address), ".plt")) {
		ret->function = xstrdup("[plt]");
	} else {
		if (ehframe_function_start(&object->frames, address, &start) && start == address)
			ret->is_boundary = true;
		ret->function = xasprintf("%s+0x%" PRIx64, path_base(object->path), start);
	}
}

// Go's own table has the same names whether or not the file is stripped, and needs no lock.
static bool describe_go(const struct object *object, uint64_t offset, bool with_inlined,
			struct places *ret)
{
	uint64_t address;
	struct go_function function;
	if (!ehframe_address_of(&object->frames, offset, &address) ||
	    !go_table_find(&object->go, address, &function))
		return false;
	go_table_describe(&object->go, &function, address, with_inlined, ret);
	return true;
}

void object_describe_all(struct object *object, uint64_t offset, bool with_inlined,
			 struct places *ret)
{
	if (describe_go(object, offset, with_inlined, ret))
		return;
	struct place *place = array_push(ret->items, ret->count, { 0 });
	uint64_t address;
	pthread_mutex_lock(&object->lock);
	if (object->is_kernel || object->is_arena) {
		const struct symbol *symbol =
			symtab_at(object_symtab(object), &object->frames, offset);
		place->function = symbol ? xstrdup(symbol->name)
					 : xasprintf("%s+0x%" PRIx64, object->path, offset);
	} else if (ehframe_address_of(&object->frames, offset, &address)) {
		describe_address(object, address, place);
		if (with_inlined)
			inlines_expand(&object->lines, address, ret);
	} else {
		place->function = xasprintf("%s+0x%" PRIx64, path_base(object->path), offset);
	}
	pthread_mutex_unlock(&object->lock);
}

void object_describe(struct object *object, uint64_t offset, struct place *ret)
{
	struct places places = { 0 };
	object_describe_all(object, offset, false, &places);
	*ret = places.items[0];
	free(places.items);
}

uint64_t object_find_function(struct object *object, const char *name)
{
	pthread_mutex_lock(&object->lock);
	const struct symtab *table = object_symtab(object);
	uint64_t address = 0;
	array_each(symbol, table->items, table->count) {
		if (!strcmp(symbol->name, name)) {
			address = symbol->address;
			break;
		}
	}
	pthread_mutex_unlock(&object->lock);
	return address;
}
