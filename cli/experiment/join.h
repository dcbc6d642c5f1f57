// Brings processes into an experiment: finds them on their hosts, or launches them.
// What these add is marked to join; members_sync makes it so.
#pragma once

#include "cli/experiment/target.h"

// Picks what the targets mean, adding what is not yet a member.
struct error *join_targets(struct experiment *experiment, const struct targets *targets,
			   struct picks *ret);
// Adds those of the members' processes that still run. The members may be another experiment's.
// A host that cannot be reached is a warning.
struct error *join_again(struct experiment *experiment, const struct members *members);
struct error *join_launch(struct experiment *experiment, const char *host,
			  const struct strings *program, struct member **ret);
// Adds the hosts that a target means. The experiment may be NULL.
void join_hosts_of(const struct experiment *experiment, const struct target *target,
		   struct strings *ret);
// Asks hosts, which must be connected, for the processes that a target names.
void join_send_find(struct fanout *fanout, struct host *host, const struct target *target,
		    void *subject);
// Picks the members that stand for the targets' hosts, or with no targets the experiment's hosts.
struct error *join_hosts_themselves(struct experiment *experiment, const struct targets *targets,
				    struct picks *ret);
// Like members_add, but a new member gets the collectors that cover the whole experiment.
struct member *join_add(struct experiment *experiment, struct experiment_node *node,
			const Wire__Process *process);
// Like target_check, but skips hosts that are down: they have been reported already.
struct error *join_check(const struct fleet *fleet, const struct target *target,
			 const struct picks *picks, const char *absence);
