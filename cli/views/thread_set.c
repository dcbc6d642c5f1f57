// Sets of threads or processes, written in few words.
#include "cli/views/thread_set.h"

#include <string.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/fleet/hostlist.h"

struct process_threads {
	uint32_t process;
	const struct choice *choice;
	struct idset threads;
	UT_hash_handle hh;
};

// The processes of one host that can only be named by their pids.
struct host_pids {
	const char *host;
	struct idset pids;
	UT_hash_handle hh;
};

// Processes that have the same thread numbers in the set, and are named together.
struct process_group {
	char *threads;
	struct idset ranks;
	struct strings hosts; // on which the experiment has no other process
	struct host_pids *others;
	UT_hash_handle hh;
};

void thread_set_add(struct thread_set *set, const struct choice *choice, int32_t thread)
{
	struct process_threads *part;
	HASH_FIND_INT(set->processes, &choice->process.id, part);
	if (!part) {
		part = NEW(struct process_threads, .process = choice->process.id, .choice = choice);
		HASH_ADD_INT(set->processes, process, part);
	}
	if (thread >= 0)
		idset_add(&part->threads, thread, thread);
}

static void part_free(struct process_threads *part)
{
	idset_clear(&part->threads);
	free(part);
}

static void host_pids_free(struct host_pids *host_pids)
{
	idset_clear(&host_pids->pids);
	free(host_pids);
}

static void add_pid(struct host_pids **table, const struct choice *choice)
{
	struct host_pids *host_pids;
	HASH_FIND_STR(*table, choice->host, host_pids);
	if (!host_pids) {
		host_pids = NEW(struct host_pids, .host = choice->host);
		HASH_ADD_KEYPTR(hh, *table, choice->host, strlen(choice->host), host_pids);
	}
	idset_add(&host_pids->pids, choice->process.pid & ID_MAX, choice->process.pid & ID_MAX);
}

static void process_group_free(struct process_group *process_group)
{
	idset_clear(&process_group->ranks);
	strings_clear(&process_group->hosts);
	hash_free(process_group->others, host_pids_free);
	free(process_group->threads);
	free(process_group);
}

static void add_to_group(struct process_group **table, const struct process_threads *part)
{
	cleanup_free char *threads = idset_format(&part->threads);
	struct process_group *process_group;
	HASH_FIND_STR(*table, threads, process_group);
	if (!process_group) {
		process_group = NEW(struct process_group, .threads = take_ptr(threads));
		HASH_ADD_STR(*table, threads, process_group);
	}
	const struct choice *choice = part->choice;
	if (choice->process.rank >= 0)
		idset_add(&process_group->ranks, choice->process.rank, choice->process.rank);
	else if (choice->is_alone)
		strings_add(&process_group->hosts, choice->host);
	else
		add_pid(&process_group->others, choice);
}

char *thread_set_take_text(struct thread_set *set)
{
	struct process_group *table = NULL;
	hash_each(part, set->processes)
		add_to_group(&table, part);
	hash_free(set->processes, part_free);

	struct buffer text = { 0 };
	hash_each(process_group, table) {
		cleanup_free char *ranks = idset_format(&process_group->ranks);
		cleanup_free char *hosts = hostlist_format(&process_group->hosts);
		cleanup_buffer struct buffer who = { 0 };
		if (*ranks)
			buffer_printf(&who, "rank%s %s", strpbrk(ranks, ":,") ? "s" : "", ranks);
		if (*hosts)
			buffer_join(&who, ", ", hosts);
		hash_each(other, process_group->others) {
			cleanup_free char *pids = idset_format(&other->pids);
			buffer_join(&who, ", ", other->host);
			buffer_printf(&who, " pid%s %s", strpbrk(pids, ":,") ? "s" : "", pids);
		}
		buffer_printf(&who, "%s%s", *process_group->threads ? ": " : "",
			      process_group->threads);
		buffer_join(&text, "; ", buffer_text(&who));
	}
	hash_free(table, process_group_free);
	return buffer_take(&text);
}

char *thread_set_name_group(const struct group *group, enum who_level level)
{
	if (level == WHO_STEP)
		return xstrdup(group->choice->process.job ?: "");
	if (level == WHO_HOST)
		return xstrdup(group->choice->host);
	struct thread_set set = { 0 };
	thread_set_add(&set, group->choice, level == WHO_THREAD ? group->thread->number : -1);
	return thread_set_take_text(&set);
}

json_t *thread_set_describe_member(const struct choice *choice, int32_t thread)
{
	const struct process *process = &choice->process;
	return json_pack("{so si so si}", "host", text_to_json(choice->host), "pid", process->pid,
			 "rank", process->rank < 0 ? json_null() : json_integer(process->rank),
			 "thread", thread);
}
