// The main loop of a worker, which is the only kind of process in which a user's code runs.
#pragma once

// A worker is started with these descriptors: a socket to the agent, and the plugin's file.
enum {
	PLUGIN_CHANNEL = 3,
	PLUGIN_CODE = 4
};

int plugin_serve(void);
