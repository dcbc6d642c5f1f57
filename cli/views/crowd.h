// Sets of threads or processes, folded into few words: "host1,host2: 0:298; host2: 299".
#pragma once

#include "db/query/query.h"

struct crowd {
	struct crowd_part *table;
};

// A thread below 0 stands for its whole process.
void crowd_add(struct crowd *crowd, const struct choice *choice, int32_t thread);
// Leaves the crowd empty.
char *crowd_take(struct crowd *crowd);
// The one host, process, rank or thread that a group is of.
char *crowd_name(const struct group *group, enum who_level level);
