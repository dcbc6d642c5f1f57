// Tables as CSV, with the figures that programs get.
#pragma once

#include "base/buffer.h"
#include "cli/views/tables/table.h"

void csv_table(const struct table *table, struct buffer *out);
