// Lists of ranks as short texts: "3,8:15,20:60:4". A range is inclusive, and may have a step.
#pragma once

#include "base/strings.h"

enum {
	RANKLIST_LONGEST_TEXT = 4000,
	RANKLIST_MOST_RANKS = 1 << 21,
};

struct ranklist {
	int32_t *items;
	size_t count;
};

// Sorts the ranks, of which none may be negative, and adds as many texts as it takes to list them.
void ranklist_format(struct ranklist *ranks, struct strings *ret);
// Returns false for a text that is no list, or has more than RANKLIST_MOST_RANKS.
bool ranklist_parse(const char *text, struct ranklist *ret);
void ranklist_clear(struct ranklist *ranks);

#define cleanup_ranklist __attribute__((cleanup(ranklist_clear)))
