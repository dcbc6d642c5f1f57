// The folder of unsaved experiments, and the lock by which a live shell's file is told from one
// that a killed shell left behind.
#pragma once

#include "base/error.h"
#include "base/strings.h"

// A new, empty, claimed file.
struct error *unsaved_create(char **path, int *fd);
// A new, empty file in the same folder, that is never taken for a leftover.
struct error *unsaved_create_scratch(char **path);
// The claim lasts until the descriptor is closed. False if somebody else has it.
bool unsaved_claim(int fd);
bool unsaved_is_claimed(const char *path);
bool unsaved_is_leftover(const char *path);
void unsaved_list_leftovers(struct strings *ret);
