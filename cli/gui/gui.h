// The live display: its server, and the opening of a browser on it.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

struct gui {
	struct server *server;	       // NULL until the page is first opened
	struct strings redirect_files; // private HTML files that send a browser to the page
};

// Starts the server if need be, and replies with the view's URL. With no profile, that is the URL
// of the overview, or after -gui of a snapshot.
struct error *gui_open(struct invocation *call, const struct profile *profile);
// After all experiments have been closed.
void gui_close(struct gui *gui);
