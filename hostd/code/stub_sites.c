// Finds the places for the stub.
#include "hostd/code/stub_sites.h"

#include "hostd/code/arena.h"

uint64_t stub_site_after_code(const struct region *region)
{
	if (!region->inode)
		return 0;
	const struct ehframe *frames = &region->object->frames;
	array_each(segment, frames->segments, frames->segment_count) {
		bool is_code = (segment->p_flags & (PF_X | PF_W)) == PF_X;
		uint64_t end = region->bias + segment->p_vaddr + segment->p_memsz;
		if (!is_code || end <= region->begin || end > region->end)
			continue;
		uint64_t room = region->end - end;
		if (room >= ARCH_STUB_BYTES && room < (uint64_t)getpagesize())
			return region->end - ARCH_STUB_BYTES;
	}
	return 0;
}

bool stub_sites_hold(const struct space *space, uint64_t pc)
{
	const struct region *region = space_find(space, pc);
	if (!region)
		return false;
	if (region->object->is_arena)
		return pc - (arena_of(pc) + ARENA_STUB_AT) < ARCH_STUB_BYTES;
	bool is_at_end = region->end - pc <= ARCH_STUB_BYTES;
	return is_at_end && stub_site_after_code(region);
}
