// The points in a process at which hooks need the runtime to be called.
#include "hostd/code/points.h"

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"

enum {
	MOST_TAIL_CALLS = 64 // functions that one function's exits may lie in
};

// A function in a process.
struct mapped_function {
	const struct region *region;
	struct layout *layout;
};

// UCX, which most MPIs use, patches these itself, and crashes if it finds a jump there. Unwinders
// know the last by its bytes.
static bool is_left_alone(struct object *object, uint64_t start)
{
	static const char *const names[] = { "mmap",
					     "munmap",
					     "mremap",
					     "madvise",
					     "brk",
					     "sbrk",
					     "shmat",
					     "shmdt",
					     "mmap64",
					     "restore_rt",
					     "syscall_cancel_arch" };
	const struct symbol *symbol = symtab_at(object_symtab(object), &object->frames, start);
	if (!symbol)
		return false;
	const char *name = symbol->name + strspn(symbol->name, "_");
	return strings_contain(&(struct strings){ (char **)names, LENGTH(names) }, name);
}

static struct error *find_function(struct layouts *layouts, const struct space *space,
				   uint64_t address, struct mapped_function *ret)
{
	const struct region *region = space_find(space, address);
	*ret = (struct mapped_function){ region, NULL };
	if (!region || !region->inode || !region->object->elf)
		return error_new("its code is in no file");
	struct object *object = region->object;
	pthread_mutex_lock(&object->lock);
	bool is_avoided = is_left_alone(object, address - region->bias);
	*ret = (struct mapped_function){ region,
					 layout_find(layouts, object, address - region->bias) };
	pthread_mutex_unlock(&object->lock);
	if (is_avoided)
		return error_new("other libraries patch it, or know it by its bytes");
	return ret->layout ? NULL : error_new("its function's bounds are not known");
}

static ProtobufCBinaryData copy_bytes(const uint8_t *bytes, size_t size)
{
	return (ProtobufCBinaryData){ size, size ? xmemdup(bytes, size) : NULL };
}

static struct error *make_site(const struct mapped_function *function, uint64_t in_file,
			       Wire__Site **ret)
{
	const struct region *region = function->region;
	struct detour detour;
	pthread_mutex_lock(&region->object->lock);
	struct error *err = layout_detour(function->layout, in_file, &detour);
	pthread_mutex_unlock(&region->object->lock);
	if (err)
		return err;
	uint64_t address = region->bias + in_file;
	*ret = NEW_BODY(Site, site, .address = address, .inode = region->inode,
			.offset = region_offset(region, address));
	(*ret)->detour = NEW_BODY(Detour, detour, .address = region->bias + detour.address,
				  .original = copy_bytes(detour.original, detour.length));
	if (detour.island) {
		(*ret)->detour->island = region->bias + detour.island;
		(*ret)->detour->island_original =
			copy_bytes(detour.island_original, ARCH_JUMP_LENGTH);
	}
	return NULL;
}

bool points_decode_detour(const Wire__Detour *message, struct detour *ret)
{
	if (!message || !message->original.len || message->original.len > DETOUR_BYTES ||
	    (message->island && message->island_original.len != ARCH_JUMP_LENGTH))
		return false;
	memset(ret, 0, sizeof(*ret));
	ret->address = message->address;
	ret->island = message->island;
	ret->length = message->original.len;
	memcpy(ret->original, message->original.data, ret->length);
	if (ret->island)
		memcpy(ret->island_original, message->island_original.data, ARCH_JUMP_LENGTH);
	return true;
}

struct error *points_at(struct layouts *layouts, const struct space *space, uint64_t address,
			Wire__Site **ret)
{
	struct mapped_function function;
	TRY(find_function(layouts, space, address, &function));
	return make_site(&function, address - function.region->bias, ret);
}

struct error *points_after_marker(struct layouts *layouts, const struct space *space,
				  uint64_t marker, Wire__Site **ret)
{
	struct mapped_function function;
	TRY(find_function(layouts, space, marker, &function));
	const struct region *region = function.region;
	uint64_t next;
	pthread_mutex_lock(&region->object->lock);
	struct error *err = layout_after_marker(function.layout, marker - region->bias, &next);
	pthread_mutex_unlock(&region->object->lock);
	return err ? err : make_site(&function, next, ret);
}

static struct error *add_point(const struct mapped_function *function, const struct step *step,
			       enum point_role role, struct code_points *ret)
{
	struct code_point point = { .role = role,
				    .is_branch = step->instruction.kind == INSTRUCTION_BRANCH,
				    .condition = step->instruction.condition };
	TRY(make_site(function, step->instruction.address, &point.site));
	array_push(ret->items, ret->count, point);
	return NULL;
}

static bool is_jump(const struct instruction *instruction)
{
	return instruction->target && instruction->kind != INSTRUCTION_CALL;
}

// Returns the slot through which an entry of a procedure linkage table jumps, or 0 if the address
// has no such entry. The address and the slot are the file's own.
static uint64_t find_linkage_slot(const struct object *object, uint64_t address)
{
	uint8_t code[LINKAGE_BYTES];
	if (!ehframe_read(&object->frames, address, code, sizeof(code)))
		return 0;
	return arch_linkage_slot(code, address);
}

// The functions that a search for exits has met.
struct search {
	struct layouts *layouts;
	const struct space *space;
	struct mapped_function functions[MOST_TAIL_CALLS];
	size_t count;
};

// A slot that the dynamic loader has yet to fill leads back into the table, where no function
// starts.
static struct error *follow(struct search *search, uint64_t target, bool must_be_start)
{
	struct mapped_function function;
	TRY(error_wrap(find_function(search->layouts, search->space, target, &function),
		       "it ends by a jump to a function that cannot be hooked"));
	if (must_be_start && function.region->bias + function.layout->code.start != target)
		return error_new("it ends by a jump to a library's function that is not yet bound");
	for (size_t i = 0; i < search->count; i++)
		if (search->functions[i].layout == function.layout)
			return NULL;
	if (search->count == MOST_TAIL_CALLS)
		return error_new("it ends by jumps to too many functions");
	search->functions[search->count++] = function;
	return NULL;
}

static struct error *follow_slot(struct search *search, uint64_t slot)
{
	uint64_t target = 0;
	memory_read(task_find_alive(search->space->pid), slot, &target, sizeof(target));
	return follow(search, target, true);
}

static struct error *follow_jump(struct search *search, const struct mapped_function *function,
				 const struct step *step)
{
	const struct function_code *code = &function->layout->code;
	const struct instruction *instruction = &step->instruction;
	uint64_t bias = function->region->bias;
	if (instruction->kind == INSTRUCTION_INDIRECT_JUMP && instruction->operand)
		return follow_slot(search, bias + instruction->operand);
	if (instruction->kind == INSTRUCTION_INDIRECT_JUMP && !function_is_table_jump(code, step))
		return error_new("it ends by a jump through a pointer");
	if (!is_jump(instruction) ||
	    (instruction->target >= code->start && instruction->target < code->end))
		return NULL;
	uint64_t slot = find_linkage_slot(function->region->object, instruction->target);
	return slot ? follow_slot(search, bias + slot)
		    : follow(search, bias + instruction->target, false);
}

// Goes on after an error, and returns the first.
static struct error *add_returns(const struct mapped_function *function, struct code_points *ret)
{
	struct error *err = NULL;
	const struct function_code *code = &function->layout->code;
	if (code->is_obscure)
		return error_new("its code cannot be told from data");
	array_each(step, code->steps, code->count)
		if (function_is_code(code, step) && step->instruction.kind == INSTRUCTION_RETURN)
			err = error_first(err, add_point(function, step, POINT_AT_EXIT, ret));
	return error_wrap(err, "at one of its returns");
}

static struct error *add_exits(struct search *search, enum wanted_exits exits,
			       struct code_points *ret)
{
	for (size_t i = 0; i < search->count; i++) {
		const struct mapped_function *function = &search->functions[i];
		size_t before = ret->count;
		cleanup_error struct error *err = add_returns(function, ret);
		if (err && i == 0 && ret->count == before)
			return take_ptr(err);
		const struct function_code *code = &function->layout->code;
		array_each(step, code->steps, code->count)
			if (function_is_code(code, step))
				err = error_first(err, follow_jump(search, function, step));
		if (err && exits == ALL_EXITS)
			return take_ptr(err);
	}
	return NULL;
}

static bool loops_to(const struct function_code *code, const struct step *step, uint64_t entry)
{
	return is_jump(&step->instruction) && step->instruction.target == entry &&
	       function_is_code(code, step);
}

struct error *points_of_function(struct layouts *layouts, const struct space *space, uint64_t entry,
				 enum wanted_exits exits, struct code_points *ret)
{
	struct search search = { .layouts = layouts, .space = space, .count = 1 };
	struct mapped_function *function = &search.functions[0];
	TRY(find_function(layouts, space, entry, function));
	const struct function_code *code = &function->layout->code;
	uint64_t in_file = entry - function->region->bias;
	struct code_point first = { .role = POINT_AT_ENTRY };
	TRY(make_site(function, in_file, &first.site));
	array_push(ret->items, ret->count, first);
	array_each(step, code->steps, code->count)
		if (loops_to(code, step, in_file))
			TRY(error_wrap(add_point(function, step, POINT_AT_LOOP, ret),
				       "at the end of the loop that it begins with"));
	return exits == NO_EXITS ? NULL : add_exits(&search, exits, ret);
}

struct error *points_around_system_call(struct layouts *layouts, const struct space *space,
					uint64_t address, struct code_points *ret)
{
	struct mapped_function function;
	TRY(find_function(layouts, space, address, &function));
	const struct function_code *code = &function.layout->code;
	const struct step *step = function_step_at(code, address - function.region->bias);
	if (!step || step == code->steps || step == &code->steps[code->count - 1] ||
	    instruction_ends_flow(&step[-1].instruction))
		return error_new("no instruction leads to its system call");
	TRY(add_point(&function, step + 1, POINT_AT_EXIT, ret));
	TRY(add_point(&function, step - 1, POINT_AT_ENTRY, ret));
	// The detour that has the instruction before must end here, as this one cannot be moved.
	Wire__Site *entry = ret->items[ret->count - 1].site;
	entry->address = address;
	entry->offset = region_offset(function.region, address);
	return NULL;
}

bool points_has_loop_at_entry(struct layouts *layouts, const struct space *space, uint64_t entry)
{
	struct mapped_function function;
	error_free(find_function(layouts, space, entry, &function));
	if (!function.layout)
		return false;
	const struct function_code *code = &function.layout->code;
	array_each(step, code->steps, code->count)
		if (loops_to(code, step, entry - function.region->bias))
			return true;
	return false;
}

void code_points_clear(struct code_points *points)
{
	array_each(point, points->items, points->count)
		message_free(point->site);
	free(points->items);
	*points = (struct code_points){ 0 };
}
