// Reads dates and times as programs and people write them.
#include "cli/import/dates.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "base/strings.h"

#define DIGITS "0123456789"
enum {
	HOUR = 3600,
	DAY = 24 * HOUR,
	FIRST_YEAR = 1971,
	LAST_YEAR = 2099,
	LONGEST_ZONE_NAME = 5
};

// A year, a month or a day.
struct part {
	int value;
	int digits; // 0 for a month's name
};

// A date and time while it is being read.
struct moment {
	struct part parts[3]; // in the order in which they are written
	size_t count;	      // of parts: 2 if there is no year
	char separator;	      // what follows the first part
	struct tm civil;
	int64_t fraction;
	bool is_month_first; // whatever the order of other dates
	bool has_six_digits;
	bool has_time, has_zone;
	int zone;
};

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (isalpha((unsigned char)text[length]))
		length++;
	return length;
}

// If the text begins with one of the names, or with at least three of its first letters, moves past
// the word and returns the name's number, from 1. Otherwise returns 0.
static int take_name(const char **text, const char *const *names, int count)
{
	size_t length = word_length(*text);
	for (int i = 0; i < count && length >= 3; i++) {
		if (!strncasecmp(*text, names[i], length)) {
			*text += length;
			if (**text == '.')
				++*text;
			return i + 1;
		}
	}
	return 0;
}

// Reads a number of at most `most` digits. Returns how many digits it has, or 0 if there is none.
static int take_digits(const char **text, int most, int *ret)
{
	int digits = (int)strspn(*text, DIGITS);
	if (!digits || digits > most)
		return 0;
	for (*ret = 0; isdigit((unsigned char)**text); ++*text)
		*ret = 10 * *ret + **text - '0';
	return digits;
}

// Moves past the first of the words that the text begins with, and returns whether there was one.
static bool take_any(const char **text, const char *const *words)
{
	for (; *words; words++) {
		if (starts_with(*text, *words)) {
			*text += strlen(*words);
			return true;
		}
	}
	return false;
}

// Takes three numbers, each followed by one of its marks, with blanks allowed between them.
static bool take_marked(const char **text, const char *const marks[3][4], struct part ret[3])
{
	const char *next = *text;
	for (int i = 0; i < 3; i++) {
		next += strspn(next, " ");
		ret[i].digits = take_digits(&next, i ? 2 : 4, &ret[i].value);
		if (!ret[i].digits || !take_any(&next, marks[i]))
			return false;
	}
	*text = next;
	return true;
}

static void set_year_first(struct moment *moment, int year, int month, int day)
{
	if (year < 100)
		year += year < 70 ? 2000 : 1900;
	moment->parts[0] = (struct part){ year, 4 };
	moment->parts[1] = (struct part){ month, 2 };
	moment->parts[2] = (struct part){ day, 2 };
	moment->count = 3;
}

// 2025年03月18日, as in Japanese and Chinese, or 2025년 03월 18일, as in Korean.
static bool take_cjk_date(const char **text, struct moment *moment)
{
	static const char *const marks[3][4] = { { "年", "년" }, { "月", "월" }, { "日", "일" } };
	const char *next = *text;
	struct part parts[3];
	take_any(&next, (const char *const[]){ "西元", NULL });
	if (*next == ' ' || !take_marked(&next, marks, parts))
		return false;
	set_year_first(moment, parts[0].value, parts[1].value, parts[2].value);
	*text = next;
	return true;
}

static bool is_day_of_year(int month, int day)
{
	return month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

// Whether blanks and a time of day such as 9:30 follow, or with allows_digits, 093000.
static bool leads_to_clock(const char *text, bool allows_digits)
{
	const char *clock = text + strspn(text, " T_-");
	size_t digits = strspn(clock, DIGITS);
	if (clock == text)
		return false;
	if (digits == 6)
		return allows_digits && strncmp(clock, "24", 2) < 0 && clock[2] < '6' &&
		       clock[4] < '6';
	return digits && digits <= 2 && clock[digits] == ':' &&
	       isdigit((unsigned char)clock[digits + 1]);
}

// 250318, as MySQL and Hadoop write. Any number could look so, and so a time of day must follow.
static bool take_six_digits(const char **text, struct moment *moment)
{
	const char *next = *text;
	int number;
	if (take_digits(&next, 6, &number) != 6 ||
	    !is_day_of_year(number / 100 % 100, number % 100) || !leads_to_clock(next, true))
		return false;
	set_year_first(moment, number / 10000, number / 100 % 100, number % 100);
	moment->has_six_digits = true;
	*text = next;
	return true;
}

// glog's I0318 or I20250318, whose letter is the severity, or logcat's 03-18; before a time of day.
static bool take_logger_date(const char **text, struct moment *moment)
{
	const char *next = *text;
	int number, day;
	if (*next && strchr("IWEF", *next)) {
		next++;
		int digits = take_digits(&next, 8, &number);
		if (digits != 4 && digits != 8)
			return false;
	} else {
		if (take_digits(&next, 2, &number) != 2 || *next != '-')
			return false;
		next++;
		if (take_digits(&next, 2, &day) != 2)
			return false;
		number = 100 * number + day;
	}
	int year = number / 10000, month = number / 100 % 100;
	day = number % 100;
	if (!is_day_of_year(month, day) || *next != ' ' || !leads_to_clock(next, false))
		return false;
	if (year) {
		set_year_first(moment, year, month, day);
	} else {
		moment->parts[0] = (struct part){ month, 2 };
		moment->parts[1] = (struct part){ day, 2 };
		moment->count = 2;
		moment->is_month_first = true;
	}
	*text = next;
	return true;
}

// Reads a month's name, or a number of at most `most_digits` digits.
static bool take_part(const char **text, int most_digits, struct part *ret)
{
	static const char *const months[] = { "january",   "february", "march",	   "april",
					      "may",	   "june",     "july",	   "august",
					      "september", "october",  "november", "december" };
	*ret = (struct part){ .value = take_name(text, months, LENGTH(months)) };
	if (ret->value)
		return true;
	ret->digits = take_digits(text, most_digits, &ret->value);
	return ret->digits > 0;
}

// The common forms: 2026-12-26, 26.12.2026, 20261226, Sat Dec 26, December 26th, 2026.
static bool take_parts(const char **text, struct moment *moment)
{
	static const char *const days[] = { "monday", "tuesday",  "wednesday", "thursday",
					    "friday", "saturday", "sunday" };
	if (take_name(text, days, LENGTH(days)))
		*text += strspn(*text, ", ");
	bool has_month_name = false;
	bool has_equal_separators = false;
	const char *next = *text;
	while (moment->count < LENGTH(moment->parts)) {
		struct part part;
		if (!take_part(&next, moment->count ? 4 : 8, &part))
			break;
		if (!part.digits)
			has_month_name = true;
		if (part.digits == 8) { // 20261226
			moment->parts[0] = (struct part){ part.value / 10000, 4 };
			moment->parts[1] = (struct part){ part.value / 100 % 100, 2 };
			moment->parts[2] = (struct part){ part.value % 100, 2 };
			moment->count = 3;
			*text = next;
			return *next && strchr("T _-", *next);
		}
		if (*next == ':' && part.digits <= 2 && has_month_name) // the number is an hour
			break;
		if (part.digits && word_length(next) == 2 && strchr("stnr", *next)) // 3rd
			next += 2;
		if (moment->count == 0)
			moment->separator = *next;
		else if (moment->count == 1)
			has_equal_separators = *next == moment->separator;
		moment->parts[moment->count++] = part;
		*text = next;
		next += strspn(next, "-/., ");
	}
	if (has_month_name)
		return moment->count >= 2;
	return moment->count == 3 && has_equal_separators && strchr("-/.", moment->separator) &&
	       moment->parts[0].digits + moment->parts[2].digits > 2;
}

// Reads +2, -0530 or +05:30 as seconds. Returns the text after the offset, or NULL if there is
// none.
static const char *take_zone_offset(const char *text, int *ret)
{
	if (*text != '+' && *text != '-')
		return NULL;
	const char *next = text + 1;
	int hours;
	int minutes = 0;
	int digits = take_digits(&next, 4, &hours);
	if (!digits)
		return NULL;
	if (digits == 4) {
		minutes = hours % 100;
		hours /= 100;
	} else if (*next == ':') {
		next++;
		if (!take_digits(&next, 2, &minutes))
			return NULL;
	}
	if (hours > 14 || minutes > 59)
		return NULL;
	int seconds = hours * HOUR + minutes * 60;
	*ret = *text == '-' ? -seconds : seconds;
	return next;
}

const char *dates_take_zone(const char *text, int *ret)
{
	// Names that mean more than one zone, such as CST and IST, are left out.
	static const struct {
		const char *name;
		int hours;
	} zones[] = { { "Z", 0 },    { "UTC", 0 },  { "GMT", 0 },  { "WET", 0 },  { "WEST", 1 },
		      { "CET", 1 },  { "CEST", 2 }, { "EET", 2 },  { "EEST", 3 }, { "MSK", 3 },
		      { "JST", 9 },  { "KST", 9 },  { "EST", -5 }, { "EDT", -4 }, { "CDT", -5 },
		      { "MST", -7 }, { "MDT", -6 }, { "PST", -8 }, { "PDT", -7 } };
	const char *end = NULL;
	array_each(zone, zones, LENGTH(zones)) {
		if (word_length(text) == strlen(zone->name) &&
		    !strncasecmp(text, zone->name, strlen(zone->name))) {
			*ret = zone->hours * HOUR;
			end = text + strlen(zone->name);
		}
	}
	if (!end)
		return take_zone_offset(text, ret);
	if (*ret == 0) // an offset may follow, as in UTC+2
		return take_zone_offset(end, ret) ?: end;
	return end;
}

// Reads the decimals of a second, as nanoseconds.
static int64_t take_fraction(const char **text)
{
	int64_t fraction = 0;
	for (int64_t unit = SECOND / 10; isdigit((unsigned char)**text); unit /= 10) {
		fraction += unit * (**text - '0');
		++*text;
	}
	return fraction;
}

// Reads hours, minutes and perhaps seconds.
static bool take_clock(const char **text, struct moment *moment)
{
	static const char *const marks[3][4] = { { "時", "时", "시" },
						 { "分", "분" },
						 { "秒", "초" } };
	struct tm *civil = &moment->civil;
	struct part parts[3];
	if (take_marked(text, marks, parts)) { // 09時30分00秒
		*civil = (struct tm){ .tm_hour = parts[0].value,
				      .tm_min = parts[1].value,
				      .tm_sec = parts[2].value };
		return true;
	}
	int first;
	int digits = take_digits(text, 6, &first);
	if (digits == 6 && moment->parts->digits == 4) { // 063058
		*civil = (struct tm){ .tm_hour = first / 10000,
				      .tm_min = first / 100 % 100,
				      .tm_sec = first % 100 };
		return true;
	}
	char separator = **text;
	if (!digits || digits > 2 || !separator || !strchr(":.", separator))
		return false;
	civil->tm_hour = first;
	++*text;
	// Leading zeros may be missing in 10:0:3, but 10.0.3 is more likely a version.
	int least_digits = separator == ':' ? 1 : 2;
	if (take_digits(text, 2, &civil->tm_min) < least_digits)
		return false;
	if (**text != separator || !isdigit((unsigned char)(*text)[1]))
		return separator == ':';
	++*text;
	return take_digits(text, 2, &civil->tm_sec) >= least_digits;
}

// A day of the week between date and time: 火曜日, 星期二, 화요일, or any in brackets.
static void skip_cjk_weekday(const char **text)
{
	const size_t character = strlen("火");
	const char *next = *text + strspn(*text, ". ");
	size_t length = strcspn(next, " ");
	if (length < character || length > 3 * character)
		return;
	if ((*next == '(' && next[length - 1] == ')') || starts_with(next, "星期") ||
	    starts_with(next, "週") || starts_with(next + character, "曜日") ||
	    starts_with(next + character, "요일"))
		*text = next + length;
}

// Moves past what may stand between a date and its time of day.
static void skip_to_clock(const char **text)
{
	skip_cjk_weekday(text);
	if (starts_with(*text, ". ")) // 2025. 03. 18. 09:30:00
		++*text;
	*text += strspn(*text, "Tt _:,-");
	if (!strncasecmp(*text, "at ", strlen("at ")))
		*text += strlen("at ");
}

static void convert_12_hour_clock(struct tm *civil, bool is_afternoon)
{
	civil->tm_hour = civil->tm_hour % 12 + (is_afternoon ? 12 : 0);
}

// Reads AM, PM, a.m. or p.m. after a time of day.
static void take_am_or_pm(const char **text, struct tm *civil)
{
	const char *next = *text;
	take_any(&next, (const char *const[]){ " ", "\u202f", NULL });
	if (!*next || !strchr("AaPp", *next) || civil->tm_hour > 12)
		return;
	if (!strncasecmp(next + 1, ".m.", strlen(".m.")))
		*text = next + strlen("a.m.");
	else if (word_length(next) == 2 && tolower(next[1]) == 'm')
		*text = next + strlen("am");
	else
		return;
	convert_12_hour_clock(civil, tolower(*next) == 'p');
}

// date(1) puts the year last, after the name of a zone that may be unknown here.
static void take_final_year(const char **text, struct moment *moment)
{
	const char *next = *text + strspn(*text, " ");
	if (!moment->has_zone && word_length(next) <= LONGEST_ZONE_NAME)
		next += word_length(next);
	next += strspn(next, " ");
	struct part year;
	year.digits = take_digits(&next, 4, &year.value);
	if (year.digits == 4 && year.value >= FIRST_YEAR && year.value <= LAST_YEAR) {
		moment->parts[moment->count++] = year;
		*text = next;
	}
}

// Reads the time of day that follows a date, with its zone. If there is none, *text stays.
static void take_time(const char **text, struct moment *moment)
{
	const char *next = *text;
	skip_to_clock(&next);
	bool is_morning = take_any(&next, (const char *const[]){ "午前", "上午", "오전", NULL });
	bool is_afternoon = take_any(&next, (const char *const[]){ "午後", "下午", "오후", NULL });
	next += strspn(next, " ");
	moment->has_time = take_clock(&next, moment);
	if (!moment->has_time) {
		moment->civil = (struct tm){ 0 };
		return;
	}
	if ((is_morning || is_afternoon) && moment->civil.tm_hour <= 12)
		convert_12_hour_clock(&moment->civil, is_afternoon);
	bool has_milliseconds = *next == ':' && strspn(next + 1, DIGITS) == 3; // 10:00:03:120
	bool has_decimals = (*next == '.' || *next == ',') && isdigit((unsigned char)next[1]);
	if (has_milliseconds || has_decimals) {
		next++;
		moment->fraction = take_fraction(&next);
	}
	take_am_or_pm(&next, &moment->civil);
	const char *after_zone = dates_take_zone(*next == ' ' ? next + 1 : next, &moment->zone);
	if (after_zone) {
		moment->has_zone = true;
		next = after_zone;
	}
	if (moment->count == 2)
		take_final_year(&next, moment);
	*text = next;
}

// Gives a date without a year the latest year in which the date is not after the file was written.
static void guess_year(struct dates *dates, struct tm *civil)
{
	struct tm written;
	gmtime_r(&(time_t){ dates->written / SECOND + DAY }, &written);
	civil->tm_year = written.tm_year;
	if (32 * civil->tm_mon + civil->tm_mday > 32 * written.tm_mon + written.tm_mday)
		civil->tm_year--;
	dates->used_year = true;
}

// Decides which of the parts are the year, the month and the day.
static void place_parts(struct dates *dates, struct moment *moment)
{
	const struct part *parts = moment->parts;
	bool is_numeric = parts[0].digits && parts[1].digits && !moment->is_month_first;
	bool is_year_first =
		parts[0].digits == 4 || (is_numeric && dates->order == ORDER_YEAR_FIRST);
	bool is_ambiguous = is_numeric && !is_year_first && moment->separator != '.';
	bool is_month_first = !parts[0].digits || moment->is_month_first ||
			      (is_ambiguous && dates->order == ORDER_MONTH_FIRST);
	dates->used_order |= is_ambiguous && parts[0].value != parts[1].value;
	dates->used_short_year |= is_numeric && parts[0].digits == 2 && parts[2].digits <= 2;
	dates->used_six_digits |= moment->has_six_digits;
	const struct part *year = &parts[is_year_first ? 0 : 2];
	const struct part *month = &parts[is_month_first ? 0 : 1];
	const struct part *day = &parts[0];
	if (is_year_first)
		day = &parts[2];
	else if (is_month_first)
		day = &parts[1];
	moment->civil.tm_mon = month->value - 1;
	moment->civil.tm_mday = day->value;
	if (moment->count < 3)
		guess_year(dates, &moment->civil);
	else if (year->digits != 2)
		moment->civil.tm_year = year->value - 1900;
	else
		moment->civil.tm_year = year->value < 70 ? year->value + 100 : year->value;
}

// Finds the local zone's offset at a wall clock's time. It tries the offsets of the day before and
// of the day after, and takes the one that is in force at the moment which it leads to.
static struct error *find_local_zone(struct dates *dates, time_t wall, int *ret)
{
	dates->used_local_time = true;
	if (dates->last.hour == wall / HOUR) {
		*ret = (int)dates->last.zone;
		return NULL;
	}
	size_t found = 0;
	for (int side = -1; side <= 1; side += 2) {
		struct tm near, back;
		localtime_r(&(time_t){ wall + side * DAY }, &near);
		localtime_r(&(time_t){ wall - near.tm_gmtoff }, &back);
		if (back.tm_gmtoff == near.tm_gmtoff &&
		    (!found || dates->last.zone != near.tm_gmtoff)) {
			dates->last.zone = near.tm_gmtoff;
			found++;
		}
	}
	if (found != 1)
		return error_new("it %s in local time, as the clocks change\n  Give its zone, as "
				 "in zone=+01:00.",
				 found ? "occurs twice" : "does not occur");
	dates->last.hour = wall / HOUR;
	*ret = (int)dates->last.zone;
	return NULL;
}

struct error *dates_take(struct dates *dates, const char **text, bool needs_time, int64_t *ret)
{
	struct moment moment = { 0 };
	const char *end = *text;
	if (!take_cjk_date(&end, &moment) && !take_six_digits(&end, &moment) &&
	    !take_logger_date(&end, &moment) && !take_parts(&end, &moment))
		return NULL;
	take_time(&end, &moment);
	if (!moment.has_time && (needs_time || moment.count < 3))
		return NULL;
	place_parts(dates, &moment);
	// timegm moves an impossible day into the next month, which shows against this copy.
	struct tm given = moment.civil;
	time_t wall = timegm(&moment.civil);
	const char *begin = *text;
	*text = end;
	int length = (int)(end - begin);
	int zone = moment.has_zone ? moment.zone : dates->zone;
	if (given.tm_year + 1900 < FIRST_YEAR || given.tm_year + 1900 > LAST_YEAR ||
	    given.tm_mon != moment.civil.tm_mon || given.tm_mday != moment.civil.tm_mday ||
	    given.tm_min > 59 || given.tm_sec > 60)
		return error_new("'%.*s' is no time in the years %d to %d", length, begin,
				 FIRST_YEAR, LAST_YEAR);
	if (!moment.has_zone && !dates->has_zone)
		TRY(error_wrap(find_local_zone(dates, wall, &zone), "'%.*s'", length, begin));
	*ret = (wall - zone) * SECOND + moment.fraction;
	return NULL;
}

bool dates_take_epoch(const char **text, int64_t *ret)
{
	size_t digits = strspn(*text, DIGITS);
	// The years 2001 to 2096 have 10 digits in seconds, and 3 more in each finer unit.
	if (digits < 10 || digits > 19 || digits % 3 != 1 || **text < '1' || **text > '3')
		return false;
	int64_t unit = SECOND;
	for (size_t i = 10; i < digits; i++)
		unit /= 10;
	*ret = strtoll(*text, NULL, 10) * unit;
	*text += digits;
	if ((**text == '.' || **text == ',') && isdigit((unsigned char)(*text)[1])) {
		++*text;
		*ret += take_fraction(text) / (SECOND / unit);
	}
	return true;
}

struct error *dates_parse(struct dates *dates, const char *text, bool *is_date, int64_t *ret)
{
	const char *start = text + strspn(text, " \t");
	const char *end = start;
	cleanup_error struct error *err = NULL;
	if (!dates_take_epoch(&end, ret))
		err = dates_take(dates, &end, false, ret);
	*is_date = end > start && !end[strspn(end, " \t")];
	return *is_date ? take_ptr(err) : NULL;
}

bool dates_look_like_one(const char *text)
{
	struct dates dates = { .has_zone = true };
	bool is_date;
	int64_t time;
	error_free(dates_parse(&dates, text, &is_date, &time));
	return is_date;
}
