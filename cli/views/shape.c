// Finds the shape of view that a command's arguments ask for.
#include "cli/views/shape.h"

#include <strings.h>

bool shapes_have_modifier(const struct shape_arguments *arguments, const char *modifier)
{
	array_each(word, arguments->modifiers.items, arguments->modifiers.count)
		if (!strcasecmp(*word, modifier))
			return true;
	return false;
}

// A modifier of NULL matches the shapes that need none.
static bool answers_to(const struct shape *shape, const char *modifier, enum expsh_kind kind)
{
	if (!(shape->kinds & KIND(kind)))
		return false;
	if (!modifier || !shape->modifier)
		return modifier == shape->modifier;
	return !strcasecmp(modifier, shape->modifier);
}

const struct shape *shapes_find(const char *modifier, enum expsh_kind kind)
{
	for (size_t i = 0; all_shapes[i]; i++)
		if (answers_to(all_shapes[i], modifier, kind))
			return all_shapes[i];
	return NULL;
}

void shapes_list_modifiers(enum expsh_kind kind, struct strings *ret)
{
	for (size_t i = 0; all_shapes[i]; i++)
		if (all_shapes[i]->modifier && all_shapes[i]->kinds & KIND(kind))
			strings_add_once(ret, all_shapes[i]->modifier);
}

void shapes_list_modifiers_of_input(enum shape_input input, struct strings *ret)
{
	for (size_t i = 0; all_shapes[i]; i++)
		if (all_shapes[i]->modifier && all_shapes[i]->input == input)
			strings_add_once(ret, all_shapes[i]->modifier);
}

// Replaces the profile's shape if the modifier asks for one of higher priority.
static struct error *consider(const char *modifier, enum shape_input input,
			      const struct shape_arguments *arguments, struct profile *profile)
{
	for (size_t i = 0; all_shapes[i]; i++) {
		const struct shape *shape = all_shapes[i];
		const struct shape *best = profile->shape;
		if (shape == best || shape->input != input ||
		    !answers_to(shape, modifier, arguments->kind))
			continue;
		if (shape->accepts && !shape->accepts(profile, arguments))
			continue;
		if (best && modifier && shape->priority == best->priority)
			return error_new("a view has one shape, so -v %s is one too many",
					 modifier);
		if (!best || shape->priority > best->priority)
			profile->shape = shape;
	}
	return NULL;
}

struct error *shapes_choose(enum shape_input input, const struct shape_arguments *arguments,
			    struct profile *profile)
{
	profile->shape = NULL;
	TRY(consider(NULL, input, arguments, profile));
	array_each(word, arguments->modifiers.items, arguments->modifiers.count)
		TRY(consider(*word, input, arguments, profile));
	return NULL;
}
