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
	SHORTEST_RUN = 3,
	LIKE_MESSAGES = 4 // that are told one by one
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
	cleanup_free char *head = xstrndup(name, open - name), *ranges = xstrndup(open + 1, inside);
	char *rest = ranges;
	for (char *range; (range = strsep(&rest, ","));)
		TRY(expand_range(head, range + strspn(range, " "), open + inside + 2, ret));
	return NULL;
}

// Hosts are parted by blanks, commas or semicolons. What MPI's host files add, as slots=4, is left.
static struct error *expand_line(char *line, struct strings *ret)
{
	*strchrnul(line, '#') = '\0';
	int depth = 0;
	for (char *next = line; *next; next++) {
		depth += (*next == '[') - (*next == ']');
		if (!depth && strchr(",;\"", *next))
			*next = ' ';
	}
	for (char *word; (word = strsep(&line, " \t"));)
		if (*word && !strchr(word, '='))
			TRY(expand(word, ret));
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
	char *rest = text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	size_t before = ret->count;
	for (char *line; (line = strsep(&rest, "\r\n"));)
		TRY(error_wrap(expand_line(line, ret), "%s", path));
	return ret->count > before ? NULL : error_new("%s names no host", path);
}

struct error *hostlist_expand(const char *item, struct strings *ret)
{
	return *item == '@' ? expand_file(item + 1, ret) : expand(item, ret);
}

struct fold {
	char *key;
	struct strings hosts;
	UT_hash_handle hh;
};

static void fold_free(struct fold *fold)
{
	strings_clear(&fold->hosts);
	free(fold->key);
	free(fold);
}

void folded_add(struct folded *folded, const char *host, const char *message)
{
	struct fold *fold;
	HASH_FIND_STR(folded->table, message, fold);
	if (!fold) {
		fold = NEW(struct fold, .key = xstrdup(message));
		HASH_ADD_STR(folded->table, key, fold);
	}
	strings_add(&fold->hosts, host);
}

void hostlist_drop_repeats(struct strings *hosts)
{
	struct folded seen = { 0 };
	array_each(host, hosts->items, hosts->count)
		folded_add(&seen, "", *host);
	strings_clear(hosts);
	hash_each(fold, seen.table)
		strings_add(hosts, fold->key);
	hash_free(seen.table, fold_free);
}

static size_t stem_length(const char *name)
{
	size_t length = strlen(name);
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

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
	const char *a = *(char *const *)first, *b = *(char *const *)second;
	size_t stem = MIN(stem_length(a), stem_length(b));
	return strncmp(a, b, stem) ?: COMPARE(strlen(a), strlen(b)) ?: strcmp(a, b);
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
		for (run = 1; i + run < sorted.count && follows(first, run, sorted.items[i + run]);)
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

char *folded_likeness(const char *message, const char *host)
{
	static const char *const words[] = { "pid ", "tid ", "thread ", "rank ", "process " };
	struct buffer key = { 0 };
	const char *name = host && *host ? strstr(message, host) : NULL;
	for (const char *next = message; *next;) {
		size_t length = next == name ? strlen(host) : 0;
		array_each(word, words, length ? 0 : LENGTH(words))
			length =
				starts_with(next, *word)
					? strlen(*word) + strspn(next + strlen(*word), "0123456789")
					: length;
		buffer_append(&key, next, 1 - (next == name));
		next += length ?: 1;
	}
	return buffer_take(&key);
}

// Many that differ only in their pids become the first of them, with all their hosts.
void folded_take(struct folded *folded, struct strings *ret)
{
	struct folded kinds = { 0 };
	hash_each(fold, folded->table) {
		cleanup_free char *likeness = folded_likeness(fold->key, NULL);
		folded_add(&kinds, fold->key, likeness);
	}
	hash_each(kind, kinds.table) {
		cleanup_strings struct strings all = { 0 };
		bool is_many = kind->hosts.count > LIKE_MESSAGES;
		array_each(message, kind->hosts.items, kind->hosts.count) {
			struct fold *fold;
			HASH_FIND_STR(folded->table, *message, fold);
			array_each(host, fold->hosts.items, fold->hosts.count)
				strings_add(&all, *host);
			cleanup_free char *hosts = is_many ? NULL : hostlist_format(&fold->hosts);
			if (hosts)
				strings_addf(ret, "%s: %s", hosts, fold->key);
		}
		const char *first = kind->hosts.items[0], *rest = strchrnul(first, '\n');
		cleanup_free char *hosts = is_many ? hostlist_format(&all) : NULL;
		if (hosts)
			strings_addf(ret, "%s: %.*s (%zu like this)%s", hosts, (int)(rest - first),
				     first, all.count, rest);
	}
	hash_free(kinds.table, fold_free);
	hash_free(folded->table, fold_free);
}

struct error *folded_error(struct folded *folded)
{
	cleanup_strings struct strings lines = { 0 };
	folded_take(folded, &lines);
	cleanup_free char *all = strings_join(&lines, "\n");
	return lines.count ? error_new("%s", all) : NULL;
}
