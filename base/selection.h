// Which threads of a process are meant: by number, kernel tid or name. An empty selection is all.
#pragma once

#include "base/idset.h"
#include "base/strings.h"

struct selection {
	struct idset numbers, tids;
	struct strings names; // globs
};

bool selection_is_all(const struct selection *selection);
bool selection_matches(const struct selection *selection, int64_t number, int64_t tid,
		       const char *name);
// Whether a thread born from now on could match, given the next unused number.
bool selection_is_open(const struct selection *selection, uint32_t next_number);

// The form in which a selection is sent and stored, and its inverse.
char *selection_encode(const struct selection *selection);
struct error *selection_decode(const char *text, struct selection *ret);
// For people: "all", "0:3,worker*", "tid 812".
char *selection_format(const struct selection *selection);
void selection_clear(struct selection *selection);

#define cleanup_selection __attribute__((cleanup(selection_clear)))
