// Messages from hosts, where equal ones become one line.
#include "cli/fleet/folded.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "cli/fleet/hostlist.h"

enum {
	LIKE_MESSAGES = 4 // more messages than this that differ only in their pids become one line
};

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

// The length of a phrase like "pid 4121" at the start of the text, or 0 if there is none.
static size_t numbered_phrase_length(const char *text)
{
	static const char *const words[] = { "pid ", "tid ", "thread ", "rank ", "process " };
	array_each(word, words, LENGTH(words))
		if (starts_with(text, *word))
			return strlen(*word) + strspn(text + strlen(*word), "0123456789");
	return 0;
}

char *folded_likeness(const char *message, const char *host)
{
	struct buffer key = { 0 };
	const char *host_in_message = host && *host ? strstr(message, host) : NULL;
	for (const char *next = message; *next;) {
		if (next == host_in_message) {
			next += strlen(host);
			continue;
		}
		buffer_append(&key, next, 1);
		size_t phrase_length = numbered_phrase_length(next);
		next += MAX(phrase_length, 1);
	}
	return buffer_take(&key);
}

static const struct strings *hosts_of(const struct folded *folded, const char *message)
{
	struct fold *fold;
	HASH_FIND_STR(folded->table, message, fold);
	return &fold->hosts;
}

// The lines after a message's first are advice, which is given once where it repeats.
static void add_line_for_each(const struct folded *folded, const struct strings *messages,
			      struct strings *ret)
{
	for (size_t i = 0; i < messages->count; i++) {
		const char *message = messages->items[i];
		const char *advice = strchrnul(message, '\n');
		bool comes_again = i + 1 < messages->count &&
				   !strcmp(advice, strchrnul(messages->items[i + 1], '\n'));
		size_t length = comes_again ? (size_t)(advice - message) : strlen(message);
		cleanup_free char *hosts = hostlist_format(hosts_of(folded, message));
		strings_addf(ret, "%s: %.*s", hosts, (int)length, message);
	}
}

// Adds the first of the messages, with the hosts of them all.
static void add_line_for_all(const struct folded *folded, const struct strings *messages,
			     struct strings *ret)
{
	cleanup_strings struct strings all = { 0 };
	array_each(message, messages->items, messages->count) {
		const struct strings *hosts = hosts_of(folded, *message);
		array_each(host, hosts->items, hosts->count)
			strings_add(&all, *host);
	}
	const char *first = messages->items[0];
	const char *further_lines = strchrnul(first, '\n');
	cleanup_free char *hosts = hostlist_format(&all);
	strings_addf(ret, "%s: %.*s (%zu like this)%s", hosts, (int)(further_lines - first), first,
		     all.count, further_lines);
}

void folded_take(struct folded *folded, struct strings *ret)
{
	// A second table groups the messages that differ only in their pids. Its "hosts" are
	// messages.
	struct folded groups = { 0 };
	hash_each(fold, folded->table) {
		cleanup_free char *likeness = folded_likeness(fold->key, NULL);
		folded_add(&groups, fold->key, likeness);
	}
	hash_each(group, groups.table) {
		const struct strings *messages = &group->hosts;
		if (messages->count > LIKE_MESSAGES)
			add_line_for_all(folded, messages, ret);
		else
			add_line_for_each(folded, messages, ret);
	}
	hash_free(groups.table, fold_free);
	hash_free(folded->table, fold_free);
}

struct error *folded_error(struct folded *folded)
{
	cleanup_strings struct strings lines = { 0 };
	folded_take(folded, &lines);
	cleanup_free char *all = strings_join(&lines, "\n");
	return lines.count ? error_new("%s", all) : NULL;
}
