// The code in one process's address space.
#include "hostd/symbols/space.h"

#include "base/clock.h"

static int compare_address(const void *address, const void *item)
{
	const struct region *region = item;
	return (*(const uint64_t *)address >= region->end) -
	       (*(const uint64_t *)address < region->begin);
}

const struct region *space_find(const struct space *space, uint64_t address)
{
	return space->count ? bsearch(&address, space->regions, space->count, sizeof(struct region),
				      compare_address)
			    : NULL;
}

static struct region make_region(const struct space *space, const struct mapping *mapping)
{
	// Anonymous memory has no offset to speak of.
	struct region region = { mapping->begin, mapping->end, mapping->inode ? mapping->offset : 0,
				 mapping->inode, NULL };
	const struct region *known = space_find(space, region.begin);
	bool is_same = known && known->inode == region.inode &&
		       region_offset(known, region.begin) == region.offset &&
		       starts_with(mapping->path, known->object->path);
	region.object = is_same ? known->object : objects_get(space->objects, space->pid, mapping);
	return region;
}

static void replace_regions(struct space *space, struct region *regions, size_t count)
{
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
	for (size_t i = 0; i < maps.count; i++)
		regions[i] = make_region(space, &maps.items[i]);
	replace_regions(space, regions, maps.count);
}

void space_map(struct space *space, const struct mapping *mapping)
{
	struct region added = make_region(space, mapping);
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

void space_clear(struct space *space)
{
	replace_regions(space, NULL, 0);
}
