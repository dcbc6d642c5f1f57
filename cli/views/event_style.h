// How a kind of trace event is drawn.
#pragma once

#include "db/query/catalog.h"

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

extern const char *const event_style_traits[TRAITS + 1], *const event_style_colours[],
								 *const event_style_patterns[];

struct look {
	enum trait height, label;
	double scale;
	size_t colour; // from 1; or 0 for one by its label, or else by its kind
	size_t pattern;
};

// One name=value.
struct error *look_set(struct look *look, const char *setting);
// By the styles, as from catalog_styles: the class's, and over those the id's.
struct look look_find(const struct listing *styles, const char *class, int64_t id);
// All its settings.
char *look_format(const struct look *look);
