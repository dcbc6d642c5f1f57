// Unwinds a copy of a thread's stack.
#include "hostd/stacks/unwind.h"

#include <libunwind.h>

#include "hostd/arch/arch.h"

enum {
	CACHED_RULES = 1024,
	TABLE_PAIR = 8
};

// libunwind exports this for its own ptrace helper, but declares it in no header.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
				       unw_proc_info_t *, int, void *);

struct walk {
	const struct space *space;
	const Wire__Snapshot *snapshot;
	const struct region *recent;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	struct walk *walk = context;
	const struct region *region = walk->recent = space_find(walk->space, ip);
	if (!region || !region->object->frames.count)
		return -UNW_ENOINFO;
	const struct ehframe *frames = &region->object->frames;
	unw_dyn_info_t table = { .start_ip = region->begin,
				 .end_ip = region->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .u.rti = { .segbase = region->bias + frames->base,
					    .table_data = region->bias + frames->table,
					    .table_len = frames->count * TABLE_PAIR /
							 sizeof(unw_word_t) } };
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_rules, context);
}

static bool read_file(const struct region *region, uint64_t address, unw_word_t *value)
{
	return region &&
	       ehframe_read(&region->object->frames, address - region->bias, value, sizeof(*value));
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	struct walk *walk = context;
	const ProtobufCBinaryData *stack = &walk->snapshot->stack;
	uint64_t offset = address - walk->snapshot->registers[ARCH_DWARF_SP];
	if (writes)
		return -UNW_EINVAL;
	if (offset < stack->len && stack->len - offset >= sizeof(*value)) {
		memcpy(value, stack->data + offset, sizeof(*value));
		return 0;
	}
	if (read_file(walk->recent, address, value))
		return 0;
	array_each(region, walk->space->regions, walk->space->count)
		if (read_file(walk->recent = region, address, value))
			return 0;
	return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	const Wire__Snapshot *snapshot = ((const struct walk *)context)->snapshot;
	if (writes || (unsigned)number >= ARCH_DWARF_REGISTERS || snapshot->unknown >> number & 1)
		return -UNW_EBADREG;
	*value = snapshot->registers[number];
	return 0;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space;
	(void)context;
	*address = 0;
	return -UNW_ENOINFO;
}

// Without an entry, libunwind follows frame pointers, and cannot tell an end from a guess. The
// loader's first instruction has none, but is its file's entry point.
static bool is_described(const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	if (!region || !region->object->frames.file)
		return false;
	const struct ehframe *frames = &region->object->frames;
	uint64_t entry = ((const Elf64_Ehdr *)frames->file)->e_entry, start;
	return ehframe_function_start(frames, address - region->bias, &start) ||
	       address - region->bias - entry < 64;
}

void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	static unw_accessors_t accessors = { .find_proc_info = find_proc_info,
					     .get_dyn_info_list_addr = get_dyn_info_list_addr,
					     .access_mem = access_mem,
					     .access_reg = access_reg };
	if (!space->unwinder) {
		space->unwinder = unw_create_addr_space(&accessors, 0);
		unw_set_caching_policy(space->unwinder, UNW_CACHE_GLOBAL);
		unw_set_cache_size(space->unwinder, CACHED_RULES, 0);
	}
	ret->count = 0;
	ret->is_whole = false;
	struct walk walk = { space, snapshot, NULL };
	unw_cursor_t cursor;
	if (snapshot->n_registers != ARCH_DWARF_REGISTERS ||
	    unw_init_remote(&cursor, space->unwinder, &walk))
		return;

	for (int more = 1; more > 0 && ret->count < UNWIND_DEEPEST;
	     more = unw_step(&cursor), ret->is_whole = !more) {
		unw_word_t ip;
		unw_get_reg(&cursor, UNW_REG_IP, &ip);
		if (ret->count && !space_find(space, ip))
			break;
		// This one was interrupted by a signal, whose handler returns to the very start of
		// the one before.
		bool is_interrupted = ret->count && unw_is_signal_frame(&cursor) > 0;
		if (is_interrupted && ret->count > 1)
			ret->addresses[ret->count - 1]++;
		ret->addresses[ret->count] = ip - (ret->count && !is_interrupted);
		ret->count++;
	}
	ret->is_whole = ret->is_whole && is_described(space, ret->addresses[ret->count - 1]);
}
