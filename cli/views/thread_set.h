// Sets of threads or processes, written in few words: "host1,host2: 0:298; host2: 299".
#pragma once

#include <jansson.h>

#include "db/query/query.h"

struct thread_set {
	struct process_threads *processes;
};

// Adds one thread of the process. A thread below 0 stands for the whole process.
void thread_set_add(struct thread_set *set, const struct choice *choice, int32_t thread);
// Returns the set as text, and leaves the set empty.
char *thread_set_take_text(struct thread_set *set);
// Names the one host, process, rank or thread that a group belongs to, in the same words.
char *thread_set_name_group(const struct group *group, enum who_level level);
// Returns a JSON object with a thread's host, pid, rank and number.
json_t *thread_set_describe_member(const struct choice *choice, int32_t thread);
