// The folders of unsaved experiments, and the files that killed shells left there.
#pragma once

#include "base/error.h"
#include "base/strings.h"

enum unsaved_kind {
	UNSAVED_EXPERIMENT,
	UNSAVED_SCRATCH, // never taken for a leftover
};

// A new, empty, claimed file.
struct error *unsaved_create(char **path, int *fd);
// A new, empty scratch file in the same folder.
struct error *unsaved_create_scratch(char **path);
// The usual folder first, and then all others that may have room when that one is full.
void unsaved_list_all_folders(struct strings *ret);
// Gives the path of a new, empty file in one of those folders. Only the user can read the file.
struct error *unsaved_create_in(const char *folder, enum unsaved_kind kind, char **path);
bool unsaved_is_leftover(const char *path);
void unsaved_list_leftovers(struct strings *ret);
