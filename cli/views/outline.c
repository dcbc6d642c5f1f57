// A tree as lines of text.
#include "cli/views/outline.h"

#include "base/cleanup.h"

static void walk(struct outline *outline, const struct node *node, const char *indent, ssize_t line)
{
	size_t remaining = 0;
	for (size_t i = 0; i < node->child_count; i++)
		if (outline->is_shown(outline->context, node->children[i]))
			remaining++;
	bool branches = remaining > 1;
	for (size_t i = 0; remaining > 0; i++) {
		const struct node *child = node->children[i];
		if (!outline->is_shown(outline->context, child))
			continue;
		remaining--;
		const char *branch = "";
		const char *continuation = "";
		if (branches) {
			branch = remaining ? "├ " : "└ ";
			continuation = remaining ? "│ " : "  ";
		}
		cleanup_free char *prefix = xasprintf("%s%s", indent, branch);
		cleanup_free char *child_indent = xasprintf("%s%s", indent, continuation);
		struct outline_line child_line = { .node = child,
						   .prefix = prefix,
						   .indent = child_indent,
						   .begins_branch = branches || line < 0,
						   .parent = line };
		outline->add(outline->context, &child_line);
		ssize_t number = (ssize_t)outline->count++;
		walk(outline, child, child_indent, number);
	}
}

void outline_walk(struct outline *outline, const struct node *root)
{
	walk(outline, root, "", -1);
}
