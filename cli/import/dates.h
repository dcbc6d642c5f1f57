// Reads dates and times as programs and people write them.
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
	int64_t written;       // when the file was written, for dates that have no year

	// What the dates so far have needed.
	bool used_order, used_local_time, used_year;
	bool used_short_year; // as in 25-03-18, where it could be first or last
	bool used_six_digits; // YYMMDD
	struct {
		int64_t hour, zone;
	} last; // the hour that was last looked up in local time, and its zone
};

// Reads a zone such as "UTC", "+02:00" or "CET" as seconds east of UTC. Returns the text after the
// zone, or NULL if there is no zone.
const char *dates_take_zone(const char *text, int *ret);
// Reads a date at the start of a text, as nanoseconds since 1970, and moves *text past it. If there
// is no date, *text stays. An impossible date, such as February 30, is an error.
struct error *dates_take(struct dates *dates, const char **text, bool needs_time, int64_t *ret);
// Reads seconds, milli-, micro- or nanoseconds since 1970, told apart by their size.
bool dates_take_epoch(const char **text, int64_t *ret);
// Reads a text that is wholly a date, or a time since 1970. For any other text, *is_date is false.
struct error *dates_parse(struct dates *dates, const char *text, bool *is_date, int64_t *ret);
// Whether the text has the form of a date or of a time since 1970, even of an impossible one.
bool dates_look_like_one(const char *text);
