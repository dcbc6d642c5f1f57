// Code that a program has copied from its file to other memory at the same addresses.
#include "hostd/symbols/moved_code.h"

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"

enum {
	COMPARED_BYTES = 256,
	WIDEST_GAP = 2 << 20, // between the segments of one file
};

// Tries whether the mapping has the object's code, if the object is loaded with that bias.
static bool try_object(const struct space *space, const struct mapping *mapping,
		       struct object *object, uint64_t bias, struct region *region)
{
	const struct ehframe *file = &object->frames;
	array_each(segment, file->segments, file->segment_count) {
		uint64_t begin = MAX(mapping->begin, bias + segment->p_vaddr);
		uint64_t end = MIN(mapping->end, bias + segment->p_vaddr + segment->p_filesz);
		if (!(segment->p_flags & PF_X) || begin >= end)
			continue;
		uint64_t middle = begin + (end - begin) / 2;
		size_t size = MIN(end - middle, COMPARED_BYTES);
		uint8_t in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];
		if (!ehframe_read(file, middle - bias, in_file, size) ||
		    memory_read(task_find_alive(space->pid), middle, in_memory, size) != size ||
		    memcmp(in_file, in_memory, size) != 0)
			continue;
		region->object = object;
		region->offset = mapping->begin - bias - segment->p_vaddr + segment->p_offset;
		return true;
	}
	return false;
}

// The file's other segments are still mapped from it, and tell where it was loaded.
static bool try_neighbour(const struct space *space, const struct mapping *mapping,
			  const struct mapping *neighbour, struct region *region)
{
	if (!neighbour->inode || neighbour->end + WIDEST_GAP < mapping->begin ||
	    mapping->end + WIDEST_GAP < neighbour->begin)
		return false;
	struct object *object = objects_get(space->objects, space->pid, neighbour);
	array_each(segment, object->frames.segments, object->frames.segment_count) {
		uint64_t bias =
			neighbour->begin - neighbour->offset + segment->p_offset - segment->p_vaddr;
		if (try_object(space, mapping, object, bias, region))
			return true;
	}
	return false;
}

void moved_code_recognize(const struct space *space, const struct mapping *mapping,
			  struct maps *all, struct region *region)
{
	const struct region *known = space_find(space, mapping->begin);
	if ((known && try_object(space, mapping, known->object, known->bias, region)) || !all)
		return;
	if (!all->count)
		error_free(maps_read_all(space->pid, all));
	const struct mapping *own = maps_find(all, mapping->begin);
	if (!own || (own > all->items && try_neighbour(space, mapping, own - 1, region)))
		return;
	if (own + 1 < all->items + all->count)
		try_neighbour(space, mapping, own + 1, region);
}
