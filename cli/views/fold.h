// Shortens a long list of hosts, processes or threads for people.
#pragma once

#include "cli/views/table.h"

// Rows whose texts are equal but for the host become one, with ranges in place of their numbers.
void fold_rows(struct table *table);
