// Selections of threads. Encoded, a selection is three or more lines: numbers, tids, a glob each.
#include "base/selection.h"

#include <fnmatch.h>

#include "base/buffer.h"

bool selection_is_all(const struct selection *selection)
{
	bool is_empty =
		!selection->numbers.count && !selection->tids.count && !selection->names.count;
	return is_empty || idset_is_all(&selection->numbers) || idset_is_all(&selection->tids);
}

bool selection_matches(const struct selection *selection, int64_t number, int64_t tid,
		       const char *name)
{
	if (selection_is_all(selection) || idset_contains(&selection->numbers, number) ||
	    idset_contains(&selection->tids, tid))
		return true;
	array_each(glob, selection->names.items, selection->names.count)
		if (!strcmp(*glob, name) || !fnmatch(*glob, name, 0))
			return true;
	return false;
}

bool selection_is_open(const struct selection *selection, uint32_t next_number)
{
	if (selection_is_all(selection) || selection->names.count)
		return true;
	const struct idset *numbers = &selection->numbers;
	return numbers->count && numbers->ranges[numbers->count - 1].last >= next_number;
}

char *selection_encode(const struct selection *selection)
{
	if (selection_is_all(selection))
		return xstrdup("");
	cleanup_free char *numbers = idset_format(&selection->numbers);
	cleanup_free char *tids = idset_format(&selection->tids);
	cleanup_free char *names = strings_join(&selection->names, "\n");
	return xasprintf("%s\n%s\n%s", numbers, tids, names);
}

static struct error *decode_ids(char *line, struct idset *set)
{
	while (line) {
		const char *item = strsep(&line, ",");
		if (!*item)
			break;
		TRY(idset_parse(set, item));
	}
	return NULL;
}

struct error *selection_decode(const char *text, struct selection *ret)
{
	cleanup_free char *copy = xstrdup(text);
	char *rest = copy;
	TRY(decode_ids(strsep(&rest, "\n"), &ret->numbers));
	TRY(decode_ids(strsep(&rest, "\n"), &ret->tids));
	while (rest) {
		const char *name = strsep(&rest, "\n");
		if (!*name)
			break;
		strings_add(&ret->names, name);
	}
	return NULL;
}

char *selection_format(const struct selection *selection)
{
	if (selection_is_all(selection))
		return xstrdup("all");
	struct buffer text = { 0 };
	cleanup_free char *numbers = idset_format(&selection->numbers);
	cleanup_free char *tids = idset_format(&selection->tids);
	buffer_printf(&text, "%s", numbers);
	array_each(name, selection->names.items, selection->names.count)
		buffer_join(&text, ",", *name);
	if (*tids)
		buffer_printf(&text, "%stid %s", text.size ? "," : "", tids);
	return buffer_take(&text);
}

void selection_clear(struct selection *selection)
{
	idset_clear(&selection->numbers);
	idset_clear(&selection->tids);
	strings_clear(&selection->names);
}
