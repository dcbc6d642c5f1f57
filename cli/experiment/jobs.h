// Slurm jobs as rules. The shell follows each job through the queue and connects to its nodes when
// it runs. The agents there attach to its tasks as they start.
#pragma once

#include "cli/experiment/nodes.h"
#include "db/unattended.h"

struct member;
struct target;
struct targets;

enum job_state {
	JOB_OPEN,
	JOB_SUSPENDED, // by expDetach, or in a file that was restored
	JOB_ENDING,    // it has left the queue, and its last spools are yet to be read
	JOB_OVER,
};

struct job {
	struct job_record record; // its job is "" until a launched srun's allocation is found
	enum job_state state;
	char *slurm_state;   // as squeue last said, or NULL
	struct strings ids;  // that its tasks have had
	bool has_had_tasks;  // as far as this shell knows
	int64_t left_at;     // when it was seen to have left the queue
	bool is_launched;    // a launched program has run srun in it; it ends with that program
	struct member *srun; // that has made the allocation, or NULL

	struct fanout *question; // to Slurm, under way
	bool is_urgent;		 // the next question is not to wait for its turn
	int64_t next_question;
	bool has_warned; // that Slurm does not answer
};

struct job_table {
	struct job **items;
	size_t count;
	bool had_processes;   // at the last tick
	struct strings steps; // that the user has heard of
};

// Asks Slurm about the targets' jobs. Each whole job becomes a rule. As targets_resolve_jobs, it
// then replaces a target's jobs with the ids of those that run, and gives it their nodes.
struct error *jobs_add(struct experiment *experiment, struct targets *targets);
// Takes over a record from the file.
void jobs_add_known(struct experiment *experiment, const struct job_record *record);
// Call when a launched process has executed another program, in case that starts ranks elsewhere.
void jobs_on_exec(struct experiment *experiment, struct member *member, const Wire__Process *now);
// Call when a job's node is lost between steps, as it is when the job ends. If Slurm says that the
// job runs on, the node is connected again.
void jobs_on_node_lost(struct experiment_node *node);
// Forgets all jobs but the first `count`.
void jobs_drop(struct experiment *experiment, size_t count);
// No more tasks join for the jobs that the targets mean whole, until jobs_resume, which also asks
// Slurm at once. No targets mean all jobs.
struct error *jobs_suspend(struct experiment *experiment, const struct targets *targets);
struct error *jobs_resume(struct experiment *experiment);
void jobs_tick(struct experiment *experiment);
void jobs_record(struct experiment *experiment);
void jobs_clear(struct job_table *jobs);

// Whether tasks may yet join, or their data yet come.
bool jobs_are_open(const struct experiment *experiment);
// Whether there are jobs, and all have left the queue.
bool jobs_are_over(const struct experiment *experiment);
bool jobs_are_ending(const struct experiment *experiment);
// Returns Slurm's word for the job's state, or one of over, unknown and "not followed".
const char *jobs_name_state(const struct job *job);
// Returns a text such as "job 4711 (pending)" for the open jobs, or NULL if there are none.
char *jobs_describe(const struct experiment *experiment);
// Whether the node asks Slurm about any job, or about one that is open.
bool jobs_is_login(const struct experiment *experiment, const struct experiment_node *node);
bool jobs_need_login(const struct experiment *experiment, const struct experiment_node *node);
// Whether the node was only in the experiment for jobs, and they are all over.
bool jobs_have_left(const struct experiment *experiment, const struct experiment_node *node);
// Whether a job runs on a node that the shell is not connected to.
bool jobs_lack_a_node(const struct experiment *experiment);

// job_orders.c
// Whether the target means all that will ever join for the job, and not just some of its processes.
bool jobs_is_meant_whole(const struct target *target, const struct job *job);
// Switches a collector for the tasks that are yet to start, in the jobs that the targets mean
// whole.
void jobs_switch(struct experiment *experiment, const struct collector *collector,
		 const struct targets *targets, bool on);
// Gives the rules that an agent has applied to a task, or to a host, that it has adopted.
void jobs_give_rules(struct experiment *experiment, struct member *member);
// Tells an agent what to adopt, and a login host's agent what to have its nodes' agents adopt.
void jobs_tell_node(struct experiment *experiment, struct experiment_node *node);
void jobs_tell_all(struct experiment *experiment);
// Whether a login host's agent is to start an agent on the node.
bool jobs_start_agent_on(const struct experiment *experiment, const struct experiment_node *node);
