// The variables of an object, by address.
#include "hostd/symbols/variables.h"

#include <inttypes.h>

enum {
	// A variable of up to this size is one thing, such as a lock, whichever of its words is
	// meant.
	SMALL_VARIABLE = 64
};

static char *name_function(const struct region *region, uint64_t address)
{
	struct place place;
	object_describe(region->object, region_offset(region, address), &place);
	char *name = place.file ? xasprintf("%s (%s:%d)", place.function, path_base(place.file),
					    place.line)
				: xstrdup(place.function);
	place_clear(&place);
	return name;
}

static bool has_data_at(const struct region *region, uint64_t address)
{
	const struct ehframe *frames = &region->object->frames;
	array_each(segment, frames->segments, frames->segment_count)
		if (address - region->bias - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

// Needs the object's lock.
static char *name_variable(struct object *object, uint64_t in_file)
{
	const struct symbol *symbol = symtab_at(object_variables(object), &object->frames, in_file);
	if (!symbol)
		return NULL;
	cleanup_free char *name = symbol_display_name(symbol, false);
	if (in_file == symbol->address || symbol->size <= SMALL_VARIABLE)
		return take_ptr(name);
	return xasprintf("%s+%" PRIu64, name, in_file - symbol->address);
}

char *variables_name_address(const struct space *space, uint64_t address)
{
	const struct region *code = space_find(space, address);
	if (code && code->inode)
		return name_function(code, address);
	array_each(region, space->regions, space->count) {
		if (!region->inode || !has_data_at(region, address))
			continue;
		pthread_mutex_lock(&region->object->lock);
		char *name = name_variable(region->object, address - region->bias);
		pthread_mutex_unlock(&region->object->lock);
		return name;
	}
	return NULL;
}
