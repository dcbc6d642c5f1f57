// Tables, laid out for people.
#pragma once

#include "base/buffer.h"
#include "cli/views/tables/table.h"

struct style {
	size_t width, height; // of the terminal, or 0 for a pipe or file: then nothing is cut
	bool colour;
};

void layout_table(const struct table *table, const struct style *style, struct buffer *out);
// Gives each number in the rows the text that a terminal would show for it, as row_show does.
void layout_show_numbers(const struct table *table, json_t *rows);
