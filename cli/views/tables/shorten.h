// Fits the texts of a table's column into its width, and keeps what tells them apart.
#pragma once

#include <stddef.h>

enum text_kind {
	TEXT_PLAIN,
	TEXT_FUNCTION, // a function's name, which may have template arguments and parameters
	TEXT_STACK,    // such names, of which the last matters most
};

// Replaces each text that is too wide. The texts must be fit for a terminal.
void shorten_column(char **texts, size_t count, enum text_kind kind, size_t width);
