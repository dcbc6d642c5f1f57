// The page as one file. cli/gui/saved_page.c writes it.
#include "cli/export/export.h"

const struct format format_html = {
	.name = "html",
	.endings = { ".html" },
	.position = 70,
	.is_page = true,
};
