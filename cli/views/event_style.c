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

static struct error *choose(const char *name, const char *value, const char *const *choices,
			    size_t *ret)
{
	cleanup_strings struct strings all = { 0 };
	value = !strcasecmp(value, "cpu")	? "pcpu"
		: !strcasecmp(value, "nothing") ? "none"
		: !strcasecmp(value, "gray")	? "grey"
						: value;
	for (*ret = 0; choices[*ret]; strings_add(&all, choices[(*ret)++]))
		if (!strcasecmp(choices[*ret], value))
			return NULL;
	*ret = 0;
	cleanup_free char *list = strings_join(&all, ", ");
	return error_new("%s is one of %s; not '%s'", name, list, value);
}

struct error *look_set(struct look *look, const char *setting)
{
	cleanup_free char *name = xstrndup(setting, strcspn(setting, "="));
	const char *value = setting + strlen(name) + (setting[strlen(name)] == '=');
	if (!strcasecmp(name, "colour") || !strcasecmp(name, "color"))
		return choose(name, value, event_style_colours, &look->colour);
	if (!strcasecmp(name, "pattern"))
		return choose(name, value, event_style_patterns, &look->pattern);
	if (!strcasecmp(name, "height") || !strcasecmp(name, "label")) {
		size_t trait;
		TRY(choose(name, value, event_style_traits, &trait));
		*(strcasecmp(name, "label") ? &look->height : &look->label) = trait;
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
	look->scale = scale;
	return NULL;
}

struct look look_find(const struct listing *styles, const char *class, int64_t id)
{
	// A CPU is blank while none of the threads is on it.
	bool is_scheduler = !strcmp(class, "SCHED");
	struct look look = { TRAIT_NONE, is_scheduler ? TRAIT_THREAD : TRAIT_ID,
			     !is_scheduler || id, 0, 0 };
	cleanup_free char *kind = xasprintf("%s:%jd", class, id);
	array_each(style, styles->items, styles->count) { // a class sorts before its ids
		cleanup_free char *settings =
			xstrdup(!strcmp(style->text[0], class) || !strcmp(style->text[0], kind)
					? style->text[1]
					: "");
		for (char *rest = settings, *setting; (setting = strsep(&rest, " ")) && *setting;)
			error_free(look_set(&look, setting));
	}
	return look;
}

char *look_format(const struct look *look)
{
	return xasprintf("height=%s label=%s scale=%g colour=%s pattern=%s",
			 event_style_traits[look->height], event_style_traits[look->label],
			 look->scale, event_style_colours[look->colour],
			 event_style_patterns[look->pattern]);
}
