// Steps through the frames that .eh_frame describes, with libunwind.
#include <libunwind.h>
#include <signal.h>

#include "hostd/stacks/walk.h"

enum {
	CACHED_RULES = 1024,
	TABLE_ENTRY_BYTES = 8, // in the search table of .eh_frame_hdr
};

// libunwind exports this for its own ptrace helper, but declares it in no header.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
				       unw_proc_info_t *, int, void *);

// For code without an entry. At UNW_ENOINFO, libunwind would guess from the frame pointer.
#define NO_ENTRY (-UNW_EINVALIDIP)

// libunwind blocks all signals around each look into its cache, in case a handler unwinds too. None
// here does, and those system calls would take most of the time. The linker sends the agent's calls
// of sigprocmask through this function.
static _Thread_local bool is_stepping;

// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *earlier);
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *earlier)
{
	return is_stepping || !pthread_sigmask(how, set, earlier) ? 0 : -1;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	struct walk *walk = context;
	const struct region *region = space_find(walk->space, ip);
	walk->recent = region;
	if (!region || !region->object->frames.count)
		return NO_ENTRY;
	const struct ehframe *frames = &region->object->frames;
	unw_dyn_info_t table = { .start_ip = region->begin,
				 .end_ip = region->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .u.rti = { .segbase = region->bias + frames->base,
					    .table_data = region->bias + frames->table,
					    .table_len = frames->count * TABLE_ENTRY_BYTES /
							 sizeof(unw_word_t) } };
	int result =
		UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_rules, context);
	return result == -UNW_ENOINFO ? NO_ENTRY : result;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	return !writes && walk_read(context, address, value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	const struct walk *walk = context;
	if (writes || (unsigned)number >= ARCH_DWARF_REGISTERS)
		return -UNW_EBADREG;
	if (walk->start.unknown & (UINT64_C(1) << number))
		return -UNW_EBADREG;
	*value = walk->start.values[number];
	return 0;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space;
	(void)context;
	*address = 0;
	return -UNW_ENOINFO;
}

static unw_addr_space_t get_unwinder(struct space *space)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	if (!space->unwinder) {
		space->unwinder = unw_create_addr_space(&accessors, 0);
		space->free_unwinder = unw_destroy_addr_space;
		unw_set_caching_policy(space->unwinder, UNW_CACHE_GLOBAL);
		unw_set_cache_size(space->unwinder, CACHED_RULES, 0);
	}
	return space->unwinder;
}

const bool cursor_reads_tables = true;

static _Thread_local unw_cursor_t cursor;

bool cursor_start(struct walk *walk)
{
	return unw_init_remote(&cursor, get_unwinder(walk->space), walk) == 0;
}

enum step_result cursor_step(struct walk *walk)
{
	(void)walk;
	is_stepping = true;
	int result = unw_step(&cursor);
	is_stepping = false;
	if (result >= 0)
		return result ? STEP_DONE : STEP_OUTERMOST;
	return result == NO_ENTRY ? STEP_NO_ENTRY : STEP_FAILED;
}

bool cursor_register(int number, uint64_t *ret)
{
	return unw_get_reg(&cursor, number, ret) == 0;
}

bool cursor_is_after_signal(void)
{
	return unw_is_signal_frame(&cursor) > 0;
}
