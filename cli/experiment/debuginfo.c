// Gets separate debug information to the agents.
#include "cli/experiment/debuginfo.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/debugplaces.h"
#include "base/file.h"
#include "cli/experiment/members.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/files.h"

// A build id is in a note at the start of its file.
enum {
	HEAD = 64 << 10
};

static bool has_build_id(int fd, const char *id)
{
	cleanup_buffer struct buffer bytes = { 0 };
	for (; id[0] && id[1]; id += 2) {
		char digits[] = { id[0], id[1], '\0' };
		char byte = (char)strtol(digits, NULL, 16);
		buffer_append(&bytes, &byte, 1);
	}
	cleanup_free char *head = xrealloc(NULL, HEAD);
	ssize_t got = pread(fd, head, HEAD, 0);
	return got > SELFMAG && !memcmp(head, ELFMAG, SELFMAG) &&
	       memmem(head, got, buffer_text(&bytes), bytes.size);
}

// Opens the debug file on this machine that an agent lacks, or returns -1. In `lacking`, the name
// is the build id.
static int open_here(const struct experiment *experiment, const Wire__Symbol *lacking)
{
	cleanup_strings struct strings places = { 0 };
	array_each(path, experiment->debug_paths.items, experiment->debug_paths.count) {
		cleanup_free char *expanded = file_expand_home(*path);
		if (*lacking->name || starts_with(path_base(expanded), path_base(lacking->object)))
			strings_add(&places, expanded);
		debugplaces_list(expanded, lacking->object, lacking->name, lacking->link, &places);
	}
	array_each(place, places.items, places.count) {
		struct stat status;
		if (stat(*place, &status) || !S_ISREG(status.st_mode))
			continue;
		cleanup_close int fd = open(*place, O_RDONLY | O_CLOEXEC);
		if (has_build_id(fd, lacking->name))
			return take_fd(&fd);
		if (starts_with(path_base(*place), path_base(lacking->object))) {
			cleanup_free char *stale =
				xasprintf("%s is not used: it is of another build than %s", *place,
					  lacking->object);
			strings_add_once(&experiment->fleet->warnings, stale);
		}
	}
	return -1;
}

struct download {
	const char *build_id;
	int fd;
};

static struct error *download(void *argument)
{
	struct download *job = argument;
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (!library)
		return error_new("DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin();
	if (client) {
		job->fd = find(client, job->build_id, 0, NULL);
		end(client);
	}
	dlclose(library);
	return NULL;
}

static bool uses_debuginfod(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && *urls;
}

// Returns whether anything was sent. What has been looked for is not looked for again.
static bool send_lacking(struct experiment *experiment, struct experiment_node *node,
			 const Wire__Symbol *lacking)
{
	struct fleet *fleet = experiment->fleet;
	cleanup_free char *key = xasprintf("%zu %s %s", experiment->debug_paths.count,
					   lacking->name, lacking->object);
	if (!node->host || strings_contain(&node->sought, key) || fleet->loop->cancelled)
		return false;
	strings_add(&node->sought, key);

	struct download job = { lacking->name, open_here(experiment, lacking) };
	cleanup_error struct error *err = NULL;
	if (job.fd < 0 && *lacking->name && uses_debuginfod())
		err = loop_work(fleet->loop, "asking debuginfod", download, &job);
	cleanup_close int fd = job.fd;
	cleanup_free char *written = NULL;
	if (fd >= 0)
		err = files_put(fleet, node->name, fd, "", false, &written);
	if (err)
		strings_add_once(&fleet->warnings, err->message);
	return written != NULL;
}

// Asks the agents what they lack. A job's ranks are one program, so one on each host will do.
static void ask(struct experiment *experiment, struct fanout *fanout)
{
	cleanup_strings struct strings asked = { 0 };
	fanout->bears_losses = true;
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		cleanup_free char *key = xasprintf("%u %s", member->node->id, member->process.name);
		if (member->state != MEMBER_ATTACHED || !member_is_application(member) ||
		    strings_contain(&asked, key))
			continue;
		strings_add(&asked, key);
		Wire__Debug *request = BODY(Debug, debug, .pid = member->process.pid,
					    .paths = experiment->debug_paths.items,
					    .n_paths = experiment->debug_paths.count);
		fanout_send(fanout, member->node->host,
			    MESSAGE(DEBUG, debug, request, .experiment = experiment->wire_id),
			    member->node);
	}
}

struct error *debuginfo_supply(struct experiment *experiment)
{
	// A debug file may refer to a further one, so ask until nothing more has been sent.
	bool again = experiment->debug_paths.count || uses_debuginfod();
	while (again) {
		cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
		ask(experiment, fanout);
		error_free(fanout_wait(fanout, "finding debug information"));
		again = false;
		array_each(call, fanout->calls, fanout->count)
			if ((*call)->reply)
				array_each(lacking, (*call)->reply->symbols,
					   (*call)->reply->n_symbols)
					again |= send_lacking(experiment, (*call)->subject,
							      *lacking);
		TRY(loop_check(experiment->fleet->loop));
	}
	return NULL;
}
