// The rules that say which threads a collector or a breakpoint covers. Each switches a selection of
// threads on or off, and the last rule that matches a thread decides.
#pragma once

#include "base/selection.h"
#include "protocol/frame.h"

struct decoded_rule {
	bool on;
	struct selection threads;
};

struct ruleset {
	struct decoded_rule *items;
	size_t count;
};

// Appends to *ret, which must be cleared even if this fails.
struct error *ruleset_decode(Wire__Rule *const *rules, size_t count, struct ruleset *ret);
bool ruleset_covers(const struct ruleset *rules, int64_t number, int64_t tid, const char *name);
// Whether any rule selects threads by name, so that renaming a thread can change its coverage.
bool ruleset_has_names(const struct ruleset *rules);
void ruleset_clear(struct ruleset *rules);
