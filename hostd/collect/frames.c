// From addresses and call stacks to a journal's frames.
#include "hostd/collect/frames.h"

static uint32_t add_frame(struct journal *journal, uint32_t caller, struct object *object,
			  uint64_t offset, bool in_stack)
{
	struct new_frame key = {
		.object = object,
		.offset = offset,
		.caller = caller,
		.version = object ? object->version : 0,
		.in_stack = in_stack,
	};
	return journal_frame(journal, &key);
}

uint32_t frames_add_address(struct space *space, struct journal *journal, uint32_t caller,
			    uint64_t address, bool in_stack)
{
	const struct region *region = space_find_fresh(space, address);
	if (!region)
		return add_frame(journal, caller, NULL, FRAME_UNKNOWN, in_stack);
	// Generated code is named at once, as other code may soon take its place.
	const char *listed = space_find_listed(space, address);
	if (listed)
		return frames_add_named(space, journal, caller, address, listed);
	return add_frame(journal, caller, region->object, region_offset(region, address), in_stack);
}

uint32_t frames_add_named(struct space *space, struct journal *journal, uint32_t caller,
			  uint64_t address, const char *name)
{
	const struct region *region = space_find_fresh(space, address);
	if (!region)
		return add_frame(journal, caller, NULL, FRAME_UNKNOWN, false);
	struct new_frame key = { .object = region->object,
				 .name = object_keep_name(region->object, name),
				 .caller = caller };
	return journal_frame(journal, &key);
}

static uint32_t add_python_frame(struct space *space, struct journal *journal, uint32_t caller,
				 const struct python_call *call)
{
	struct new_frame key = { .object = objects_python(space->objects),
				 .name = call->function,
				 .file = call->file,
				 .offset = call->line,
				 .caller = caller };
	return journal_frame(journal, &key);
}

uint32_t frames_add_stack(struct space *space, struct journal *journal, const struct unwound *stack)
{
	uint32_t frame = 0;
	if (!stack->is_whole)
		frame = add_frame(journal, 0, NULL, FRAME_TRUNCATED, true);
	size_t python_left = stack->python_count;
	for (size_t added = 0;; added++) {
		while (python_left && stack->python[python_left - 1].native_callers <= added)
			frame = add_python_frame(space, journal, frame,
						 &stack->python[--python_left]);
		if (added == stack->count)
			return frame;
		frame = frames_add_address(space, journal, frame,
					   stack->addresses[stack->count - added - 1], true);
	}
}

uint32_t frames_add_snapshot(struct space *space, struct journal *journal,
			     const Wire__Snapshot *snapshot, unsigned flags, const char **gap)
{
	struct unwound stack;
	stack_unwind(space, snapshot, &stack);
	*gap = stack_describe_gap(&stack);
	if (!stack_is_complete(&stack) && flags & FRAMES_ONLY_WHOLE)
		return 0;
	if (flags & FRAMES_SKIP_RUNTIME)
		stack_drop_runtime(space, &stack);
	uint32_t frame = frames_add_stack(space, journal, &stack);
	for (size_t i = snapshot->n_kernel; i > 0; i--) {
		uint64_t address = snapshot->kernel[i - 1];
		// All but the innermost are return addresses. The byte before one is in its call.
		if (i > 1)
			address--;
		frame = add_frame(journal, frame, objects_kernel(space->objects), address, true);
	}
	return frame;
}
