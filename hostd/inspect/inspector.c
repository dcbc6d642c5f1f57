// The state that all of hostd/inspect shares: a process's modules, its memory, and the fault.
#include "hostd/inspect/inspector.h"

#include <sys/stat.h>

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/stack.h"

enum {
	PAGE_BYTES = 4096,
	CACHED_PAGES = 64
};

struct cached_page {
	uint64_t end; // the address after its last byte; 0 while it is empty
	uint8_t bytes[PAGE_BYTES];
};

struct memo {
	char *key;
	void *result;
	UT_hash_handle hh;
};

const struct module *inspector_module_at(const struct inspector *inspector, uint64_t address)
{
	const struct region *region = space_find(inspector->space, address);
	if (!region)
		return NULL;
	array_each(module, inspector->modules, inspector->module_count)
		if (module->object == region->object && module->bias == region->bias)
			return module;
	return NULL;
}

static void add_module(struct inspector *inspector, const struct region *region)
{
	if (!region->object->elf || inspector_module_at(inspector, region->begin))
		return;
	pthread_mutex_lock(&region->object->lock);
	array_push(inspector->modules, inspector->module_count,
		   { .object = region->object,
		     .bias = region->bias,
		     .is_libc = stack_is_in_runtime(inspector->space, region->begin) });
}

void inspector_open(struct inspector *inspector, struct space *space)
{
	*inspector =
		(struct inspector){ .space = space,
				    .tid = task_find_alive(space->pid),
				    .pages = xcalloc(CACHED_PAGES, sizeof(struct cached_page)) };
	cleanup_free char *link = xasprintf("/proc/%d/exe", inspector->tid);
	struct stat program = { 0 };
	stat(link, &program);
	array_each(region, space->regions, space->count)
		if (region->inode == program.st_ino)
			add_module(inspector, region);
	array_each(region, space->regions, space->count)
		add_module(inspector, region);
}

static void memo_free(struct memo *memo)
{
	free(memo->key);
	free(memo->result);
	free(memo);
}

void inspector_close(struct inspector *inspector)
{
	array_each(module, inspector->modules, inspector->module_count)
		pthread_mutex_unlock(&module->object->lock);
	inspector_sweep(inspector);
	array_each(memory, inspector->lasting, inspector->lasting_count)
		free(*memory);
	free(inspector->lasting);
	hash_free(inspector->memos, memo_free);
	strings_clear(&inspector->warnings);
	free(inspector->modules);
	free(inspector->frames);
	free(inspector->activations);
	free(inspector->fault_text);
	free(inspector->pages);
}

void inspector_fail(struct inspector *inspector, enum fault fault, const char *format, ...)
{
	if (inspector->fault)
		return;
	va_list args;
	va_start(args, format);
	inspector->fault = fault;
	inspector->fault_text = xvasprintf(format, args);
	va_end(args);
}

char *inspector_take_fault(struct inspector *inspector)
{
	inspector->fault = FAULT_NONE;
	return take_ptr(inspector->fault_text);
}

void inspector_forget_fault(struct inspector *inspector)
{
	free(inspector_take_fault(inspector));
}

void inspector_warn(struct inspector *inspector, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	strings_add_once(&inspector->warnings, text);
}

void *inspector_keep(struct inspector *inspector, void *memory)
{
	array_push(inspector->scratch, inspector->scratch_count, memory);
	return memory;
}

void *inspector_keep_for_good(struct inspector *inspector, void *memory)
{
	array_push(inspector->lasting, inspector->lasting_count, memory);
	return memory;
}

void inspector_sweep_back_to(struct inspector *inspector, size_t scratch_count)
{
	while (inspector->scratch_count > scratch_count)
		free(inspector->scratch[--inspector->scratch_count]);
}

void inspector_sweep(struct inspector *inspector)
{
	inspector_sweep_back_to(inspector, 0);
	free(take_ptr(inspector->scratch));
}

void *inspector_memo(struct inspector *inspector, size_t size, bool *is_new, const char *format,
		     ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *key = xvasprintf(format, args);
	va_end(args);
	struct memo *memo;
	HASH_FIND_STR(inspector->memos, key, memo);
	*is_new = !memo;
	if (!memo) {
		memo = NEW(struct memo, .key = take_ptr(key), .result = xcalloc(1, size));
		HASH_ADD_STR(inspector->memos, key, memo);
	}
	return memo->result;
}

// Returns the bytes from the address on, and says how many there are.
static const uint8_t *find_in_snapshot(const Wire__Snapshot *snapshot, uint64_t address,
				       size_t *available)
{
	if (!snapshot || !snapshot->n_registers)
		return NULL;
	uint64_t sp = snapshot->registers[ARCH_DWARF_SP];
	if (address - sp < snapshot->stack.len) {
		*available = snapshot->stack.len - (address - sp);
		return snapshot->stack.data + (address - sp);
	}
	if (address < sp && sp - address <= snapshot->red_zone.len) {
		*available = sp - address;
		return snapshot->red_zone.data + snapshot->red_zone.len - *available;
	}
	return NULL;
}

static const uint8_t *find_in_process(struct inspector *inspector, uint64_t address,
				      size_t *available)
{
	uint64_t start = address - address % PAGE_BYTES;
	struct cached_page *page = &inspector->pages[start / PAGE_BYTES % CACHED_PAGES];
	if (!page->end || page->end != start + PAGE_BYTES) {
		page->end = 0;
		if (memory_read(inspector->tid, start, page->bytes, PAGE_BYTES) != PAGE_BYTES)
			return NULL;
		page->end = start + PAGE_BYTES;
	}
	*available = page->end - address;
	return page->bytes + (address - start);
}

bool inspector_read(struct inspector *inspector, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t available;
		const uint8_t *source =
			find_in_snapshot(inspector->snapshot, address + done, &available);
		if (!source)
			source = find_in_process(inspector, address + done, &available);
		if (!source)
			return false;
		size_t part = MIN(available, size - done);
		memcpy((uint8_t *)bytes + done, source, part);
		done += part;
	}
	return true;
}

uint64_t inspector_peek(struct inspector *inspector, uint64_t address)
{
	uint64_t word;
	return inspector_read(inspector, address, &word, sizeof(word)) ? word : 0;
}
