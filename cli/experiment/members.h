// The processes of an experiment: adding them, keeping their agents up to date, letting them go.
#pragma once

#include "cli/experiment/nodes.h"
#include "db/record.h"

enum member_state {
	MEMBER_ATTACHED,
	MEMBER_RELEASED,
	MEMBER_LOST,
	MEMBER_ENDED,
	MEMBER_STATES,
};

// A process in the experiment; or a host itself, for the collectors that measure hosts.
struct member {
	struct process process;
	struct experiment_node *node;
	enum member_state state;       // changed only by members_set_state
	bool launched;		       // started by expsh, or forked by a process that was
	bool is_adopted;	       // its agent has attached to it unasked, as a job's task
	bool is_launcher;	       // an mpirun or srun, which is no part of the application
	int32_t gate;		       // the pid of the sleep that holds a launched rank back, or 0
	bool has_run;		       // false while it is held before its first instruction
	struct strings program;	       // its arguments, if expsh started it directly
	struct strings found_as;       // the patterns of -n that matched it on its host
	bool joining;		       // the agent has yet to be told to attach
	bool changed;		       // the agent has yet to be told what is now wanted
	Wire__Configure *known;	       // its threads' earlier numbers, while it joins again
	Wire__Placed *placed;	       // the agent's last report on its breakpoints
	Wire__HookStates *hook_states; // and on its collectors' hooks
	struct rules detached_rules;   // what expDetach took off, for expEnable to put back
	UT_hash_handle hh;	       // in its node's by_pid
};

// All members that an experiment has ever had.
struct member_table {
	struct member **items; // a member's process id is its index plus 1
	size_t count;
	size_t processes_in_state[MEMBER_STATES];
	struct join *joins;		     // forked children whose agent has yet to reply
	struct rank_arrivals *rank_arrivals; // set while a launcher's ranks are awaited
};

// A choice of members. It owns the array, but not the members.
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
// The member for a process that the agent of this stream has attached to by itself.
struct member *members_add_adopted(struct experiment *experiment, const struct stream *stream,
				   const Wire__Process *found);
// Adds a member without writing it to the file. Takes over the process's strings and rules.
struct member *members_add_known(struct experiment *experiment, const struct process *process,
				 enum member_state state);
void members_set_state(struct experiment *experiment, struct member *member,
		       enum member_state state);
// Call when the member's agent has let it go, or is out of reach.
void members_lose(struct experiment *experiment, struct member *member);
// Adds a process that is known only from an imported file.
struct member *members_add_ended(struct experiment *experiment, struct experiment_node *node,
				 int32_t pid, const char *name);
// The member that stands for the host itself. With `attaches`, a connected host is marked to join.
struct member *members_get_host(struct experiment *experiment, struct experiment_node *node,
				bool attaches);
// Whether the member is neither a host nor a launcher of ranks.
bool member_is_application(const struct member *member);
void member_free(struct member *member);
// The last member that has had the pid, in any state.
struct member *members_find_latest(const struct experiment_node *node, int32_t pid);
struct member *members_find_attached(const struct experiment_node *node, int32_t pid);
// Counts processes, and not the members that stand for hosts.
size_t members_count(const struct experiment *experiment, enum member_state state);
// The application's processes that are in this state.
struct members members_in_state(const struct experiment *experiment, enum member_state state);
// The wait(2) status of the first launched program that failed; else 0, or -1 if none has ended.
int members_exit_status(const struct experiment *experiment);
// The other experiment's member for the same process, if that experiment is attached to it.
struct member *members_twin(const struct experiment *other, const struct member *member);
void members_mark_changed(struct experiment *experiment);

// Tells the agents about every member that has changed, and waits for them.
struct error *members_sync(struct experiment *experiment);
// Undoes a failed command on the hosts: ends and releases the given members, and brings the others
// up to date. After Ctrl-C, it waits only briefly for the replies.
void members_undo(struct experiment *experiment, const struct members *to_end,
		  const struct members *to_release);
struct error *members_sync_one(struct experiment *experiment, struct member *member);
// Tells the agent about a forked child without waiting, so that a callback may use it.
void members_sync_child(struct experiment *experiment, struct member *child);
// These two tell the agent of a change, or to let the member go, and await no reply.
void members_sync_in_background(struct experiment *experiment, struct member *member);
void members_release_in_background(struct experiment *experiment, struct member *member);
// Fills in what is wanted of any process with these rules. Unless the host is NULL, it is sent the
// programs that the collectors need.
void members_describe_wanted(const struct experiment *experiment, const struct rules *rules,
			     struct host *host, Wire__Configure *wanted);
// Stops waiting for the replies to members_sync_child.
void members_abandon_joins(struct experiment *experiment);
// Lets the members go, or kills them. Their rules stay, so that a saved experiment remembers what
// was on.
struct error *members_release(struct experiment *experiment, const struct members *members,
			      bool kill);
// Lets the member go, but leaves it stopped, for a debugger. The experiment's pause goes on.
struct error *members_lend(struct experiment *experiment, struct member *member);
void members_on_ended(struct experiment *experiment, struct member *member, int status);
// Counts the members that stand for hosts, which members_count and members_in_state leave out.
size_t members_count_hosts(const struct experiment *experiment, enum member_state state);
// Counts processes in any state.
size_t members_count_processes(const struct experiment *experiment);
