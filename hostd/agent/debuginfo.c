// Separate debug information that the user points to.
#include "hostd/agent/debuginfo.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "hostd/kernel/task.h"
#include "hostd/symbols/image.h"
#include "hostd/symbols/space.h"

// Says what the shell needs to find the object's debug file on its own machine.
static Wire__Symbol *describe_missing(const struct object *object)
{
	const char *link = dwelf_elf_gnu_debuglink(object->elf, &(GElf_Word){ 0 });
	return NEW_BODY(Symbol, symbol, .name = image_build_id(object->elf),
			.object = xstrdup(object->path), .link = xstrdup(link ?: ""));
}

void debuginfo_search(struct objects *objects, const Wire__Debug *request, Wire__Reply *reply)
{
	array_each(path, request->paths, request->n_paths) {
		cleanup_free char *expanded = file_expand_home(*path);
		strings_add_once(&objects->debug_paths, expanded);
	}
	struct space space = { .objects = objects, .pid = request->pid };
	space_refresh(&space);
	array_each(region, space.regions, space.count) {
		struct object *object = region->object;
		pthread_mutex_lock(&object->lock);
		if (region->inode && object->elf &&
		    !object_find_debug(objects, object, task_find_alive(request->pid)))
			array_push(reply->symbols, reply->n_symbols, describe_missing(object));
		pthread_mutex_unlock(&object->lock);
	}
	space_clear(&space);
}

struct error *debuginfo_receive(struct objects *objects, const Wire__WriteFile *piece)
{
	if (piece->first)
		objects->upload = memfd_create("debug", MFD_CLOEXEC);
	TRY(error_wrap(file_write_all(objects->upload ?: -1, piece->data.data, piece->data.len),
		       "debug information"));
	if (piece->last)
		strings_addf(&objects->debug_paths, "/proc/self/fd/%d", objects->upload);
	return NULL;
}
