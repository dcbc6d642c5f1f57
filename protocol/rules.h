// Rules, decoded: the last that matches a thread says whether it is covered.
#pragma once

#include "base/selection.h"
#include "protocol/frame.h"

struct ruleset {
	struct decoded_rule {
		bool on;
		struct selection threads;
	} * items;
	size_t count;
};

struct error *ruleset_decode(Wire__Rule *const *rules, size_t count, struct ruleset *ret);
bool ruleset_covers(const struct ruleset *rules, int64_t number, int64_t tid, const char *name);
bool ruleset_has_names(const struct ruleset *rules);
void ruleset_clear(struct ruleset *rules);
