// Tests a breakpoint's condition for a thread that is stopped.
#pragma once

#include "base/expr.h"
#include "hostd/control/tracee.h"

// What a condition can refer to.
struct arrival {
	const struct tracee *tracee;
	const struct registers *registers;
	const Wire__Site *site; // NULL at a signal or a watchpoint
	int32_t number;		// the thread's, in the experiment
	int64_t hits;
};

// Returns whether the thread is to stop, as it is if the condition is NULL. A condition that cannot
// be evaluated stops it too, and then *remark says why.
bool condition_holds(const struct expr *condition, const struct arrival *arrival,
		     const char **remark);
