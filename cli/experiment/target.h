// Targets as the user gives them, and the members of an experiment that they mean.
#pragma once

#include "base/selection.h"
#include "cli/experiment/experiment.h"
#include "cli/fleet/slurm.h"

struct target {
	struct strings hosts; // none: the experiment's
	struct strings pids;  // each as typed, since each must match something
	struct strings names;
	struct strings jobs;
	struct job **rules; // the jobs that it has made rules of, in jobs_add
	size_t rule_count;
	struct idset ranks;
	struct strings program;
	struct selection threads;
};

struct targets {
	struct target *items;
	size_t count;
};

struct targets targets_copy(const struct targets *targets);
void targets_clear(struct targets *targets);

#define cleanup_targets __attribute__((cleanup(targets_clear)))

// Asks Slurm about each target's jobs. Replaces them with their plain ids, and gives their nodes
// to a target that names no hosts.
struct error *targets_resolve_jobs(struct fleet *fleet, struct targets *targets);

// Does that for one target, given Slurm's answers.
void target_set_places(struct target *target, struct slurm_places *places);

bool target_names_processes(const struct target *target);
// The target's pids as one list, for a Find request.
char *target_pids(const struct target *target);
bool target_matches(const struct target *target, const struct member *member);

// A member, and the target that chose it.
struct pick {
	struct member *member;
	const struct target *target;
};

struct picks {
	struct pick *items;
	size_t count;
};

static inline void picks_clear(struct picks *picks)
{
	free(picks->items);
}

#define cleanup_picks __attribute__((cleanup(picks_clear)))

// Fails if a host, pid or name of the target matches none of its picks. `absence` ends the message.
struct error *target_check(const struct target *target, const struct picks *picks,
			   const char *absence);
// Chooses among the members. No targets choose all.
struct error *targets_pick(const struct experiment *experiment, const struct targets *targets,
			   bool attached_only, struct picks *ret);
// Like targets_pick, attached or not, and also picks the members that stand for hosts.
struct error *targets_pick_with_hosts(const struct experiment *experiment,
				      const struct targets *targets, struct picks *ret);
// Warns of thread selections that match nothing yet.
struct error *targets_warn_of_threads(struct experiment *experiment, const struct picks *picks);
