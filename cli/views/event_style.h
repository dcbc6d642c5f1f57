// How a kind of trace event is drawn.
#pragma once

#include "db/query/catalog.h"

// A number of an event that can set its height or be its label.
enum trait {
	TRAIT_NONE,
	TRAIT_THREAD,
	TRAIT_PCPU,
	TRAIT_DATA,
	TRAIT_ID,
	TRAITS
};
enum {
	COLOURS = 8
};

extern const char *const event_style_traits[TRAITS + 1];
extern const char *const event_style_colours[];
extern const char *const event_style_patterns[];

struct event_style {
	enum trait height, label;
	double scale;
	size_t colour; // an index of event_style_colours; with 0, the label or the id chooses
	size_t pattern;
};

// Applies one setting, written as name=value.
struct error *event_style_set(struct event_style *style, const char *setting);
// Returns an event's style: the default, then its class's settings, then its id's. The listing is
// from catalog_styles.
struct event_style event_style_find(const struct listing *styles, const char *class, int64_t id);
// Returns all settings as name=value.
char *event_style_format(const struct event_style *style);
