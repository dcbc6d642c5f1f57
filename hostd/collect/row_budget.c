// Decides when a host may send its summed rows.
#include "hostd/collect/row_budget.h"

#include <sys/param.h>
#include <sys/random.h>

// A quiet host saves up the rows of this long, so that a short burst keeps its detail.
#define MOST_SAVED (2 * SECOND)
// Rows that are held are lost with their host. They are sent after this long, whatever the budget.
#define LONGEST_HOLD (300 * SECOND)
// A host that may send again this soon has room in its budget, and stops holding.
#define SHORTEST_HOLD (3 * SLICE)

static double random_fraction(void)
{
	uint16_t bits = UINT16_MAX;
	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) < 0)
		return 1;
	return (double)bits / UINT16_MAX;
}

static int64_t time_to_earn(const struct row_budget *budget, size_t rows)
{
	return (int64_t)rows * SECOND / budget->rows_a_second;
}

bool row_budget_admit(struct row_budget *budget, size_t rows, int64_t now)
{
	if (!budget->rows_a_second || rows >= MOST_HELD_ROWS)
		return true;
	int64_t needed = time_to_earn(budget, rows);
	if (budget->held_since) {
		needed = MIN(needed, LONGEST_HOLD);
		return (double)(now - budget->saving_since) >=
		       budget->part_to_earn * (double)needed;
	}
	budget->saving_since = MAX(budget->saving_since, now - MOST_SAVED);
	if (now - budget->saving_since >= needed)
		return true;
	budget->held_since = budget->sent_at ?: now;
	// A job's hosts all get busy at once. A first hold of random length makes them take turns.
	budget->saving_since = now;
	budget->part_to_earn = random_fraction();
	return false;
}

void row_budget_spend(struct row_budget *budget, size_t rows, int64_t now)
{
	budget->sent_at = now;
	if (!budget->rows_a_second) {
		budget->held_since = 0;
		return;
	}
	int64_t paid_until = budget->saving_since + time_to_earn(budget, rows);
	budget->saving_since = MIN(paid_until, now);
	if (!budget->held_since)
		return;
	// A view can ask again at once, when even a busy host has next to no rows.
	int64_t held_for = now - budget->held_since;
	bool has_room = paid_until <= now && held_for >= SLICE && held_for < SHORTEST_HOLD;
	budget->held_since = has_room ? 0 : now;
	budget->part_to_earn = 1;
}

void row_budget_restart(struct row_budget *budget, int64_t now)
{
	if (budget->held_since)
		budget->saving_since = now;
	budget->held_since = 0;
	budget->sent_at = now;
}
