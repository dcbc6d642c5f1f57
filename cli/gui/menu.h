// What the page can show of a collector, chosen by its kind and its fields. Each view is given as
// the arguments of an expView, to which the page adds its selection.
#pragma once

#include <jansson.h>

#include "db/model.h"

// Which of the user's -m, -f and where suit a view.
enum menu_filter {
	MENU_METRIC = 1 << 0,
	MENU_FUNCTIONS = 1 << 1,
	MENU_WHERE = 1 << 2,
	MENU_ALL_FILTERS = MENU_METRIC | MENU_FUNCTIONS | MENU_WHERE,
};

// Unless `all` is NULL, that object gets the arguments of each view as a key, with its set of
// enum menu_filter as the value.
json_t *menu_describe(const struct collector *collector, json_t *all);
// Returns the name by which expView finds the view, whatever other collectors there are.
char *menu_name_view(const struct collector *collector, const struct view *view);
