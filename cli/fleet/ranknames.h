// Which of a host's processes are MPI ranks, so that a message about a pid can name its rank.
#pragma once

#include <stdint.h>

struct rank_names {
	struct rank_name *by_pid;
};

// A rank below 0 says that the process is none.
void rank_names_set(struct rank_names *names, int32_t pid, int32_t rank);
// Returns a copy of the message, with "rank 3, pid 4121" in place of each "pid 4121" of a rank.
char *rank_names_insert(const struct rank_names *names, const char *message);
void rank_names_clear(struct rank_names *names);
