// Asks Slurm's squeue about jobs, without blocking, and rarely: its controller serves the whole
// cluster. The longer a job stays as it is, and the more queries fail, the longer the pauses.
#pragma once

#include "base/child.h"
#include "protocol/frame.h"

// All queries about one job.
struct job_query {
	Wire__Queue *question;
	struct child squeue;
	bool is_wanted;	     // another answer is to be got when it is due
	int64_t asked_at;    // when the last query was started
	int64_t changed_at;  // when the answer was last news
	int64_t pause;	     // from one query to the next
	Wire__Reply *answer; // the latest, or NULL; with an error, the job's state is unknown
	uint64_t answer_count;
	uint64_t *requests; // the ids of the shell's requests that await the next answer
	size_t request_count;
	struct job_query *next;
};

// Asks for another answer about a job. A question that is not paced is asked at once.
struct job_query *queue_want(struct job_query **queries, const Wire__Queue *question);
// Does what is due, and lowers `wake` to when more will be. Returns whether an answer has come.
bool queue_work(struct job_query *query, int64_t *wake);
void queue_clear(struct job_query **queries);

// Adds the jobs in squeue's output. Given a component, such as 4711+1, it leaves the others out.
void queue_parse(const char *output, const char *job, Wire__Reply *ret);
