// Lists of hosts.
#include "cli/fleet/hostlist.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/idset.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	LONGEST_NAME = 255,
	LARGEST_FILE = 16 << 20,
	SHORTEST_RUN = 3
};

static struct error *expand(const char *name, struct strings *ret);

static struct error *expand_range(const char *head, char *range, const char *tail,
				  struct strings *ret)
{
	const char *first_text = strsep(&range, "-");
	uint32_t first, last;
	if (!id_parse(first_text, &first) || !id_parse(range ?: first_text, &last) || first > last)
		return error_new("a range of hosts looks like node[01-16,20]");
	for (uint32_t number = first; number <= last; number++) {
		cleanup_free char *name =
			xasprintf("%s%0*u%s", head, (int)strlen(first_text), number, tail);
		TRY(expand(name, ret));
	}
	return NULL;
}

static struct error *expand(const char *name, struct strings *ret)
{
	if (strlen(name) > LONGEST_NAME)
		return error_new("a host's name is longer than the limit of %d bytes",
				 LONGEST_NAME);
	const char *open = strchr(name, '[');
	size_t inside = open ? strcspn(open + 1, "]") : 0;
	if (!open || memchr(open, ':', inside + 1)) { // brackets may also hold an IPv6 address
		if (ret->count >= HOSTLIST_LIMIT)
			return error_new("more hosts than the limit of %d", HOSTLIST_LIMIT);
		strings_add(ret, name);
		return NULL;
	}
	if (!open[inside + 1])
		return error_new("'%s' lacks a ']'", name);
	cleanup_free char *head = xstrndup(name, open - name);
	cleanup_free char *ranges = xstrndup(open + 1, inside);
	const char *tail = open + inside + 2;
	for (char *rest = ranges; rest;) {
		char *range = strsep(&rest, ",");
		TRY(expand_range(head, range + strspn(range, " "), tail, ret));
	}
	return NULL;
}

// Blanks, commas or semicolons separate hosts. The settings in MPI's host files, such as slots=4,
// are skipped.
static struct error *expand_line(char *line, struct strings *ret)
{
	*strchrnul(line, '#') = '\0';
	int depth = 0;
	for (char *next = line; *next; next++) {
		if (*next == '[')
			depth++;
		else if (*next == ']')
			depth--;
		if (!depth && strchr(",;\"", *next))
			*next = ' ';
	}
	while (line) {
		const char *word = strsep(&line, " \t");
		if (*word && !strchr(word, '='))
			TRY(expand(word, ret));
	}
	return NULL;
}

static struct error *expand_file(const char *path, struct strings *ret)
{
	cleanup_buffer struct buffer bytes = { 0 };
	cleanup_free char *where = file_expand_home(path);
	TRY(file_read(AT_FDCWD, where, LARGEST_FILE, &bytes));
	if (strlen(buffer_text(&bytes)) != bytes.size)
		return error_new("%s is not a UTF-8 text file", path);
	cleanup_free char *text = buffer_take(&bytes);
	char *rest = text;
	if (starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	size_t before = ret->count;
	while (rest) {
		char *line = strsep(&rest, "\r\n");
		TRY(error_wrap(expand_line(line, ret), "%s", path));
	}
	if (ret->count == before)
		return error_new("%s names no host", path);
	return NULL;
}

struct error *hostlist_expand(const char *item, struct strings *ret)
{
	return *item == '@' ? expand_file(item + 1, ret) : expand(item, ret);
}

void hostlist_drop_repeats(struct strings *hosts)
{
	struct seen_host {
		UT_hash_handle hh;
	} *seen = NULL;
	size_t kept = 0;
	array_each(host, hosts->items, hosts->count) {
		struct seen_host *entry;
		HASH_FIND_STR(seen, *host, entry);
		if (entry) {
			free(*host);
			continue;
		}
		entry = NEW(struct seen_host, 0);
		HASH_ADD_KEYPTR(hh, seen, *host, strlen(*host), entry);
		hosts->items[kept++] = *host;
	}
	hosts->count = kept;
	hash_free(seen, free);
}

// The length of the name without the digits at its end.
static size_t stem_length(const char *name)
{
	size_t length = strlen(name);
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

// Whether the name is the first name with its number increased by the distance.
static bool follows(const char *first, size_t distance, const char *name)
{
	int stem = (int)stem_length(first);
	uint32_t number;
	if (!id_parse(first + stem, &number))
		return false;
	cleanup_free char *expected =
		xasprintf("%.*s%0*zu", stem, first, (int)strlen(first + stem), number + distance);
	return !strcmp(expected, name);
}

static int compare_hosts(const void *first, const void *second)
{
	const char *a = *(char *const *)first;
	const char *b = *(char *const *)second;
	size_t stem = MIN(stem_length(a), stem_length(b));
	int order = strncmp(a, b, stem);
	if (order)
		return order;
	if (strlen(a) != strlen(b))
		return COMPARE(strlen(a), strlen(b));
	return strcmp(a, b);
}

char *hostlist_format(const struct strings *hosts)
{
	cleanup_strings struct strings sorted = { 0 };
	array_each(host, hosts->items, hosts->count)
		strings_add(&sorted, *host);
	hostlist_drop_repeats(&sorted);
	array_sort(sorted.items, sorted.count, sizeof(char *), compare_hosts);
	struct buffer text = { 0 };
	for (size_t i = 0, run; i < sorted.count; i += run) {
		const char *first = sorted.items[i];
		run = 1;
		while (i + run < sorted.count && follows(first, run, sorted.items[i + run]))
			run++;
		int stem = (int)stem_length(first);
		if (run < SHORTEST_RUN) {
			buffer_join(&text, ",", first);
			run = 1;
		} else {
			buffer_printf(&text, "%s%.*s[%s-%s]", text.size ? "," : "", stem, first,
				      first + stem, sorted.items[i + run - 1] + stem);
		}
	}
	return buffer_take(&text);
}
