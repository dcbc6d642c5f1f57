// Tests whether a table's rows come in rounds over the values of one column.
#include "cli/import/rounds.h"

#include "base/clock.h"

#define WIDEST_GAP_IN_BURST (50 * MILLISECOND)
enum {
	LARGEST_BURST = 16
};

struct round_member {
	size_t round; // the last round in which this member had a row
	UT_hash_handle hh;
	char name[];
};

void rounds_add(struct rounds *rounds, const char *name, int64_t time)
{
	struct round_member *member;
	HASH_FIND_STR(rounds->members, name, member);
	if (!member) {
		member = xcalloc(1, sizeof(*member) + strlen(name) + 1);
		memcpy(member->name, name, strlen(name));
		HASH_ADD_STR(rounds->members, name, member);
		if (rounds->count > 1)
			rounds->latecomers++;
	}
	int64_t gap = time - rounds->time;
	if (member->round == rounds->count) {
		if (rounds->count && rounds->widest_gap >= 0 && gap / 2 > rounds->widest_gap)
			rounds->pauses++;
		rounds->count++;
		rounds->widest_gap = -1;
	} else {
		rounds->widest_gap = MAX(rounds->widest_gap, gap);
	}
	member->round = rounds->count;
	rounds->time = time;
	rounds->rows++;
}

size_t rounds_members(const struct rounds *rounds)
{
	return HASH_COUNT(rounds->members);
}

bool rounds_are_regular(const struct rounds *rounds)
{
	size_t members = rounds_members(rounds);
	return !rounds->latecomers && rounds->rows >= 2 * members &&
	       rounds->rows > (rounds->count - 1) * members;
}

bool rounds_have_pauses(const struct rounds *rounds)
{
	return rounds->pauses && 2 * rounds->pauses >= rounds->count;
}

bool rounds_are_one_burst(const struct rounds *rounds)
{
	if (rounds->count != 1)
		return false;
	return rounds->widest_gap == 0 ||
	       (rounds->rows <= LARGEST_BURST && rounds->widest_gap <= WIDEST_GAP_IN_BURST);
}

void rounds_clear(struct rounds *rounds)
{
	hash_free(rounds->members, free);
}
