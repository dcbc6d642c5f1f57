// The name by which a process's program was started.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Returns whether that was a link with another name than the file's. The caller then frees the
// file's path and the link's name.
bool program_name_of_link(pid_t pid, char **path, char **name);
