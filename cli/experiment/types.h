// The kinds of collector that there are: built in, and users' plugins.
//
// The shell runs no plugin's code. This machine's agent asks each for its description, when one is
// first wanted.
#pragma once

#include "cli/experiment/experiment.h"

struct type {
	struct collector *model;
	Wire__Description *description; // from which the model is made; it also lists metrics
	char *path;			// NULL if it is built in
	Wire__Plugin *plugin;
	Wire__Plugin *other_build; // of the plugin, for another processor; or NULL
	uint32_t serial;	   // tells the versions of plugins apart in each host's `plugins`
};

struct types {
	struct fleet *fleet; // whose local agent describes plugins
	struct type *items;
	size_t count;
	struct strings broken_plugins; // the error of each plugin that could not be loaded
	bool has_discovered;
	uint32_t last_serial;
};

void types_init(struct types *types, struct fleet *fleet);
void types_clear(struct types *types);
// Loads the plugins in the usual folders, once. One that cannot be loaded is a warning.
void types_discover(struct types *types);
// Loads a plugin, which takes the place of any collector of the same name.
struct error *types_load(struct types *types, const char *path, const struct type **ret);
// By name, in any letter case, and with any @instance after it.
struct error *types_find(struct types *types, const char *name, const struct type **ret);
// Fails unless a collector, which may be from a saved experiment, can be run.
struct error *types_check(struct types *types, const struct collector *collector);
bool types_is_plugin(const struct types *types, const struct collector *collector);
// Copies the programs that the collector needs to the host, unless it has them already. Returns
// false if no known type fits the collector. With a NULL host, it only checks that.
bool types_send(const struct types *types, struct host *host, const struct collector *collector);
// Adds the programs that these collectors need to a job's orders.
void types_add_programs(const struct types *types, struct collector *const *collectors,
			size_t count, const struct host *host, Wire__Orders *orders);
// For a collector from a file of format version 1: takes its kind and roles from the built-in
// collector of its type. Any other, as a plugin, had records with the default roles.
void types_add_kind(const struct types *types, struct collector *collector);
struct collector *types_make_model(const Wire__Description *from);
