// openGui: the experiment in the browser.
#include "cli/gui/gui.h"

static struct error *run(struct invocation *call)
{
	return gui_open(call, NULL);
}

const struct command cmd_open_gui = {
	.name = "openGui",
	.position = 280,
	.usage = "[-x ID] [--port N]",
	.summary = "follow the experiment in the browser",
	.details = "It prints the page's address, and starts $BROWSER, or the desktop's. The page "
		   "can only read, and ends with expsh. Its address holds a secret token.",
	.example = "openGui",
	.takes = TAKES_ANY_EXPERIMENT,
	.options = OPTION_PORT,
	.run = run,
};
