// The live display: its server, and the opening of a browser on it.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

struct gui {
	struct server *server;	 // once it has been asked for
	struct strings doorways; // files that lead a browser to it
};

// Replies with the address of the view, or with none that of the overview.
struct error *gui_open(struct invocation *call, const struct profile *profile);
// After all experiments have been closed.
void gui_close(struct gui *gui);
