// From what a user types to addresses in a process.
#include "hostd/symbols/locate.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/idset.h"
#include "hostd/symbols/go_sites.h"
#include "hostd/symbols/ifunc.h"
#include "hostd/symbols/image.h"
#include "hostd/symbols/markers.h"
#include "hostd/symbols/operand.h"

#define LOADER_HOOK "_dl_debug_state"
enum {
	MOST_SITES = 16384,
	LATEST_SITES = 64,
};

struct query {
	const struct space *space;
	const char *library, *function;
	const char *file;
	uint32_t line;
	const Wire__Hook *probe; // whose names are globs
	bool everywhere;
};

static bool is_library(const struct object *object)
{
	const char *name = path_base(object->path);
	return ends_with(name, ".so") || strstr(name, ".so.");
}

void sites_clear(struct sites *sites)
{
	array_each(site, sites->items, sites->count)
		message_free(*site);
	free(take_ptr(sites->items));
	sites->count = 0;
}

// Returns the new site, or NULL if the address has just been added, as for another name of the same
// function. sites_sort_unique finds the rest.
static Wire__Site *add_site(struct sites *sites, const struct region *region, uint64_t address,
			    bool unaligned)
{
	for (size_t i = sites->count - MIN(sites->count, LATEST_SITES); i < sites->count; i++)
		if (sites->items[i]->address == address)
			return NULL;
	array_push(sites->items, sites->count,
		   NEW_BODY(Site, site, .address = address, .inode = region->inode,
			    .offset = region_offset(region, address), .unaligned = unaligned));
	sites->may_change |= is_library(region->object);
	return sites->items[sites->count - 1];
}

// Takes an address as the file's symbols have it. Adds nothing if the region does not map it.
static Wire__Site *add_in_region(struct sites *sites, const struct region *region, uint64_t in_file)
{
	uint64_t offset;
	if (!image_offset_of(region->object->elf, in_file, &offset))
		return NULL;
	uint64_t within = offset - region->offset;
	if (within >= region->end - region->begin)
		return NULL;
	return add_site(sites, region, region->begin + within,
			object_has_data_at(region->object, in_file));
}

// `library` is "libc", "libc.so.6", "libm*" or a path. As in DTrace, "a.out" means any program.
static bool is_named(const struct object *object, const char *library)
{
	const char *name = strchr(library, '/') ? object->path : path_base(object->path);
	return (!strcmp(library, "a.out") && !is_library(object)) || !fnmatch(library, name, 0) ||
	       (starts_with(name, library) && strchr(".-", name[strlen(library)]));
}

static bool is_glob(const struct query *query)
{
	return query->probe && strpbrk(query->function, "*?[") &&
	       !strstr(query->function, "operator");
}

static bool is_function_meant(const struct query *query, const struct symbol *symbol)
{
	// A Go method's name, as in main.(*Server).Run, only looks like a glob.
	if (symbol->is_go && !strcmp(symbol->name, query->function))
		return true;
	if (is_glob(query))
		return symbol_matches(symbol, query->function);
	return symbol_is_called(symbol, query->function);
}

static struct error *search_functions(const struct region *region, const struct query *query,
				      struct sites *ret)
{
	const struct symtab *table = object_symtab(region->object);
	for (size_t i = table->count; i-- && ret->count <= MOST_SITES;) { // the best alias first
		const struct symbol *symbol = &table->items[i];
		if (!is_function_meant(query, symbol))
			continue;
		uint64_t chosen = symbol->is_indirect ? ifunc_resolve(query->space, region, symbol)
						      : region->bias + symbol->address;
		if (!chosen && !is_glob(query))
			return error_new("%s in %s is an indirect function, and the process has "
					 "yet to choose its code\n  Try again once it has been "
					 "called, or name a variant from list -v functions '*%s*'.",
					 query->function, path_base(region->object->path),
					 query->function);
		if (!chosen)
			continue;
		uint64_t in_file = chosen - region->bias;
		if (symbol->is_go)
			in_file = go_sites_find(&region->object->go, in_file);
		Wire__Site *site = add_in_region(ret, region, in_file);
		if (site && symbol->is_go)
			go_sites_describe(&region->object->go, in_file, site);
		if (site && query->probe)
			site->function = symbol_display_name(symbol, false);
	}
	return NULL;
}

// As in DTrace, a marker's name has a dash where its source has two underscores.
static char *dashed_name(const struct marker *marker)
{
	char *name = xstrdup(marker->name);
	for (char *pair = strstr(name, "__"); pair; pair = strstr(pair, "__")) {
		memmove(pair, pair + 1, strlen(pair));
		*pair = '-';
	}
	return name;
}

// A probe may leave the provider out, or append the pid to it.
static bool is_provider_meant(const struct query *query, const struct marker *marker)
{
	const char *wanted = query->probe->provider;
	cleanup_free char *with_pid = xasprintf("%s%d", marker->provider, query->space->pid);
	return !*wanted || !fnmatch(wanted, marker->provider, 0) || !strcmp(wanted, with_pid);
}

static void add_operands(Wire__Site *site, const struct region *region, const char *list)
{
	while (*list && *list != ' ') {
		cleanup_free char *text = xstrndup(list, arch_operand_length(list));
		array_push(site->operands, site->n_operands,
			   operand_parse(text, region->object->elf, region->bias));
		list += strlen(text);
		if (*list == ' ')
			list++;
	}
}

static struct error *search_markers(const struct region *region, const struct query *query,
				    struct sites *ret)
{
	cleanup_free struct marker *markers = NULL;
	size_t count = markers_read(region->object->elf, &markers);
	array_each(marker, markers, count) {
		cleanup_free char *name = dashed_name(marker);
		const char *glob = query->probe->marker;
		bool is_name_meant = !fnmatch(glob, name, 0) || !fnmatch(glob, marker->name, 0);
		if (!is_name_meant || !is_provider_meant(query, marker))
			continue;
		const struct symbol *symbol = symtab_at(object_symtab(region->object),
							&region->object->frames, marker->address);
		cleanup_free char *function =
			symbol ? symbol_display_name(symbol, false) : xstrdup("");
		if (*query->function && fnmatch(query->function, function, 0))
			continue;
		Wire__Site *site = add_in_region(ret, region, marker->address);
		if (!site)
			continue;
		site->function = take_ptr(function);
		site->marker = take_ptr(name);
		site->semaphore = marker->semaphore ? region->bias + marker->semaphore : 0;
		add_operands(site, region, marker->arguments);
	}
	return NULL;
}

static struct error *search_lines(const struct region *region, const struct query *query,
				  struct sites *ret)
{
	struct addresses found = { 0 };
	bool is_known =
		lines_find(object_lines(region->object), query->file, (int)query->line, &found);
	array_each(address, found.items, found.count)
		add_in_region(ret, region, *address);
	free(found.items);
	if (is_known && !found.count)
		return error_new("%s has no code at or after line %u", query->file, query->line);
	return NULL;
}

static struct error *search_region(const struct region *region, const struct query *query,
				   struct sites *ret)
{
	if (query->file)
		return search_lines(region, query, ret);
	if (query->probe && *query->probe->marker)
		return search_markers(region, query, ret);
	return search_functions(region, query, ret);
}

// Searches either the libraries or the program. Goes on after an error, and returns the first.
static struct error *search_objects(const struct space *space, const struct query *query,
				    bool libraries, struct sites *ret)
{
	struct error *err = NULL;
	array_each(region, space->regions, space->count) {
		struct object *object = region->object;
		if (is_library(object) != libraries || !region->inode)
			continue;
		if (query->library && !is_named(object, query->library))
			continue;
		pthread_mutex_lock(&object->lock);
		err = error_first(err, search_region(region, query, ret));
		pthread_mutex_unlock(&object->lock);
	}
	return err;
}

static bool wants_more(const struct query *query, const struct sites *found)
{
	return !found->count || query->everywhere;
}

static int compare_sites(const void *a, const void *b)
{
	return COMPARE((*(Wire__Site *const *)a)->address, (*(Wire__Site *const *)b)->address);
}

void sites_sort_unique(struct sites *sites)
{
	array_sort(sites->items, sites->count, sizeof(Wire__Site *), compare_sites);
	size_t kept = 0;
	array_each(site, sites->items, sites->count) {
		if (kept && sites->items[kept - 1]->address == (*site)->address)
			message_free(*site);
		else
			sites->items[kept++] = *site;
	}
	sites->count = kept;
}

static struct error *search(const struct space *space, const struct query *query, struct sites *ret)
{
	cleanup_error struct error *err = NULL;
	// The program comes first: a match there spares the reading of its libraries.
	if (wants_more(query, ret))
		err = search_objects(space, query, false, ret);
	if (!err && wants_more(query, ret))
		err = search_objects(space, query, true, ret);
	if (!err && wants_more(query, ret))
		ret->may_change = true;
	sites_sort_unique(ret);

	if (!err && ret->count > MOST_SITES)
		return error_new("%s is in more than the limit of %d places", query->function,
				 MOST_SITES);
	// Several objects can have a source file of that name. One with code for the line is
	// enough.
	if (query->file && ret->count && ret->count <= MOST_SITES)
		return NULL;
	return take_ptr(err);
}

static struct error *locate_address(const struct space *space, const char *text, struct sites *ret)
{
	char *end;
	uint64_t address = strtoull(text, &end, 0);
	if (*end)
		return error_new("'%s' is not an address", text);
	const struct region *region = space_find(space, address);
	if (!region)
		return error_new("no code is mapped at 0x%" PRIx64, address);
	struct place place;
	object_describe(region->object, region_offset(region, address), &place);
	add_site(ret, region, address, !place.is_boundary);
	place_clear(&place);
	return NULL;
}

// Returns the first colon that is not part of a "::", or NULL.
static char *find_separator(char *text)
{
	for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 2, ':'))
		if (colon[1] != ':')
			return colon;
	return NULL;
}

struct error *locate(const struct space *space, const char *location, struct sites *ret)
{
	if (*location == '*') // gdb's mark of an address
		location++;
	cleanup_free char *text = xstrdup(location);
	struct query query = { .space = space, .function = text };
	char *colon = find_separator(text);
	if (!colon && isdigit((unsigned char)*text))
		return locate_address(space, text, ret);
	if (colon) {
		*colon = '\0';
		query.function = colon + 1;
		if (id_parse(colon + 1, &query.line))
			query.file = text;
		else
			query.library = text;
	}
	if (!*text || !*query.function)
		return error_new("'%s' is not a function, library:function, file:line or address",
				 location);
	return search(space, &query, ret);
}

struct error *locate_hook(const struct space *space, const Wire__Hook *hook, struct sites *ret)
{
	if (!hook->is_probe)
		return locate(space, hook->function, ret);
	struct query query = { .space = space,
			       .library = *hook->library ? hook->library : NULL,
			       .function = hook->function,
			       .probe = hook };
	return search(space, &query, ret);
}

void locate_everywhere(const struct space *space, const char *function, struct sites *ret)
{
	struct query query = { .space = space, .function = function, .everywhere = true };
	error_free(search(space, &query, ret));
}

static bool has_symbol(struct object *object, const char *name)
{
	const struct symtab *table = object_symtab(object);
	array_each(symbol, table->items, table->count)
		if (!strcmp(symbol->name, name))
			return true;
	return false;
}

bool locate_is_libc(struct object *object)
{
	if (is_library(object))
		return is_named(object, "libc") || is_named(object, "libpthread");
	pthread_mutex_lock(&object->lock);
	bool has_libc = object->elf && !image_has_interpreter(object->elf) &&
			has_symbol(object, "__libc_start_main");
	pthread_mutex_unlock(&object->lock);
	return has_libc;
}

// These names are C's, so no symbol needs demangling. One of a version has that after an @.
void locate_in_libc(const struct space *space, const char *function, struct sites *ret)
{
	size_t length = strlen(function);
	array_each(region, space->regions, space->count) {
		if (!region->inode || !locate_is_libc(region->object))
			continue;
		pthread_mutex_lock(&region->object->lock);
		const struct symtab *table = object_symtab(region->object);
		array_each(symbol, table->items, table->count)
			if (symbol->name[0] == function[0] &&
			    !strncmp(symbol->name, function, length) &&
			    (!symbol->name[length] || symbol->name[length] == '@'))
				add_in_region(ret, region, symbol->address);
		pthread_mutex_unlock(&region->object->lock);
	}
}

uint64_t locate_in_vdso(const struct space *space, const char *function)
{
	uint64_t address = 0;
	array_each(region, space->regions, space->count) {
		if (strcmp(region->object->path, "[vdso]") != 0 || !region->object->elf)
			continue;
		pthread_mutex_lock(&region->object->lock);
		const struct symtab *table = object_symtab(region->object);
		array_each(symbol, table->items, table->count)
			if (!strcmp(symbol->name, function))
				address = region->bias + symbol->address;
		pthread_mutex_unlock(&region->object->lock);
	}
	return address;
}

void locate_mention_copies(const struct space *space, const char *location,
			   const Wire__Breakpoint *located, struct strings *warnings)
{
	const char *colon = strrchr(location, ':');
	const char *last_part = colon ? colon + 1 : location;
	if (isdigit((unsigned char)*last_part)) // a line or an address
		return;
	size_t copies = 0;
	array_each(site, located->sites, located->n_sites) {
		const struct region *region = space_find(space, (*site)->address);
		pthread_mutex_lock(&region->object->lock);
		copies += inlines_count_copies(object_lines(region->object),
					       (*site)->address - region->bias);
		pthread_mutex_unlock(&region->object->lock);
	}
	if (copies)
		strings_addf(warnings,
			     "%s is also inlined in %zu place%s, where it is missed\n  Its "
			     "file:line catches those too.",
			     location, copies, plural(copies));
}

void locate_loader(const struct space *space, struct sites *ret)
{
	error_free(search(space, &(struct query){ .library = "ld", .function = LOADER_HOOK }, ret));
	if (!ret->count) // a static program
		error_free(search(space, &(struct query){ .function = LOADER_HOOK }, ret));
}

static void list_names(struct object *object, Wire__Symbols__Kind kind, struct strings *ret)
{
	pthread_mutex_lock(&object->lock);
	if (kind == WIRE__SYMBOLS__KIND__OBJECTS)
		strings_add(ret, object->path);
	if (kind == WIRE__SYMBOLS__KIND__SOURCES)
		lines_list_files(object_lines(object), ret);
	if (kind == WIRE__SYMBOLS__KIND__FUNCTIONS) {
		const struct symtab *table = object_symtab(object);
		array_each(symbol, table->items, table->count)
			array_push(ret->items, ret->count, symbol_display_name(symbol, false));
	}
	pthread_mutex_unlock(&object->lock);
	strings_sort_unique(ret);
}

void locate_list(const struct space *space, const Wire__Symbols *request, Wire__Reply *reply)
{
	const struct object *previous = NULL;
	array_each(region, space->regions, space->count) {
		if (region->object == previous || !region->object->elf)
			continue;
		previous = region->object;
		cleanup_strings struct strings names = { 0 };
		list_names(region->object, request->kind, &names);
		array_each(name, names.items, names.count)
			if (!fnmatch(request->pattern, *name, 0) ||
			    !fnmatch(request->pattern, path_base(*name), 0))
				array_push(reply->symbols, reply->n_symbols,
					   NEW_BODY(Symbol, symbol, .name = xstrdup(*name),
						    .object = xstrdup(
							    path_base(region->object->path))));
	}
}
