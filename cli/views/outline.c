// A tree as lines of text.
#include "cli/views/outline.h"

#include "base/cleanup.h"

static void walk(struct outline *outline, const struct node *node, const char *indent, ssize_t line)
{
	size_t shown = 0;
	for (size_t i = 0; i < node->child_count; i++)
		shown += outline->is_shown(outline->context, node->children[i]);
	bool branches = shown > 1;
	for (size_t i = 0; shown; i++) {
		if (!outline->is_shown(outline->context, node->children[i]))
			continue;
		bool is_last = !--shown;
		cleanup_free char *first = xasprintf("%s%s", indent,
						     !branches ? ""
						     : is_last ? "└ "
							       : "├ "),
				  *rest = xasprintf("%s%s", indent,
						    !branches ? ""
						    : is_last ? "  "
							      : "│ ");
		outline->add(outline->context,
			     &(struct outline_line){ node->children[i], first, branches || line < 0,
						     line });
		walk(outline, node->children[i], rest, (ssize_t)outline->count++);
	}
}

void outline_walk(struct outline *outline, const struct node *root)
{
	walk(outline, root, "", -1);
}
