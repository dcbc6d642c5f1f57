// Tables, laid out for people.
#pragma once

#include "base/buffer.h"
#include "cli/views/tables/table.h"

struct style {
	size_t width, height; // of the terminal, or 0 for a pipe or file: then nothing is cut
	bool colour;
};

void layout_table(const struct table *table, const struct style *style, struct buffer *out);
