// Finds the places that hook_calls asks for: functions by their symbols, and system calls by their
// instructions.
#include "hostd/code/selection.h"

#include <fnmatch.h>

#include "hostd/arch/arch.h"
#include "hostd/code/function.h"

// A function or an instruction to be hooked, by its address in the file, before loading.
struct selected {
	uint64_t address;
	const struct symbol *symbol; // of its function, or NULL
};

struct file_key {
	const struct object *object;
	uintptr_t version; // as wide as the pointer, so that the key has no padding
};

struct selection_in_file {
	struct file_key key;
	struct selected *items;
	size_t count;
	UT_hash_handle hh;
};

// What one request has found, by file.
struct selection_request {
	char *text;
	struct selection_in_file *files;
	UT_hash_handle hh;
};

static struct strings split_list(const char *list)
{
	struct strings globs = { 0 };
	cleanup_free char *copy = xstrdup(list);
	for (char *rest = copy; rest;) {
		const char *glob = strsep(&rest, " ");
		if (*glob)
			strings_add(&globs, glob);
	}
	return globs;
}

// A plain name also matches a symbol with a version, as malloc matches malloc@GLIBC_2.2.5. This
// runs for every symbol of every library, so most are ruled out by their first characters.
static bool is_listed(const struct strings *globs, const char *name)
{
	array_each(glob, globs->items, globs->count) {
		if (**glob != *name && !strchr("*?[", **glob))
			continue;
		size_t literal = strcspn(*glob, "*?[");
		if (strncmp(*glob, name, literal) != 0)
			continue;
		bool has_wildcard = (*glob)[literal] != '\0';
		if (has_wildcard && fnmatch(*glob, name, 0) == 0)
			return true;
		if (!has_wildcard && (name[literal] == '\0' || name[literal] == '@'))
			return true;
	}
	return false;
}

static void select_functions(struct object *object, const Wire__Calls *calls,
			     struct selection_in_file *ret)
{
	cleanup_strings struct strings wanted = split_list(calls->functions);
	cleanup_strings struct strings unwanted = split_list(calls->except);
	const struct symtab *table = object_symtab(object);
	bool has_companion = !*calls->beside;
	array_each(symbol, table->items, table->count) {
		has_companion |= !strcmp(symbol->name, calls->beside);
		if (!symbol->is_indirect && is_listed(&wanted, symbol->name) &&
		    !is_listed(&unwanted, symbol->name) && !strstr(symbol->name, ".cold"))
			array_push(ret->items, ret->count, { symbol->address, symbol });
	}
	if (!has_companion)
		ret->count = 0;
}

// Which system call an instruction makes is known only as it runs. A function is taken to make this
// one if it has the number among its constants, or if it is the one that makes any.
static bool may_make_call(const struct function_code *code, const struct symbol *symbol,
			  long number)
{
	bool has_number = symbol && !strcmp(symbol->name, "syscall");
	bool has_call = false;
	array_each(step, code->steps, code->count) {
		has_number |= step->instruction.absolute == (uint64_t)number;
		has_call |= step->instruction.kind == INSTRUCTION_SYSTEM_CALL;
	}
	return has_number && has_call && !code->is_obscure;
}

// Adds the function that holds an address if it makes the system call; or with `each_instruction`,
// the instructions that may make it. Returns the address of the function's end.
static uint64_t select_if_calling(struct object *object, uint64_t address, long number,
				  bool each_instruction, struct selection_in_file *ret)
{
	uint64_t start, end;
	if (!function_bounds(object, address, &start, &end))
		return address;
	const struct symbol *symbol = symtab_at(object_symtab(object), &object->frames, start);
	struct function_code code;
	function_read(object, start, end, &code);
	cleanup_free struct step *steps = code.steps;
	if (!may_make_call(&code, symbol, number))
		return end;
	if (!each_instruction) {
		array_push(ret->items, ret->count, { start, symbol });
		return end;
	}
	array_each(step, steps, code.count)
		if (step->instruction.kind == INSTRUCTION_SYSTEM_CALL)
			array_push(ret->items, ret->count, { step->instruction.address, symbol });
	return end;
}

static void select_system_calls(struct object *object, long number, struct selection_in_file *ret)
{
	const struct ehframe *frames = &object->frames;
	array_each(segment, frames->segments, frames->segment_count) {
		const char *code = frames->file + segment->p_offset;
		size_t offset = 0;
		while (segment->p_flags & PF_X && offset < segment->p_filesz) {
			const char *found = memmem(code + offset, segment->p_filesz - offset,
						   arch_call_instruction, ARCH_CALL_LENGTH);
			if (!found)
				break;
			uint64_t address = segment->p_vaddr + (found - code);
			uint64_t end = select_if_calling(object, address, number, true, ret);
			offset = MAX(end, address + 1) - segment->p_vaddr;
		}
	}
}

static void select_callees(struct object *object, const Wire__Calls *calls,
			   struct selection_in_file *ret)
{
	struct selection_in_file callers = { 0 };
	select_functions(object, calls, &callers);
	array_each(caller, callers.items, callers.count) {
		uint64_t start, end;
		if (!function_bounds(object, caller->address, &start, &end))
			continue;
		struct function_code code;
		function_read(object, start, end, &code);
		array_each(step, code.steps, code.count)
			if (step->instruction.kind == INSTRUCTION_CALL && step->instruction.target)
				select_if_calling(object, step->instruction.target,
						  calls->system_call, false, ret);
		free(code.steps);
	}
	free(callers.items);
}

static struct selection_request *get_request(struct selections *selections,
					     const Wire__Calls *calls)
{
	cleanup_free char *text = xasprintf("%d %s/%s/%s", calls->system_call, calls->beside,
					    calls->except, calls->functions);
	struct selection_request *request;
	HASH_FIND_STR(selections->requests, text, request);
	if (request)
		return request;
	request = NEW(struct selection_request, .text = take_ptr(text));
	HASH_ADD_STR(selections->requests, text, request);
	return request;
}

// Needs the object's lock. What it returns is valid until the object gets debug information.
static const struct selection_in_file *
select_in_file(struct selection_request *request, struct object *object, const Wire__Calls *calls)
{
	struct file_key key = { object, object->version };
	struct selection_in_file *known;
	HASH_FIND(hh, request->files, &key, sizeof(key), known);
	if (known)
		return known;
	known = NEW(struct selection_in_file, .key = key);
	HASH_ADD(hh, request->files, key, sizeof(key), known);
	if (calls->system_call < 0)
		select_functions(object, calls, known);
	else if (*calls->functions)
		select_callees(object, calls, known);
	else
		select_system_calls(object, calls->system_call, known);
	return known;
}

static void add_sites(const struct region *region, const struct selection_in_file *selection,
		      struct sites *ret)
{
	array_each(item, selection->items, selection->count) {
		uint64_t address = region->bias + item->address;
		if (address < region->begin || address >= region->end)
			continue;
		array_push(ret->items, ret->count,
			   NEW_BODY(Site, site, .address = address, .inode = region->inode,
				    .offset = region_offset(region, address),
				    .function = item->symbol
							? symbol_display_name(item->symbol, false)
							: xstrdup("")));
	}
}

void selections_find(struct selections *selections, const struct space *space,
		     const Wire__Calls *calls, struct sites *ret)
{
	cleanup_strings struct strings left_out = split_list(calls->not_in);
	struct selection_request *request = get_request(selections, calls);
	array_each(region, space->regions, space->count) {
		struct object *object = region->object;
		if (!region->inode || !object->elf || is_listed(&left_out, path_base(object->path)))
			continue;
		pthread_mutex_lock(&object->lock);
		add_sites(region, select_in_file(request, object, calls), ret);
		pthread_mutex_unlock(&object->lock);
	}
	sites_sort_unique(ret);
	ret->may_change = true;
}

uint64_t selections_find_function(struct selections *selections, const struct space *space,
				  const char *symbol)
{
	cleanup_sites struct sites sites = { 0 };
	selections_find(selections, space,
			BODY(Calls, calls, .functions = (char *)symbol, .except = "", .beside = "",
			     .not_in = "", .system_call = -1),
			&sites);
	return sites.count ? sites.items[0]->address : 0;
}

static void selection_free(struct selection_in_file *selection)
{
	free(selection->items);
	free(selection);
}

static void request_free(struct selection_request *request)
{
	hash_free(request->files, selection_free);
	free(request->text);
	free(request);
}

void selections_clear(struct selections *selections)
{
	hash_free(selections->requests, request_free);
}
