// Lists of ranks as short texts.
#include "base/ranklist.h"

#include "base/buffer.h"
#include "base/idset.h"

enum {
	LONGEST_RANGE = 3 * sizeof("2147483647")
};

static int compare_ranks(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

// Appends the range that begins with the first of the ranks, and returns how many it has.
static size_t format_range(const int32_t *ranks, size_t count, struct buffer *text)
{
	int32_t step = count > 1 ? ranks[1] - ranks[0] : 0;
	size_t length = 1;
	while (step && length < count && ranks[length] - ranks[length - 1] == step)
		length++;
	if (length == 2 && step > 1)
		length = 1;
	buffer_printf(text, "%s%d", text->size ? "," : "", ranks[0]);
	if (length > 1)
		buffer_printf(text, ":%d", ranks[length - 1]);
	if (length > 1 && step > 1)
		buffer_printf(text, ":%d", step);
	return length;
}

void ranklist_format(struct ranklist *ranks, struct strings *ret)
{
	array_sort(ranks->items, ranks->count, sizeof(*ranks->items), compare_ranks);
	struct buffer text = { 0 };
	for (size_t done = 0; done < ranks->count;) {
		done += format_range(ranks->items + done, ranks->count - done, &text);
		if (done == ranks->count || text.size > RANKLIST_LONGEST_TEXT - LONGEST_RANGE)
			array_push(ret->items, ret->count, buffer_take(&text));
	}
}

static bool parse_range(char *range, struct ranklist *ret)
{
	uint32_t first;
	if (!id_parse(strsep(&range, ":"), &first))
		return false;
	uint32_t last = first;
	if (range && !id_parse(strsep(&range, ":"), &last))
		return false;
	uint32_t step = 1;
	if (range && !id_parse(range, &step))
		return false;
	if (!step || last < first || (last - first) / step >= RANKLIST_MOST_RANKS - ret->count)
		return false;
	for (uint64_t rank = first; rank <= last; rank += step)
		array_push(ret->items, ret->count, (int32_t)rank);
	return true;
}

bool ranklist_parse(const char *text, struct ranklist *ret)
{
	cleanup_free char *copy = xstrdup(text);
	for (char *rest = copy; rest;)
		if (!parse_range(strsep(&rest, ","), ret))
			return false;
	return true;
}

void ranklist_clear(struct ranklist *ranks)
{
	free(take_ptr(ranks->items));
	ranks->count = 0;
}
