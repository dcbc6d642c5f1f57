// The spools that this user's agents have made on a host.
#include "hostd/spool/leftovers.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "hostd/spool/folder.h"
#include "hostd/spool/rendezvous.h"

// A link's name is this, the key in hexadecimal, a dash and the node.
#define PREFIX "unattended-"

static char *link_path(const char *agent_folder, const Wire__Attend *terms)
{
	return xasprintf("%s/" PREFIX "%016" PRIx64 "-%s", agent_folder, terms->key, terms->node);
}

void leftovers_note(const char *agent_folder, const Wire__Attend *terms, const char *spool_folder)
{
	cleanup_free char *link = link_path(agent_folder, terms);
	cleanup_free char *target = realpath(spool_folder, NULL);
	// Without the link, only doctor is worse off.
	if (target && symlink(target, link))
		return;
}

void leftovers_forget(const char *agent_folder, const Wire__Attend *terms)
{
	cleanup_free char *link = link_path(agent_folder, terms);
	unlink(link);
}

static uint64_t size_of_spools(const char *folder)
{
	uint64_t size = 0;
	cleanup_strings struct strings paths = spool_folder_list(folder, NULL);
	array_each(path, paths.items, paths.count) {
		struct stat status;
		if (!stat(*path, &status))
			size += status.st_size;
	}
	return size;
}

static void add_leftover(const char *link, const Wire__Checkup *request, Wire__Reply *reply)
{
	char *folder = realpath(link, NULL);
	if (!folder) {
		if (errno == ENOENT)
			unlink(link);
		return;
	}
	char *dash;
	uint64_t key = strtoull(path_base(link) + strlen(PREFIX), &dash, 16);
	Wire__Leftover *leftover =
		NEW_BODY(Leftover, leftover, .path = folder, .size = size_of_spools(folder),
			 .has_agent = *dash && rendezvous_is_taken(key, dash + 1));
	array_push(reply->leftovers, reply->n_leftovers, leftover);

	cleanup_free char *spool_name = spool_folder_path("", key);
	if (!request->clears_spools || !ends_with(folder, spool_name))
		return;
	if (leftover->has_agent && !request->even_if_in_use)
		return;
	spool_folder_remove(folder, NULL);
	unlink(link);
	leftover->is_cleared = true;
}

void leftovers_list(const char *agent_folder, const Wire__Checkup *request, Wire__Reply *reply)
{
	cleanup_closedir DIR *entries = opendir(agent_folder);
	if (!entries)
		return;
	for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
		if (!starts_with(entry->d_name, PREFIX))
			continue;
		cleanup_free char *link = xasprintf("%s/%s", agent_folder, entry->d_name);
		add_leftover(link, request, reply);
	}
}
