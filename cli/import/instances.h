// Finds the columns of a sheet that tell devices, processes and the like apart.
#pragma once

#include "base/buffer.h"
#include "cli/import/columns.h"

// Gives those columns ROLE_DISTINCTION. The reader's rows must be in order of time.
struct error *instances_find_columns(struct sheet_reader *reader);
// Replaces the buffer's text with the row's instance.
void instances_name(const struct sheet_reader *reader, const struct sheet_row *row,
		    struct buffer *ret);
