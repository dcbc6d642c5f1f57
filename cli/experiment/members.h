// The processes of an experiment: adding them, keeping their agents up to date, letting them go.
#pragma once

#include "cli/experiment/experiment.h"

struct members {
	struct member **items;
	size_t count;
};

static inline void members_clear(struct members *members)
{
	free(members->items);
}

#define cleanup_members __attribute__((cleanup(members_clear)))

// The member for a process, new or known, marked to join at the next members_sync.
struct member *members_add(struct experiment *experiment, struct experiment_node *node,
			   const Wire__Process *found);
// Takes over the process's strings and rules, and does not record it.
struct member *members_add_known(struct experiment *experiment, const struct process *process,
				 enum member_state state);
void members_set_state(struct experiment *experiment, struct member *member,
		       enum member_state state);
// One that is known only from a file.
struct member *members_add_ended(struct experiment *experiment, struct experiment_node *node,
				 int32_t pid, const char *name);
// The host itself. If it attaches, and is connected, it is marked to join.
struct member *members_get_host(struct experiment *experiment, struct experiment_node *node,
				bool attaches);
// It is neither a host nor a launcher of ranks.
bool member_is_application(const struct member *member);
void member_free(struct member *member);
struct member *members_find_attached(const struct experiment_node *node, int32_t pid);
size_t members_count(const struct experiment *experiment, enum member_state state);
// Of the application.
struct members members_in_state(const struct experiment *experiment, enum member_state state);
// As from wait(2): of the first launched program that failed, else of any; -1 if none has ended.
int members_exit_status(const struct experiment *experiment);
// The same process in another experiment, if that is attached to it.
struct member *members_twin(const struct experiment *other, const struct member *member);
void members_mark_changed(struct experiment *experiment);

// Tells the agents about every member that has changed, and waits for them.
struct error *members_sync(struct experiment *experiment);
// Tells the agents that a failed command is undone: these members are ended, those are let go, and
// the others are brought up to date. After Ctrl-C, it waits only briefly for the replies.
void members_undo(struct experiment *experiment, const struct members *to_end,
		  const struct members *to_release);
struct error *members_sync_one(struct experiment *experiment, struct member *member);
// The same for a forked child, from a callback.
void members_sync_child(struct experiment *experiment, struct member *child);
void members_abandon_joins(struct experiment *experiment);
// Their rules stay, so that a saved experiment remembers what was on.
struct error *members_release(struct experiment *experiment, const struct members *members,
			      bool kill);
void members_on_ended(struct experiment *experiment, struct member *member, int status);
// Hosts themselves, which members_count and members_in_state leave out.
size_t members_count_hosts(const struct experiment *experiment, enum member_state state);
// In any state.
size_t members_count_processes(const struct experiment *experiment);
