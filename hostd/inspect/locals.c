// The arguments and local variables of one call of a function.
#include "hostd/inspect/locals.h"

#include <ctype.h>
#include <dwarf.h>

#include "hostd/inspect/variable.h"
#include "hostd/stacks/stack.h"

// Compilers give their own variables names that a programmer cannot, or should not.
static bool is_made_up(Dwarf_Die *die, const char *name)
{
	bool looks_reserved = !isalpha((unsigned char)*name) || strchr(name, '.');
	return looks_reserved && (die_flag(die, DW_AT_artificial) || strchr(name, '.'));
}

static void add(struct locals *locals, struct local local)
{
	local.name = dwarf_diename(&local.die);
	if (!local.name || is_made_up(&local.die, local.name))
		return;
	array_each(known, locals->items, locals->count)
		if (!strcmp(known->name, local.name))
			return;
	array_push(locals->items, locals->count, local);
}

static void add_children(struct locals *locals, Dwarf_Die *scope)
{
	die_each_child(child, scope) {
		switch (dwarf_tag(child)) {
		case DW_TAG_formal_parameter:
			add(locals, (struct local){ .die = *child, .is_argument = true });
			break;
		case DW_TAG_variable:
		case DW_TAG_constant:
			if (!die_is_declaration(child))
				add(locals, (struct local){ .die = *child });
			break;
		case DW_TAG_enumerator:
			add(locals, (struct local){ .die = *child, .enumeration = *scope });
			break;
		case DW_TAG_common_block:
		case DW_TAG_enumeration_type:
		case DW_TAG_GNU_formal_parameter_pack:
			add_children(locals, child);
			break;
		default:
			break;
		}
	}
}

static bool is_openmp_of_clang(Dwarf_Die *function)
{
	return strstr(dwarf_diename(function) ?: "", ".omp_outlined");
}

// clang describes the variables that it makes for an OpenMP region as artificial, and after what
// they stand for: a thread's own copy follows the shared variable. A parallel loop's variable has a
// copy between .omp.iv and .omp.lb, which only ever holds the first value.
static void take_copies_of_openmp(struct locals *locals, Dwarf_Die *function)
{
	bool is_before_loop = false;
	die_each_child(child, function) {
		const char *name = dwarf_diename(child) ?: "";
		if (!strcmp(name, ".omp.iv") || !strcmp(name, ".omp.lb"))
			is_before_loop = !strcmp(name, ".omp.iv");
		if (dwarf_tag(child) != DW_TAG_variable || !die_flag(child, DW_AT_artificial))
			continue;
		array_each(local, locals->items, locals->count)
			if (!strcmp(local->name, name))
				*local = (struct local){ name, *child, .is_stale = is_before_loop };
	}
}

// A copy of a function may leave out variables that its abstract description has. They are still in
// scope, and hide other variables of their names.
static void add_scope(struct locals *locals, Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	size_t inner = locals->count;
	add_children(locals, scope);
	if (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &origin))
		add_children(locals, &origin);
	if (is_openmp_of_clang(scope) && locals->count > inner)
		take_copies_of_openmp(
			&(struct locals){ locals->items + inner, locals->count - inner }, scope);
}

struct locals locals_of(struct inspector *inspector, const struct activation *activation)
{
	bool is_new;
	struct locals *locals = inspector_memo(inspector, sizeof(*locals), &is_new, "locals %p",
					       (void *)activation->scopes);
	if (!is_new)
		return *locals;
	for (size_t i = activation->scope_count; i--;)
		add_scope(locals, &activation->scopes[i]);
	inspector_keep_for_good(inspector, locals->items);
	return *locals;
}

static struct location leave_out_stale(struct inspector *inspector, const struct local *local)
{
	inspector_warn(
		inspector,
		"%s is the variable of an OpenMP loop, and clang describes only a copy of it that "
		"keeps the first value",
		local->name);
	struct piece nothing = { .bits = WHOLE_VALUE, .reason = "described wrongly by clang" };
	return location_of_piece(inspector, nothing);
}

struct value local_value(struct inspector *inspector, const struct activation *activation,
			 const struct local *local)
{
	struct local copy = *local;
	if (copy.enumeration.addr)
		return variable_of_enumerator(inspector, &copy.enumeration, &copy.die);
	struct value value = variable_value(inspector, activation->frame, &copy.die);
	if (local->is_stale)
		value.location = leave_out_stale(inspector, local);
	return value;
}

const char *activation_name(struct inspector *inspector, const struct activation *activation)
{
	if (!activation->scope_count)
		return NULL;
	return inspector_keep(inspector, scope_name(activation->scopes));
}

bool activation_is_called(struct inspector *inspector, const struct activation *activation,
			  const char *name)
{
	// The symbol's name is the one in stacks. Of Fortran's main program, that is MAIN__.
	if (activation->scopes == activation->frame->scopes) {
		cleanup_free char *symbol =
			stack_name_function(inspector->space, activation->frame->address);
		if (!strcmp(symbol, name))
			return true;
	}
	if (!activation->scope_count)
		return false;
	Dwarf_Die *function = activation->scopes;
	const char *plain = dwarf_diename(function) ?: "";
	// gcc calls an OpenMP region in solve "solve._omp_fn.0".
	size_t length = strcspn(plain, ".");
	int (*compare)(const char *, const char *, size_t) =
		die_is_fortran(function) ? strncasecmp : strncmp;
	if (strlen(name) == length && !compare(plain, name, length))
		return true;
	return symbol_is_called(&(struct symbol){ .name = die_symbol(function) ?: "" }, name);
}
