// Sets of threads or processes, folded into few words.
#include "cli/views/crowd.h"

#include <string.h>

#include "base/buffer.h"
#include "cli/fleet/hostlist.h"

struct crowd_part {
	uint32_t process;
	const struct choice *choice;
	struct idset threads;
	UT_hash_handle hh;
};

struct neighbours {
	const char *host;
	struct idset pids;
	UT_hash_handle hh;
};

// Processes that have the same threads in the crowd.
struct alike {
	char *threads;
	struct idset ranks;
	struct strings hosts;
	struct neighbours *others;
	UT_hash_handle hh;
};

void crowd_add(struct crowd *crowd, const struct choice *choice, int32_t thread)
{
	struct crowd_part *part;
	HASH_FIND_INT(crowd->table, &choice->process.id, part);
	if (!part) {
		part = NEW(struct crowd_part, .process = choice->process.id, .choice = choice);
		HASH_ADD_INT(crowd->table, process, part);
	}
	if (thread >= 0)
		idset_add(&part->threads, thread, thread);
}

static void part_free(struct crowd_part *part)
{
	idset_clear(&part->threads);
	free(part);
}

static void neighbours_free(struct neighbours *neighbours)
{
	idset_clear(&neighbours->pids);
	free(neighbours);
}

static void add_neighbour(struct neighbours **table, const struct choice *choice)
{
	struct neighbours *neighbours;
	HASH_FIND_STR(*table, choice->host, neighbours);
	if (!neighbours) {
		neighbours = NEW(struct neighbours, .host = choice->host);
		HASH_ADD_KEYPTR(hh, *table, choice->host, strlen(choice->host), neighbours);
	}
	idset_add(&neighbours->pids, choice->process.pid & ID_MAX, choice->process.pid & ID_MAX);
}

static void alike_free(struct alike *alike)
{
	idset_clear(&alike->ranks);
	strings_clear(&alike->hosts);
	hash_free(alike->others, neighbours_free);
	free(alike->threads);
	free(alike);
}

static void add_alike(struct alike **table, const struct crowd_part *part)
{
	cleanup_free char *threads = idset_format(&part->threads);
	struct alike *alike;
	HASH_FIND_STR(*table, threads, alike);
	if (!alike) {
		alike = NEW(struct alike, .threads = take_ptr(threads));
		HASH_ADD_STR(*table, threads, alike);
	}
	const struct choice *choice = part->choice;
	if (choice->process.rank >= 0)
		idset_add(&alike->ranks, choice->process.rank, choice->process.rank);
	else if (choice->is_alone)
		strings_add(&alike->hosts, choice->host);
	else
		add_neighbour(&alike->others, choice);
}

char *crowd_take(struct crowd *crowd)
{
	struct alike *table = NULL;
	hash_each(part, crowd->table)
		add_alike(&table, part);
	hash_free(crowd->table, part_free);

	struct buffer text = { 0 };
	hash_each(alike, table) {
		cleanup_free char *ranks = idset_format(&alike->ranks),
				  *hosts = hostlist_format(&alike->hosts);
		cleanup_buffer struct buffer who = { 0 };
		if (*ranks)
			buffer_printf(&who, "rank%s %s", strpbrk(ranks, ":,") ? "s" : "", ranks);
		if (*hosts)
			buffer_join(&who, ", ", hosts);
		hash_each(other, alike->others) {
			cleanup_free char *pids = idset_format(&other->pids);
			buffer_join(&who, ", ", other->host);
			buffer_printf(&who, " pid%s %s", strpbrk(pids, ":,") ? "s" : "", pids);
		}
		buffer_printf(&who, "%s%s", *alike->threads ? ": " : "", alike->threads);
		buffer_join(&text, "; ", buffer_text(&who));
	}
	hash_free(table, alike_free);
	return buffer_take(&text);
}

char *crowd_name(const struct group *group, enum who_level level)
{
	if (level == WHO_HOST)
		return xstrdup(group->choice->host);
	struct crowd crowd = { 0 };
	crowd_add(&crowd, group->choice, level == WHO_THREAD ? group->thread->number : -1);
	return crowd_take(&crowd);
}
