// Collection that goes on without the shell: its parameters, its beginning and its end.
// links.h keeps the hosts connected meanwhile, and streams.h stores each message once.
#pragma once

#include "cli/experiment/nodes.h"
#include "db/unattended.h"

struct unattended {
	struct unattended_terms wanted;	 // as the parameters say
	struct unattended_record record; // as the file and the agents have it
	bool is_followed; // this shell keeps the hosts connected; false after a mere expRestore
	bool is_settling; // a command waits for the links
	bool has_warned_of_jobs;
	size_t committed_collectors; // how many of the experiment's collectors are surely in its
				     // file
};

void unattended_init(struct unattended *unattended);
void unattended_clear(struct unattended *unattended);
// Takes over what a file has recorded, and clears the state.
void unattended_restore(struct experiment *experiment, struct unattended_state *state);

struct unattended_terms unattended_terms_copy(const struct unattended_terms *terms);
// Each sets the parameter of its name. unattended_apply then puts it in force.
struct error *unattended_set_duration(struct unattended_terms *terms, const char *value);
struct error *unattended_set_spool_dir(struct unattended_terms *terms, const char *value);
struct error *unattended_set_spool_size(struct unattended_terms *terms, const char *value);

// Begins, changes or ends unattended collection as the parameters say. While it lasts, this also
// commits the experiment's definition, which a later shell needs for any data that follows.
struct error *unattended_apply(struct experiment *experiment);
// Tries every host that may have data, and fetches it.
struct error *unattended_catch_up(struct experiment *experiment);
// Fetches what is left, and has the agents remove their spools. If a host that may still be
// collecting cannot be reached, nothing is removed, and the error says so.
struct error *unattended_end(struct experiment *experiment);
// Call before the experiment is closed, if the agents are to go on.
struct error *unattended_commit_last(struct experiment *experiment);
// Whether anything may yet come from an agent, so that closing the experiment should let them go
// on.
bool unattended_goes_on(const struct experiment *experiment);

// The request that an agent gets, but for its node and stream. It borrows the experiment's strings.
Wire__Attend unattended_describe_terms(const struct experiment *experiment);
// Whether the user has named a spool_dir, through which a login host may read its nodes' spools.
bool unattended_is_shared(const struct experiment *experiment);
// Whether the shell should be connected to the node.
bool unattended_needs(const struct experiment *experiment, const struct experiment_node *node);
// Whether the shell is trying to get back to a host that goes on collecting.
bool unattended_is_reconnecting(const struct experiment *experiment);
// Adds a warning for the command under way if some hosts have data that is not in the file.
void unattended_warn_of_unfetched(const struct experiment *experiment);
