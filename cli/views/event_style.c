// How a kind of trace event is drawn.
#include "cli/views/event_style.h"

#include <ctype.h>
#include <string.h>

#include "base/strings.h"

#define LARGEST_SCALE 8.0

const char *const event_style_traits[] = { "none", "thread", "pcpu", "data", "id", NULL };
const char *const event_style_colours[] = { "auto", "blue",   "orange", "green", "red", "purple",
					    "cyan", "yellow", "pink",	"grey",	 NULL };
const char *const event_style_patterns[] = { "solid", "stripes", "dots", "outline", NULL };

static const char *resolve_synonym(const char *value)
{
	if (!strcasecmp(value, "cpu"))
		return "pcpu";
	if (!strcasecmp(value, "nothing"))
		return "none";
	if (!strcasecmp(value, "gray"))
		return "grey";
	return value;
}

// Finds the index of a setting's value among its choices.
static struct error *choose(const char *name, const char *typed, const char *const *choices,
			    size_t *ret)
{
	const char *value = resolve_synonym(typed);
	cleanup_strings struct strings all = { 0 };
	for (size_t i = 0; choices[i]; i++) {
		if (!strcasecmp(choices[i], value)) {
			*ret = i;
			return NULL;
		}
		strings_add(&all, choices[i]);
	}
	*ret = 0;
	cleanup_free char *list = strings_join(&all, ", ");
	return error_new("%s is one of %s; not '%s'", name, list, value);
}

struct error *event_style_set(struct event_style *style, const char *setting)
{
	cleanup_free char *name = xstrndup(setting, strcspn(setting, "="));
	const char *value = setting + strlen(name);
	if (*value == '=')
		value++;
	if (!strcasecmp(name, "colour") || !strcasecmp(name, "color"))
		return choose(name, value, event_style_colours, &style->colour);
	if (!strcasecmp(name, "pattern"))
		return choose(name, value, event_style_patterns, &style->pattern);
	if (!strcasecmp(name, "height") || !strcasecmp(name, "label")) {
		size_t trait;
		TRY(choose(name, value, event_style_traits, &trait));
		if (!strcasecmp(name, "label"))
			style->label = trait;
		else
			style->height = trait;
		return NULL;
	}
	if (strcasecmp(name, "scale") != 0)
		return error_new(
			"a style has no %s\n  It has height, label, scale, colour and pattern.",
			name);
	char *end;
	double scale = strtod(value, &end);
	if (end == value || *end || isspace((unsigned char)*value) ||
	    !(scale >= 0 && scale <= LARGEST_SCALE))
		return error_new("scale is a number from 0 to %g", LARGEST_SCALE);
	style->scale = scale;
	return NULL;
}

static void apply_settings(struct event_style *style, const char *settings)
{
	cleanup_free char *copy = xstrdup(settings);
	char *rest = copy;
	while (rest && *rest)
		error_free(event_style_set(style, strsep(&rest, " ")));
}

struct event_style event_style_find(const struct listing *styles, const char *class, int64_t id)
{
	struct event_style style = { .height = TRAIT_NONE, .label = TRAIT_ID, .scale = 1 };
	if (!strcmp(class, "SCHED")) {
		style.label = TRAIT_THREAD;
		if (id == 0) // a CPU is blank while none of the threads is on it
			style.scale = 0;
	}
	cleanup_free char *kind = xasprintf("%s:%jd", class, id);
	array_each(saved, styles->items, styles->count) // a class sorts before its ids
		if (!strcmp(saved->text[0], class) || !strcmp(saved->text[0], kind))
			apply_settings(&style, saved->text[1]);
	return style;
}

char *event_style_format(const struct event_style *style)
{
	return xasprintf("height=%s label=%s scale=%g colour=%s pattern=%s",
			 event_style_traits[style->height], event_style_traits[style->label],
			 style->scale, event_style_colours[style->colour],
			 event_style_patterns[style->pattern]);
}
