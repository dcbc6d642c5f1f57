// The page as one file. cli/gui/snapshot.c writes it.
#include "cli/export/export.h"

const struct format format_html = {
	.name = "html",
	.endings = { ".html" },
	.position = 70,
	.is_page = true,
};
