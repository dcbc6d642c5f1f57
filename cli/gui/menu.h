// What the page can show of a collector, by the kind of its data. Each tab and chart comes with the
// arguments of the expView that it draws.
#pragma once

#include <jansson.h>

#include "db/model.h"

// Those arguments are also added to `all`, unless that is NULL.
json_t *menu_describe(const struct collector *collector, struct strings *all);
