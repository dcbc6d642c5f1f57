// Slurm's jobs: where they run, as squeue on a login host says. That host's agent does the asking.
#pragma once

#include "cli/fleet/fleet.h"

// Where the running parts of some jobs are.
struct slurm_places {
	struct strings ids; // as their tasks have them
	struct strings nodes;
	char state[32]; // of the last job: "running" if any part is, or as squeue says, or "over"
};

void slurm_places_clear(struct slurm_places *places);

#define cleanup_places __attribute__((cleanup(slurm_places_clear)))

// Splits 4711@login. Without a login host, that is this machine.
void slurm_split_job(const char *typed, char **job, char **login);
// Returns the "user@" with which the login host is reached, and so its nodes; or "".
char *slurm_user_of(const char *login);
// Adds the plain id with which a job, a step or a component begins, unless the list has it.
void slurm_add_task_job(struct strings *ids, const char *job);

// Connects to the login host, and asks about a job that is named without a step.
struct error *slurm_ask(struct fleet *fleet, const char *login, const char *job, Wire__Reply **ret);
// Adds the running jobs and their nodes, which the fleet can then reach through Slurm.
struct error *slurm_read_answer(struct fleet *fleet, const char *login, const Wire__Reply *answer,
				struct slurm_places *ret);
// Does both for a job or a step as the user typed it, which must be running.
struct error *slurm_find_job(struct fleet *fleet, const char *typed, struct slurm_places *ret);
// A task does not know which component of a heterogeneous job it is in, and srun must be told. This
// asks Slurm about the tasks' jobs or steps, if Slurm is here and still has them. "" is ignored.
void slurm_note_components(struct fleet *fleet, const struct strings *jobs);
