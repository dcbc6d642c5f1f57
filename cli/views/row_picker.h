// Applies --search, --sort and the limit of rows. A shape offers it every row that exists, and it
// holds few more than the table will get.
#pragma once

#include "cli/views/profile.h"

struct row_picker {
	const struct view_display *display;
	struct table *table; // has its columns already
	bool keeps_last;     // without --sort, the limit keeps the last rows and not the first
	struct picked_row *rows;
	size_t count;
	size_t matches; // of all rows that were offered
};

// Whether --search or --sort is given.
bool row_picker_is_needed(const struct view_display *display);
// Whether the text has what --search asks for, in any letter case. Without --search, all do.
bool row_picker_finds(const struct view_display *display, const char *text);
// Takes ownership of the row.
void row_picker_offer(struct row_picker *picker, json_t *row);
// Moves the rows into the table. Its footer says how many more there are.
void row_picker_finish(struct row_picker *picker);
// Fails if --sort names no column of the finished table.
struct error *row_picker_check(const struct view_display *display, const struct table *table);
