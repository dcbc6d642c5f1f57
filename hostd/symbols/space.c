// The code in one process's address space.
#include "hostd/symbols/space.h"

#include "base/clock.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/runtime/image.h"
#include "hostd/symbols/moved_code.h"
#include "hostd/symbols/perf_map.h"

#define FRESH_TIME (50 * MILLISECOND)

static int compare_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct region *region = item;
	if (address < region->begin)
		return -1;
	return address < region->end ? 0 : 1;
}

const struct region *space_find(const struct space *space, uint64_t address)
{
	if (!space->count)
		return NULL;
	return bsearch(&address, space->regions, space->count, sizeof(struct region),
		       compare_address);
}

static bool is_arena(pid_t pid, const struct mapping *mapping)
{
	uint64_t magic = 0;
	if (mapping->begin % ARENA_BYTES == 0 && mapping->end - mapping->begin == ARENA_CODE_BYTES)
		memory_read(task_find_alive(pid), mapping->begin, &magic, sizeof(magic));
	return magic == ARENA_MAGIC;
}

// `all` is as for moved_code_recognize.
static struct region make_region(const struct space *space, const struct mapping *mapping,
				 struct maps *all)
{
	struct region region = { .begin = mapping->begin,
				 .end = mapping->end,
				 .inode = mapping->inode };
	bool is_generated = !mapping->inode && strcmp(mapping->path, "[vdso]") != 0;
	if (is_generated)
		region.offset = mapping->begin; // a perf map names generated code by its address
	else if (mapping->inode)
		region.offset = mapping->offset;
	const struct region *known = space_find(space, region.begin);
	bool is_same = known && known->inode == region.inode &&
		       region_offset(known, region.begin) == region.offset &&
		       (is_generated || starts_with(mapping->path, known->object->path));
	// A new arena is mapped before it is filled, and may have been taken for generated code.
	if (is_generated && !(is_same && known->object->is_arena) && is_arena(space->pid, mapping))
		region.object = objects_arenas(space->objects);
	else if (is_same)
		region.object = known->object;
	else
		region.object = objects_get(space->objects, space->pid, mapping);
	if (!is_same && !region.object->elf && !region.object->is_arena)
		moved_code_recognize(space, mapping, all, &region);

	const struct ehframe *frames = &region.object->frames;
	array_each(segment, frames->segments, frames->segment_count)
		if (segment->p_flags & PF_X &&
		    segment->p_offset < region.offset + (region.end - region.begin) &&
		    region.offset < segment->p_offset + segment->p_filesz)
			region.bias =
				region.begin - region.offset + segment->p_offset - segment->p_vaddr;
	return region;
}

static void replace_regions(struct space *space, struct region *regions, size_t count)
{
	bool has_changed =
		count != space->count ||
		(count && memcmp(regions, space->regions, count * sizeof(*regions)) != 0);
	space->changes += has_changed;
	if (has_changed && space->unwinder)
		space->free_unwinder(take_ptr(space->unwinder));
	if (has_changed && space->arenas)
		space->free_arenas(take_ptr(space->arenas));
	free(space->regions);
	space->regions = regions;
	space->count = count;
}

void space_refresh(struct space *space)
{
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(space->pid, &maps));
	space->read_at = clock_now();
	if (!maps.count)
		return;
	struct region *regions = xcalloc(maps.count, sizeof(*regions));
	cleanup_maps struct maps all = { 0 };
	for (size_t i = 0; i < maps.count; i++)
		regions[i] = make_region(space, &maps.items[i], &all);
	replace_regions(space, regions, maps.count);
}

bool space_keep_fresh(struct space *space)
{
	if (clock_now() - space->read_at < FRESH_TIME)
		return false;
	space_refresh(space);
	return true;
}

const struct region *space_find_fresh(struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	if (region || !address || clock_now() - space->read_at < MILLISECOND)
		return region;
	space_refresh(space);
	return space_find(space, address);
}

void space_map(struct space *space, const struct mapping *mapping)
{
	struct region added = make_region(space, mapping, NULL);
	// The new mapping can split an old one in two.
	struct region *regions = xcalloc(space->count + 2, sizeof(*regions));
	size_t count = 0;
	array_each(region, space->regions, space->count) {
		if (region->begin < added.begin) {
			regions[count] = *region;
			regions[count++].end = MIN(region->end, added.begin);
		}
	}
	regions[count++] = added;
	array_each(region, space->regions, space->count) {
		if (region->end > added.end) {
			regions[count] = *region;
			regions[count].begin = MAX(region->begin, added.end);
			regions[count].offset = region_offset(region, regions[count].begin);
			count++;
		}
	}
	replace_regions(space, regions, count);
}

const char *space_find_listed(struct space *space, uint64_t address)
{
	if (!space->perf_map)
		space->perf_map = perf_map_new(space->pid);
	return perf_map_find(space->perf_map, address);
}

bool space_has_go(const struct space *space)
{
	array_each(region, space->regions, space->count)
		if (region->object->go.has_go)
			return true;
	return false;
}

void space_clear(struct space *space)
{
	perf_map_free(take_ptr(space->perf_map));
	if (space->python)
		space->free_python(take_ptr(space->python));
	replace_regions(space, NULL, 0);
	if (space->unwinder)
		space->free_unwinder(take_ptr(space->unwinder));
}
