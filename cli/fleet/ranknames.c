// Which of a host's processes are MPI ranks.
#include "cli/fleet/ranknames.h"

#include "base/buffer.h"
#include "base/hash.h"

struct rank_name {
	int32_t pid, rank;
	UT_hash_handle hh;
};

static struct rank_name *find(const struct rank_names *names, int32_t pid)
{
	struct rank_name *name;
	HASH_FIND_INT(names->by_pid, &pid, name);
	return name;
}

void rank_names_set(struct rank_names *names, int32_t pid, int32_t rank)
{
	struct rank_name *name = find(names, pid);
	if (!name && rank >= 0) {
		name = NEW(struct rank_name, .pid = pid);
		HASH_ADD_INT(names->by_pid, pid, name);
	}
	if (name)
		name->rank = rank;
}

char *rank_names_insert(const struct rank_names *names, const char *message)
{
	static const char word[] = "pid ";
	struct buffer result = { 0 };
	const char *rest = message;
	for (const char *at = strstr(rest, word); at; at = strstr(rest, word)) {
		buffer_append(&result, rest, at - rest);
		rest = at + strlen(word);
		const struct rank_name *name = find(names, (int32_t)strtol(rest, NULL, 10));
		if (name && name->rank >= 0)
			buffer_printf(&result, "rank %d, ", name->rank);
		buffer_append(&result, word, strlen(word));
	}
	buffer_append(&result, rest, strlen(rest));
	return buffer_take(&result);
}

void rank_names_clear(struct rank_names *names)
{
	hash_free(names->by_pid, free);
}
