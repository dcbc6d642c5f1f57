// Where in a folder the separate debug information of a program or library may lie.
#pragma once

#include "base/strings.h"

// The build id and the debuglink may be "".
void debugplaces_list(const char *folder, const char *path, const char *build_id, const char *link,
		      struct strings *ret);
