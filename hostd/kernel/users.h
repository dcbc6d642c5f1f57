// The names of users. getpwuid is of no use: in a static program it loads the host's own libraries,
// and crashes with any other version of glibc.
#pragma once

#include <sys/types.h>

// Returns the user's name, or the number if there is none. Call from one thread only.
char *users_name(uid_t uid);
