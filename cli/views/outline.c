// A tree as lines of text.
#include "cli/views/outline.h"

#include "base/cleanup.h"

static void walk(struct outline *outline, const struct node *node, const char *indent, ssize_t line)
{
	size_t shown = 0;
	while (shown < node->child_count &&
	       outline->is_shown(outline->context, node->children[shown]))
		shown++;
	bool branches = shown > 1;
	for (size_t i = 0; i < shown; i++) {
		bool is_last = i + 1 == shown;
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
