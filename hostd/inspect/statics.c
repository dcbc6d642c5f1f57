// Finds what has a name outside of functions.
#include "hostd/inspect/statics.h"

#include <dwarf.h>

#include "hostd/inspect/array.h"
#include "hostd/inspect/locals.h"
#include "hostd/inspect/variable.h"

struct found {
	const struct module *module;
	const struct global *global; // NULL if there is only a symbol
	const struct symbol *symbol;
	const struct global *rival; // another that the name could mean as well
};

static const char *last_part(const char *name)
{
	const char *colon = strrchr(name, ':');
	return colon ? colon + 1 : name;
}

static bool is_external(const struct global *global)
{
	Dwarf_Die die = global->die;
	return die_flag(&die, DW_AT_external);
}

static const char *file_of(const struct global *global)
{
	Dwarf_Die unit = global->unit;
	return path_base(dwarf_diename(&unit) ?: "");
}

// Whether the name's scopes are the last of the global's, or are the name of its source file.
static bool fits(const struct global *global, const char *name)
{
	if (global_is_type(global))
		return false;
	if (starts_with(name, "::"))
		return !strcmp(global->qualified, name + strlen("::"));
	cleanup_free char *with_file = xasprintf("::%s::%s", file_of(global), global->qualified);
	cleanup_free char *whole = xasprintf("::%s", name);
	cleanup_free char *plain_with_file = xasprintf("::%s::%s", file_of(global), global->name);
	return ends_with(with_file, whole) || !strcmp(plain_with_file, whole);
}

// Returns how many characters of the function's name are the scopes that the name leaves out. The
// result is -1 if the function is not within those scopes.
static ssize_t scope_in_common(const struct global *global, const char *name, const char *function)
{
	if (!ends_with(global->qualified, name))
		return 0;
	size_t length = strlen(global->qualified) - strlen(name);
	return strncmp(global->qualified, function, length) ? -1 : (ssize_t)length;
}

// Whether the code of the unit can see the global without a declaration from elsewhere.
static bool is_in_unit(const struct global *global, const Dwarf_Die *unit)
{
	return global->unit.addr == unit->addr;
}

// Of what the activation's own unit and scopes have, finds the one in the innermost scope.
static bool find_near(struct inspector *inspector, const struct activation *activation,
		      const char *name, struct found *ret)
{
	const struct module *module = activation->frame->module;
	Dwarf_Die unit;
	if (!activation->scope_count || !dwarf_diecu(activation->scopes, &unit, NULL, NULL))
		return false;
	struct globals named = globals_named(object_globals(module->object), last_part(name));
	const char *function = named.count ? activation_name(inspector, activation) : NULL;
	ssize_t best = -1;
	array_each(global, named.items, named.count) {
		ssize_t common = fits(global, name) ? scope_in_common(global, name, function) : -1;
		if (common > best &&
		    (is_in_unit(global, &unit) || (common && is_external(global)))) {
			best = common;
			*ret = (struct found){ .module = module, .global = global };
		}
	}
	return best >= 0;
}

static bool is_constant(const struct global *global)
{
	Dwarf_Die die = global->die;
	return dwarf_hasattr(&die, DW_AT_const_value);
}

static bool has_value(const struct global *global)
{
	Dwarf_Die die = global->die;
	return dwarf_hasattr(&die, DW_AT_location) || is_constant(global);
}

// Every unit that includes a header describes its constants anew.
static bool are_the_same(const struct global *a, const struct global *b)
{
	Dwarf_Die first = a->die, second = b->die;
	if (strcmp(a->qualified, b->qualified) != 0)
		return false;
	if (is_constant(a) && is_constant(b))
		return die_number(&first, DW_AT_const_value, 0) ==
		       die_number(&second, DW_AT_const_value, 0);
	return is_external(a) && is_external(b);
}

// A higher rank wins: first the name as it was typed, then what other units can see too.
static int rank_global(const struct global *global, const char *name)
{
	return 1 + 4 * !strcmp(global->qualified, name) + 2 * is_external(global) +
	       has_value(global);
}

static void find_described(const struct module *module, const char *name, bool takes_private,
			   struct found *ret)
{
	struct globals named = globals_named(object_globals(module->object), last_part(name));
	int best = 0;
	array_each(global, named.items, named.count) {
		if (!fits(global, name) || !(takes_private || is_external(global)))
			continue;
		int rank = rank_global(global, name);
		if (rank > best)
			*ret = (struct found){ .module = module, .global = global };
		else if (rank == best && !are_the_same(global, ret->global))
			ret->rival = global;
		best = MAX(best, rank);
	}
}

static const struct symbol *find_symbol(const struct module *module, const char *name,
					bool takes_private)
{
	const struct symtab *table = object_variables(module->object);
	array_each(symbol, table->items, table->count)
		if ((takes_private || !symbol->is_local) && !strchr(symbol->name, '.') &&
		    symbol_is_called(symbol, name))
			return symbol;
	return NULL;
}

// What a library keeps to itself must not pass for a variable of the program that a thread lacks.
static struct found find_anywhere(struct inspector *inspector, const char *name)
{
	struct found found = { 0 };
	array_each(module, inspector->modules, inspector->module_count) {
		bool takes_private = module == inspector->modules || inspector->looks_further;
		find_described(module, name, takes_private, &found);
		if (!found.module) {
			found.symbol = find_symbol(module, name, takes_private);
			found.module = found.symbol ? module : NULL;
		}
		if (found.module)
			break;
	}
	return found;
}

static struct value value_of_symbol(struct inspector *inspector, const struct found *found)
{
	const struct symbol *symbol = found->symbol;
	inspector_warn(
		inspector,
		"%s has no debug information on its variables: they are shown as integers or "
		"bytes of their size\n  A cast gives the true type, as in (double)x. " DEBUG_ADVICE,
		path_base(found->module->object->path));
	struct value value = { .type = type_byte, .is_untyped = true };
	value.location = location_in_memory(
		inspector, term_integer((int64_t)(found->module->bias + symbol->address)));
	const char *name = inspector_keep(
		inspector, xasprintf("%ju bytes without debug information", symbol->size));
	struct term size = term_integer((int64_t)symbol->size);
	bool is_integer = symbol->size <= sizeof(long) && __builtin_popcountl(symbol->size) == 1;
	if (is_integer) {
		value.type = type_long;
		value.type.size = symbol->size;
	} else {
		value = array_from(inspector, &value, &size);
	}
	value.type.name = name;
	return value;
}

// Returns the address of the module's symbol for a variable, or 0.
static uint64_t address_by_symbol(struct inspector *inspector, const struct module *module,
				  Dwarf_Die *die)
{
	bool is_new;
	uint64_t *address = inspector_memo(inspector, sizeof(*address), &is_new, "address %p %p",
					   (void *)module, die->addr);
	const struct symbol *symbol = is_new ? find_symbol(module, die_symbol(die), false) : NULL;
	if (symbol)
		*address = module->bias + symbol->address;
	return *address;
}

static struct value value_of(struct inspector *inspector, const struct found *found)
{
	if (!found->global)
		return value_of_symbol(inspector, found);
	struct global global = *found->global;
	if (global.enumeration.addr)
		return variable_of_enumerator(inspector, &global.enumeration, &global.die);
	struct value value =
		variable_value(inspector, frame_of_globals(inspector, found->module), &global.die);
	if (!is_external(&global))
		return value;

	// The program has its own copy of a library's variable that its code uses, and all code
	// then uses that copy.
	uint64_t address = 0;
	if (found->module != inspector->modules)
		address = address_by_symbol(inspector, inspector->modules, &global.die);
	// A second name of a variable, such as environ, is described without a place.
	if (!address && !has_value(&global))
		address = address_by_symbol(inspector, found->module, &global.die);
	if (address)
		value.location = location_in_memory(inspector, term_integer((int64_t)address));
	return value;
}

static const char *full_name(struct inspector *inspector, const struct global *global)
{
	if (strchr(global->qualified, ':'))
		return global->qualified;
	return inspector_keep(inspector, xasprintf("'%s'::%s", file_of(global), global->name));
}

bool statics_find(struct inspector *inspector, const struct activation *const *activations,
		  size_t count, const char *name, struct value *ret)
{
	struct found near;
	array_each(activation, activations, count) {
		if (find_near(inspector, *activation, name, &near)) {
			*ret = value_of(inspector, &near);
			return true;
		}
	}
	bool is_new;
	struct found *found = inspector_memo(inspector, sizeof(*found), &is_new, "global %d %s",
					     inspector->looks_further, name);
	if (is_new)
		*found = find_anywhere(inspector, name);
	if (!found->module)
		return false;
	if (found->rival)
		inspector_fail(inspector, FAULT_AMBIGUOUS, "'%s' could be %s or %s", name,
			       full_name(inspector, found->global),
			       full_name(inspector, found->rival));
	*ret = value_of(inspector, found);
	return true;
}

static void list_module(const struct module *module, const char *prefix, struct strings *ret)
{
	const struct globals *globals = object_globals(module->object);
	array_each(global, globals->items, globals->count) {
		const char *name = strchr(prefix, ':') ? global->qualified : global->name;
		if (!global_is_type(global) && starts_with(name, prefix))
			strings_add(ret, name);
	}
	const struct symtab *table = object_variables(module->object);
	array_each(symbol, table->items, table->count) {
		cleanup_free char *name =
			globals->count ? NULL : symbol_display_name(symbol, false);
		if (name && starts_with(name, prefix) && !strpbrk(name, ". "))
			strings_add(ret, name);
	}
}

void statics_list(struct inspector *inspector, const char *prefix, struct strings *ret)
{
	array_each(module, inspector->modules, inspector->module_count) {
		bool is_wanted = module == inspector->modules;
		array_each(frame, inspector->frames, inspector->frame_count)
			is_wanted |=
				frame->module == module && frame->scope_count && !module->is_libc;
		bool is_new = false;
		if (is_wanted)
			inspector_memo(inspector, 1, &is_new, "listed %p %s", (void *)module,
				       prefix);
		if (is_new)
			list_module(module, prefix, ret);
	}
}

uint64_t statics_address_of(struct inspector *inspector, const char *symbol)
{
	bool is_new;
	uint64_t *address =
		inspector_memo(inspector, sizeof(*address), &is_new, "symbol %s", symbol);
	for (size_t i = 0; is_new && !*address && i < inspector->module_count; i++) {
		const struct symbol *found = find_symbol(&inspector->modules[i], symbol, false);
		if (found)
			*address = inspector->modules[i].bias + found->address;
	}
	return *address;
}
