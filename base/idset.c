// Sets of ids as sorted ranges.
#include "base/idset.h"

#include <ctype.h>

#include "base/buffer.h"

// The index of the first range that ends at or after the id.
static size_t locate(const struct idset *set, int64_t id)
{
	size_t low = 0;
	size_t high = set->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (set->ranges[middle].last < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void idset_add(struct idset *set, uint32_t first, uint32_t last)
{
	// The ranges in [from, to) overlap or touch the new one, and are merged into it.
	size_t from = locate(set, (int64_t)first - 1);
	size_t to = from;
	for (; to < set->count && set->ranges[to].first <= (int64_t)last + 1; to++) {
		first = MIN(first, set->ranges[to].first);
		last = MAX(last, set->ranges[to].last);
	}
	if (from == to)
		set->ranges = array_make_room(set->ranges, set->count, sizeof(*set->ranges));
	memmove(set->ranges + from + 1, set->ranges + to, (set->count - to) * sizeof(*set->ranges));
	set->ranges[from] = (struct id_range){ first, last };
	set->count = set->count + 1 - (to - from);
}

void idset_add_all(struct idset *set, const struct idset *other)
{
	array_each(range, other->ranges, other->count)
		idset_add(set, range->first, range->last);
}

bool id_parse(const char *text, uint32_t *ret)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);
	*ret = (uint32_t)value;
	return isdigit((unsigned char)*text) && !*end && value <= ID_MAX;
}

// Parses *, N, N:M or N:*.
static bool parse_range(const char *item, uint32_t *first, uint32_t *last)
{
	*first = 0;
	*last = ID_MAX;
	if (!strcmp(item, "*"))
		return true;
	cleanup_free char *head = xstrndup(item, strcspn(item, ":"));
	if (!id_parse(head, first))
		return false;
	const char *colon = strchr(item, ':');
	if (!colon) {
		*last = *first;
		return true;
	}
	return !strcmp(colon + 1, "*") || id_parse(colon + 1, last);
}

struct error *idset_parse(struct idset *set, const char *item)
{
	uint32_t first, last;
	if (!parse_range(item, &first, &last))
		return error_new("'%s' is not a number up to %d or a range such as 3:9", item,
				 ID_MAX);
	if (first > last)
		return error_new("the range '%s' runs backwards", item);
	idset_add(set, first, last);
	return NULL;
}

bool idset_contains(const struct idset *set, int64_t id)
{
	size_t index = locate(set, id);
	return index < set->count && set->ranges[index].first <= id;
}

bool idset_is_all(const struct idset *set)
{
	return set->count == 1 && !set->ranges[0].first && set->ranges[0].last == ID_MAX;
}

char *idset_format(const struct idset *set)
{
	if (idset_is_all(set))
		return xstrdup("*");
	struct buffer text = { 0 };
	array_each(range, set->ranges, set->count) {
		buffer_printf(&text, "%s%u", text.size ? "," : "", range->first);
		if (range->last == ID_MAX)
			buffer_printf(&text, ":*");
		else if (range->last != range->first)
			buffer_printf(&text, ":%u", range->last);
	}
	return buffer_take(&text);
}

void idset_clear(struct idset *set)
{
	free(set->ranges);
	*set = (struct idset){ 0 };
}
