// The kinds of collector that there are: built in, and users' plugins.
//
// The shell runs no plugin's code. This machine's agent asks each for its description, when one is
// first wanted.
#pragma once

#include "cli/experiment/experiment.h"

struct type {
	struct collector *model;
	char *path; // NULL if it is built in
	Wire__Plugin *plugin;
	uint32_t serial; // by which a host is known to have it
};

void types_init(struct fleet *fleet);
void types_clear(struct fleet *fleet);
// Loads the plugins in the usual folders, once. One that cannot be loaded is a warning.
void types_discover(struct fleet *fleet);
// It takes the place of any plugin of the same name.
struct error *types_load(struct fleet *fleet, const char *path, const struct type **ret);
// By name, in any letter case, and with any @instance after it.
struct error *types_find(struct fleet *fleet, const char *name, const struct type **ret);
// An error unless a collector, which may be from a saved experiment, can be run.
struct error *types_check(struct fleet *fleet, const struct collector *collector);
// Copies its plugin to the host, unless that has it. False if there is none that fits.
bool types_send(struct host *host, const struct collector *collector);
// For a collector from a file of format version 1: takes its kind and roles from the built-in
// collector of its type. Any other, as a plugin, had records with the default roles.
void types_add_kind(const struct fleet *fleet, struct collector *collector);
struct collector *types_make_model(const Wire__Description *from);
