// The inside of a worker: the one kind of process in which a user's code runs.
#pragma once

// It is started with these descriptors: its line to the agent, and the plugin's file.
enum {
	PLUGIN_CHANNEL = 3,
	PLUGIN_CODE = 4
};

int plugin_serve(void);
