// What a name means in a thread.
#include "hostd/inspect/names.h"

#include <ctype.h>

#include "hostd/inspect/statics.h"

void names_of_expression(const struct expr *expr, struct strings *ret)
{
	if (!expr)
		return;
	if (expr->operation == NAME)
		strings_add_once(ret, expr->text);
	array_each(operand, expr->operands, LENGTH(expr->operands))
		names_of_expression(*operand, ret);
}

static const struct local *find_local(struct inspector *inspector,
				      const struct activation *activation, const char *name)
{
	struct locals locals = locals_of(inspector, activation);
	bool ignores_case = locals.count && die_is_fortran(activation->scopes);
	array_each(local, locals.items, locals.count)
		if (!(ignores_case ? strcasecmp : strcmp)(local->name, name))
			return local;
	return NULL;
}

static size_t count_locals(struct inspector *inspector, const struct activation *activation,
			   const struct strings *names)
{
	size_t count = 0;
	array_each(name, names->items, names->count)
		count += find_local(inspector, activation, *name) != NULL;
	return count;
}

static void put_best_first(struct inspector *inspector, struct search_path *path,
			   const struct expr *expr)
{
	cleanup_strings struct strings names = { 0 };
	names_of_expression(expr, &names);
	size_t best = 0, most = 1;
	for (size_t i = 0; names.count > 1 && i < path->count; i++) {
		size_t count = count_locals(inspector, path->items[i], &names);
		if (count > most) {
			best = i;
			most = count;
		}
	}
	if (!best)
		return;
	const struct activation *first = path->items[best];
	memmove(path->items + 1, path->items, best * sizeof(*path->items));
	path->items[0] = first;
}

struct search_path names_make_path(struct inspector *inspector, const char *function,
				   const struct expr *expr)
{
	struct search_path path = { 0 };
	array_each(activation, inspector->activations, inspector->activation_count) {
		const struct module *module = activation->frame->module;
		bool is_wanted =
			activation->scope_count && (!module->is_libc || inspector->looks_further);
		if (function)
			is_wanted = !path.count &&
				    activation_is_called(inspector, activation, function);
		if (is_wanted)
			array_push(path.items, path.count, activation);
	}
	inspector_keep(inspector, path.items);
	if (function && !path.count)
		inspector_fail(inspector, FAULT_NO_NAME, "no frame of %s", function);
	put_best_first(inspector, &path, expr);
	return path;
}

// Gives the object of a member function.
static bool find_this(struct inspector *inspector, const struct activation *activation,
		      struct value *ret)
{
	const struct local *this = find_local(inspector, activation, "this");
	if (!this)
		return false;
	*ret = local_value(inspector, activation, this);
	return ret->type.kind == TYPE_POINTER;
}

static bool find_member_of_this(struct inspector *inspector, const struct activation *activation,
				const char *name, struct value *ret)
{
	struct value pointer;
	if (!find_this(inspector, activation, &pointer))
		return false;
	// The pointer is read only if its class has the member, as it may be optimized out.
	struct type class = type_target(inspector, &pointer.type);
	cleanup_strings struct strings members = { 0 };
	value_list_members(inspector, &class, &members);
	if (!strings_contain(&members, name))
		return false;
	struct value object = value_pointee(inspector, &pointer);
	return value_find_member(inspector, &object, name, ret);
}

static bool find_in(struct inspector *inspector, struct search_path *path,
		    const struct activation *activation, const char *name, struct value *ret)
{
	const struct local *local = find_local(inspector, activation, name);
	if (local)
		*ret = local_value(inspector, activation, local);
	else if (!find_member_of_this(inspector, activation, name, ret))
		return false;
	if (!path->used)
		path->used = activation;
	return true;
}

// Finds FUNCTION::NAME, in a function that is on the stack.
static bool find_in_named_function(struct inspector *inspector, struct search_path *path,
				   const char *name, struct value *ret)
{
	const char *colon = strrchr(name, ':');
	if (!colon || colon < name + strlen("f:"))
		return false;
	cleanup_free char *function = xstrndup(name, colon - 1 - name);
	array_each(activation, inspector->activations, inspector->activation_count)
		if (activation->scope_count &&
		    activation_is_called(inspector, activation, function))
			return find_in(inspector, path, activation, colon + 1, ret);
	return false;
}

// Fortran ignores case, and its debug information has small letters.
static bool find_in_fortran(struct inspector *inspector, const struct search_path *path,
			    const char *name, struct value *ret)
{
	cleanup_free char *small = xstrdup(name);
	for (char *next = small; *next; next++)
		*next = (char)tolower((unsigned char)*next);
	bool has_fortran = false;
	array_each(activation, path->items, path->count)
		has_fortran |= (*activation)->scope_count && die_is_fortran((*activation)->scopes);
	return has_fortran && statics_find(inspector, path->items, path->count, small, ret);
}

struct value names_find(struct inspector *inspector, struct search_path *path, const char *name)
{
	struct value value = { 0 };
	array_each(activation, path->items, path->count)
		if (find_in(inspector, path, *activation, name, &value))
			return value;
	if (!find_in_named_function(inspector, path, name, &value) &&
	    !statics_find(inspector, path->items, path->count, name, &value) &&
	    !find_in_fortran(inspector, path, name, &value))
		inspector_fail(inspector, FAULT_NO_NAME, "no variable '%s'", name);
	return value;
}

void names_list(struct inspector *inspector, const struct search_path *path, const char *prefix,
		struct strings *ret)
{
	array_each(activation, path->items, path->count) {
		bool is_new;
		inspector_memo(inspector, 1, &is_new, "listed %p %s", (void *)(*activation)->scopes,
			       prefix);
		if (!is_new)
			continue;
		cleanup_strings struct strings names = { 0 };
		struct locals locals = locals_of(inspector, *activation);
		array_each(local, locals.items, locals.count)
			strings_add(&names, local->name);
		struct value this;
		if (find_this(inspector, *activation, &this)) {
			struct type class = type_target(inspector, &this.type);
			value_list_members(inspector, &class, &names);
		}
		array_each(name, names.items, names.count)
			if (starts_with(*name, prefix))
				strings_add(ret, *name);
	}
	statics_list(inspector, prefix, ret);
}
