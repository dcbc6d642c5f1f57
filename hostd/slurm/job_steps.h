// A login host's part in unattended collection. It waits for jobs to run, and starts one step in
// each, whose tasks are the agents of its nodes. A job that is requeued gets a new step.
#pragma once

#include "base/strings.h"
#include "hostd/slurm/queue.h"

struct job_steps {
	char *folder; // of the orders and of a copy of the agent; or NULL before any orders
	Wire__Message *orders; // as the shell has sent them
	Wire__Message *written;
	struct job_step *steps;
	uint64_t answers_seen; // how many answers the jobs' queries had at the last look
	bool is_over;	       // all the jobs have left the queue
};

// Takes new orders, which replace the last. `skew` is as in Orders.
struct error *job_steps_set_orders(struct job_steps *job_steps, const Wire__Message *orders,
				   int64_t skew);
// Keeps asking about the jobs, and acts on new answers. Adds what the user should know.
void job_steps_work(struct job_steps *job_steps, struct job_query **queries,
		    struct strings *warnings);
// With `ends_agents` the orders are removed, upon which the nodes' agents end by themselves. An
// srun is never killed, as Slurm would then kill its agents before they could clean up.
void job_steps_clear(struct job_steps *job_steps, bool ends_agents);
