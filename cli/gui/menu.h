// What the page can show of a collector, each with the arguments of the expView that it draws on.
#pragma once

#include <jansson.h>

#include "db/model.h"

// Those arguments are also added to `all`, unless that is NULL.
json_t *menu_describe(const struct collector *collector, struct strings *all);
