// Shortens a long list of hosts, processes or threads for people.
#pragma once

#include "cli/views/tables/table.h"

// Merges rows whose texts differ only in the host. The merged row shows ranges in place of numbers.
void fold_rows(struct table *table);
