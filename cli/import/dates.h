// Dates and times as programs and people write them.
#pragma once

#include "base/error.h"

enum date_order {
	ORDER_MONTH_FIRST,
	ORDER_DAY_FIRST,
	ORDER_YEAR_FIRST
};

struct dates {
	enum date_order order; // of 01/02/2026 and 01/02/26
	bool has_zone;	       // for times that have none; otherwise they are local
	int zone;	       // seconds east of UTC
	int64_t written;       // when the file was, for dates that have no year

	// What the dates so far have needed.
	bool used_order, used_local_time, used_year;
	bool used_short_year; // as in 25-03-18, where it could be first or last
	bool used_six_digits; // YYMMDD
	struct {
		int64_t hour, zone;
	} last; // local
};

// "UTC", "+02:00" or "CET". Gives what follows, or NULL.
const char *dates_take_zone(const char *text, int *ret);
// Reads one at the start of a text, as nanoseconds since 1970, and moves past it. Where there is
// none, *text stays. Something that looks like one but cannot be is an error.
struct error *dates_take(struct dates *dates, const char **text, bool needs_time, int64_t *ret);
// Seconds, milli-, micro- or nanoseconds since 1970, told apart by their size.
bool dates_take_epoch(const char **text, int64_t *ret);
// Either of those, and nothing else. *is_one is false for any other text.
struct error *dates_parse(struct dates *dates, const char *text, bool *is_one, int64_t *ret);
