// The parameters `hooks` and `seccomp`, which say how an experiment may hook its processes. They
// are not saved: a restored experiment may meet other programs.
#pragma once

#include "base/error.h"
#include "protocol/frame.h"

struct hooking {
	Wire__Hooking best;  // the best mechanism that may be used
	bool trusts_seccomp; // the user vouches for filters that cannot be read
};

// Gives the settings of a new experiment, which takes `hooks` from $EXPSH_HOOKS.
struct error *hooking_defaults(struct hooking *ret);
struct error *hooking_set_hooks(struct hooking *hooking, const char *value);
struct error *hooking_set_seccomp(struct hooking *hooking, const char *value);
const char *hooking_hooks_value(const struct hooking *hooking);
const char *hooking_seccomp_value(const struct hooking *hooking);
