// What the page can show of a collector, each with the arguments of the expView that it draws on.
// Those arguments are also added to `all`, unless that is NULL.
#pragma once

#include <jansson.h>

#include "db/model.h"

json_t *menu_describe(const struct collector *collector, struct strings *all);
