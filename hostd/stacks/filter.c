// Cuts a call stack at the application's call into a library.
#include "hostd/stacks/filter.h"

#include <fnmatch.h>

#include "hostd/stacks/stack.h"

static bool is_library(const Wire__StackFilter *filter, const struct region *region)
{
	return fnmatch(filter->libraries, path_base(region->object->path), FNM_EXTMATCH) == 0;
}

static bool is_library_loaded(const struct space *space, const Wire__StackFilter *filter)
{
	array_each(region, space->regions, space->count)
		if (is_library(filter, region))
			return true;
	return false;
}

// Where the library is linked into the program, its functions are known by their names.
static bool is_inside(const struct space *space, const Wire__StackFilter *filter, uint64_t address,
		      bool is_loaded)
{
	const struct region *region = space_find(space, address);
	if (!region)
		return false;
	if (is_loaded)
		return is_library(filter, region);
	cleanup_free char *name = stack_name_function(space, address);
	return fnmatch(filter->functions, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

enum filter_result filter_stack(const struct space *space, const Wire__StackFilter *filter,
				struct unwound *stack, char **caller)
{
	// Searches from the outer end. The frames from `outside` on are all outside the library.
	bool is_loaded = is_library_loaded(space, filter);
	size_t outside = stack->count;
	while (outside && !is_inside(space, filter, stack->addresses[outside - 1], is_loaded))
		outside--;
	if (!outside)
		return stack->is_whole ? FILTER_NO_CALL : FILTER_CANNOT_TELL;

	if (outside == stack->count) {
		*caller = xstrdup(UNKNOWN_FUNCTION);
	} else if (stack_is_in_runtime(space, stack->addresses[outside])) {
		// A thread that the C library has started in the library is one of the library's
		// own.
		return FILTER_NO_CALL;
	} else {
		*caller = stack_name_function(space, stack->addresses[outside]);
	}
	stack_drop_inner(stack, outside - 1);
	return FILTER_IN_CALL;
}

bool filter_skip_frames(const struct space *space, const Wire__StackFilter *skipped,
			struct unwound *stack, char **outermost)
{
	size_t count = 0;
	for (; count < stack->count; count++) {
		const struct region *region = space_find(space, stack->addresses[count]);
		cleanup_free char *name = stack_name_function(space, stack->addresses[count]);
		bool is_in_library = region && is_library(skipped, region);
		if (!is_in_library && fnmatch(skipped->functions, name, FNM_EXTMATCH) != 0)
			break;
		free(*outermost);
		*outermost = take_ptr(name);
	}
	if (count == stack->count)
		return false;
	stack_drop_inner(stack, count);
	return true;
}
