// Whole-file reads, and writes that appear under their name either complete or not at all.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Appends the file, relative to a folder's descriptor or AT_FDCWD, and refuses one over the limit.
struct error *file_read(int folder, const char *path, size_t limit, struct buffer *ret);
struct error *file_write_all(int fd, const void *bytes, size_t size);
// The path, with the user's home in place of a leading "~/".
char *file_expand_home(const char *path);
// Where expsh keeps what outlasts it: history, and unsaved experiments.
char *file_state_folder(void);
// Creates a folder and its missing parents, for the user alone.
struct error *file_make_folders(const char *path);

// A file in the making, beside the one that it will become.
struct draft {
	char *path, *final_path;
	int fd;
	bool replace;
};

struct error *draft_open(const char *final_path, bool replace, struct draft **ret);
// Syncs the draft and gives it its name.
struct error *draft_publish(struct draft *draft);
// Removes the draft, unless it was published.
void draft_free(struct draft *draft);

DEFINE_CLEANUP(struct draft *, draft_free)
#define cleanup_draft CLEANUP(draft_free)
