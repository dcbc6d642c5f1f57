// An experiment's collectors: their parameters, and the rules that put them on threads.
#pragma once

#include "cli/experiment/target.h"

// By name, in any letter case.
struct collector *collectors_find(const struct experiment *experiment, const char *name);
// Finds the collector of that name, or adds one.
struct error *collectors_get(struct experiment *experiment, const char *name,
			     struct collector **ret);

// Fails if the name is that of a new probe, which only setProbe may add. The experiment may be
// NULL.
struct error *collectors_check_not_probe(const struct experiment *experiment, const char *name);
// Applies "[collector::]name=value". Without a collector's name, it sets the parameter in those of
// `among` that have it; or if `count` is 0, in all of the experiment's collectors that do.
struct error *collectors_set_param(struct experiment *experiment, const char *assignment,
				   struct collector *const *among, size_t count);

// Whether only views use the parameter, so that setting it changes no file.
bool collectors_is_view_param(const char *assignment);
// Adds the names of the parameters that belong to the experiment itself.
void collectors_list_common_params(struct strings *ret);
// Switches a collector on or off for what was picked. With no picks, for processes yet to join.
struct error *collectors_switch(struct experiment *experiment, struct collector *collector,
				const struct picks *picks, bool on);
// The last matching rule wins, so a new one replaces those that it hides. An empty `threads` means
// all threads.
void collectors_add_rule(struct rules *rules, uint32_t collector, bool on, const char *threads);
// Puts back what a bare expDetach took off the members that are attached again.
void collectors_put_back_detached(struct experiment *experiment);
// Whether any process that has not ended has a rule for it.
bool collectors_is_wanted(const struct experiment *experiment, const struct collector *collector);

// Gives a new member the collectors that cover the whole experiment.
void collectors_give_to_newcomer(const struct experiment *experiment, struct member *member);
// Gives a forked child the collectors that cover all threads of its parent.
void collectors_give_to_child(const struct experiment *experiment, const struct member *parent,
			      struct member *child);
// Notes which collectors now cover all of the experiment, and writes them all down.
void collectors_record(struct experiment *experiment);
// Adds a copy of the model. Its name is the model's type, with any @instance of `name`.
struct error *collectors_add(struct experiment *experiment, const struct collector *model,
			     const char *name, struct collector **ret);
