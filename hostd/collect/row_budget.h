// Decides when a host may send its summed rows, so that it keeps to its share of the rows that the
// shell can write. A host that may not send holds its rows, and adds new records to them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"

enum {
	MOST_HELD_ROWS = 100000 // so many are sent whatever the budget, to bound the agent's memory
};

struct row_budget {
	uint32_t rows_a_second; // 0 for no limit
	int64_t saving_since;	// the host has earned the right to send rows since this time
	int64_t held_since;	// when rows were last sent, if the host is holding; otherwise 0
	int64_t sent_at;
	double part_to_earn; // the part of the held rows that must be earned before all are sent
};

// Whether so many rows may be sent now. If they may not, the host is holding from here on.
bool row_budget_admit(struct row_budget *budget, size_t rows, int64_t now);
// Call when rows have been sent that row_budget_admit has allowed.
void row_budget_spend(struct row_budget *budget, size_t rows, int64_t now);
// Call when all rows have been sent whatever the budget, as for expSave. Ends the holding.
void row_budget_restart(struct row_budget *budget, int64_t now);
