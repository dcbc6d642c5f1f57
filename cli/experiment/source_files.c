// Fetches source files.
#include "cli/experiment/source_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/host.h"

enum {
	MOST_ATTEMPTS = 6,
	LARGEST_FILE = 16 << 20
};

static char *read_here(const char *path)
{
	struct stat status;
	cleanup_buffer struct buffer text = { 0 };
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	cleanup_error struct error *err = file_read(AT_FDCWD, path, LARGEST_FILE, &text);
	return err ? NULL : buffer_take(&text);
}

// Looks in the folders for ever shorter ends of the path, and reads the first file that it finds.
static char *read_in_folders(const struct strings *folders, const char *path)
{
	for (const char *tail = path; tail; tail = strchr(tail + 1, '/')) {
		array_each(folder, folders->items, folders->count) {
			cleanup_free char *home = file_expand_home(*folder);
			cleanup_free char *place = xasprintf("%s/%s", home, tail);
			char *text = read_here(place);
			if (text)
				return text;
		}
	}
	return NULL;
}

void sources_add_member(struct sources *sources, const struct member *member)
{
	const struct host *host = fleet_find_host(sources->experiment->fleet, member->node->name);
	if (!host || host->state != HOST_UP || sources->hosts.count >= MOST_ATTEMPTS)
		return;
	if (member->state == MEMBER_ATTACHED) { // it may be in a container
		strings_add(&sources->hosts, host->name);
		strings_addf(&sources->roots, "/proc/%d/root/", member->process.pid);
	}
	strings_add(&sources->hosts, host->name);
	strings_add(&sources->roots, "");
}

static void finish_file(struct sources *sources, char *text)
{
	array_push(sources->texts.items, sources->texts.count, text);
	sources->attempt = 0;
}

static void on_piece(struct fanout *fanout)
{
	struct sources *sources = fanout->context;
	const Wire__Reply *reply = fanout->calls[0]->reply;
	if (!reply || *reply->error || reply->size > LARGEST_FILE) {
		buffer_clear(&sources->text);
		sources->attempt++;
	} else {
		buffer_append(&sources->text, reply->data.data, reply->data.len);
		if (!reply->data.len || sources->text.size >= reply->size)
			finish_file(sources, buffer_take(&sources->text));
	}
	fanout_free(take_ptr(sources->fanout));
	sources_fetch(sources);
}

void sources_fetch(struct sources *sources)
{
	struct fleet *fleet = sources->experiment->fleet;
	while (sources->texts.count < sources->files.count) {
		const char *file = sources->files.items[sources->texts.count];
		bool is_new_file = !sources->attempt && !sources->text.size;
		char *text = NULL;
		if (is_new_file)
			text = read_in_folders(&sources->experiment->source_paths, file);
		if (text || sources->attempt == sources->hosts.count) {
			finish_file(sources, text ?: read_here(file));
			continue;
		}
		cleanup_free char *path =
			xasprintf("%s%s", sources->roots.items[sources->attempt], file);
		sources->fanout = fanout_new(fleet);
		fanout_send(sources->fanout,
			    fleet_find_host(fleet, sources->hosts.items[sources->attempt]),
			    MESSAGE(READ_FILE, read_file,
				    BODY(ReadFile, read_file, .path = path,
					 .offset = sources->text.size)),
			    NULL);
		fanout_then(sources->fanout, on_piece, sources);
		return;
	}
	sources->is_done = true;
	if (sources->then)
		sources->then(sources->context);
}

void sources_clear(struct sources *sources)
{
	if (sources->fanout)
		fanout_free(sources->fanout);
	strings_clear(&sources->files);
	strings_clear(&sources->texts);
	strings_clear(&sources->hosts);
	strings_clear(&sources->roots);
	buffer_clear(&sources->text);
}
