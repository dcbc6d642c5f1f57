// What several commands do alike.
#pragma once

#include "cli/shell/shell.h"

// Refuses an unknown collector among the operands, before anything has been done.
struct error *attaching_check(const struct invocation *call);
// Joins the targets, and puts the operands' collectors on them, with the parameters.
struct error *attaching_apply(struct invocation *call, struct experiment *experiment);
// Focuses and announces a new experiment; after an error, closes it as if it had never been.
struct error *creating_finish(struct invocation *call, struct experiment *experiment,
			      struct error *err);
// A command for all experiments has failed in this one. Warns that those before it were changed,
// and passes the error on.
struct error *failed_among_experiments(struct invocation *call, const struct experiment *failed,
				       struct error *err);
// "2 processes on host1,host2"
char *describe_attached(const struct experiment *experiment);

// Waits until one of the invocation's experiments stops, or all have ended, and replies why.
struct error *await_stop(struct invocation *call, int64_t deadline);
// An error unless the experiment has processes under its control.
struct error *require_attached(const struct experiment *experiment);
// The file and host of expSave and expRestore. The host is NULL for this machine.
struct error *file_and_host(const struct invocation *call, const char *operand, char **path,
			    const char **host);
// Asks the agents for names in the processes that were picked. Each reply's call has its member.
struct error *ask_symbols(struct experiment *experiment, const struct picks *picks,
			  Wire__Symbols__Kind kind, const char *pattern, struct fanout **ret);
// The numbers among the operands, of which each must match one that exists.
struct error *choose_numbers(const struct invocation *call, const char *noun,
			     const struct idset *existing, struct idset *ret);
