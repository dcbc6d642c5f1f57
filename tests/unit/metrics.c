// The parsers of metrics and imports, and clocks over hours.
#include <math.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/fleet/offset.h"
#include "cli/import/figure.h"
#include "cli/import/formats.h"
#include "collectors/metrics/proctable.h"
#include "tests/unit/unit.h"

TEST(a_date_comes_back_from_its_text)
{
	static const char *const spellings[] = { "%Y-%m-%dT%H:%M:%SZ",
						 "%a %b %e %T UTC %Y",
						 "%d/%b/%Y:%T +0000",
						 "%m/%d/%Y %I:%M:%S %p",
						 "%d.%m.%Y %T",
						 "%A, %d %B %Y %T GMT",
						 "%Y-%-m-%-d %-H:%-M:%-S",
						 "%y%m%d %k:%M:%S",
						 "%y%m%d %H%M%S",
						 "I%Y%m%d %T.000000",
						 "%Y年%m月%d日 %H時%M分%S秒",
						 "%Y年 %-m月 %e日 星期二 %T UTC",
						 "%Y년 %m월 %d일 (화) %H시 %M분 %S초",
						 "%Y. %m. %d. %T" };
	for (int round = 0; round < ROUNDS; round++) {
		time_t time = 1000000000 + (time_t)below(2000000000);
		char text[64];
		strftime(text, sizeof(text), spellings[round % LENGTH(spellings)], gmtime(&time));
		bool is_date;
		int64_t found;
		assert_fine(
			dates_parse(&(struct dates){ .has_zone = true }, text, &is_date, &found));
		assert_true(is_date);
		assert_int_equal(found, time * SECOND);
	}
}

TEST(a_figure_comes_back_with_either_mark)
{
	for (int round = 0; round < ROUNDS; round++) {
		size_t millions = 1 + below(999), rest = below(1000), cents = below(100);
		const char *marks = round % 2 ? ".," : ",.", *unit;
		cleanup_free char *text = xasprintf("-%zu%c000%c%03zu%c%02zu %%", millions,
						    marks[0], marks[0], rest, marks[1], cents);
		double value;
		assert_int_equal(figure_classify(text),
				 round % 2 ? FIGURE_WITH_COMMA : FIGURE_WITH_POINT);
		assert_true(figure_parse(text, marks[1], &value, &unit));
		assert_int_equal(llround(-100 * value), 100 * (1000000 * millions + rest) + cents);
		assert_string_equal(unit, "%");
	}
}

// A unit takes a figure off the quick path for simple numbers, and must change nothing else.
TEST(simple_figures_are_read_like_any_other)
{
	size_t figures = 0;
	for (int round = 0; round < 4 * ROUNDS; round++) {
		cleanup_free char *rest = JUMBLE(4, "0", "1", "234", ".", ".5", ".500");
		cleanup_free char *text =
			xasprintf("%s%zu%s", below(2) ? "-" : "", below(20), rest);
		cleanup_free char *with_unit = xasprintf("%s ms", text);
		assert_int_equal(figure_classify(text), figure_classify(with_unit));
		double value = 0, other = 0;
		const char *unit;
		bool is_figure = figure_parse(text, '.', &value, &unit);
		assert_int_equal(is_figure, figure_parse(with_unit, '.', &other, &unit));
		assert_true(!is_figure || value == other);
		figures += is_figure;
	}
	assert_true(figures > ROUNDS);
}

TEST(an_import_has_data_or_an_error)
{
	static const char *const names[] = { NULL,  "csv",    "jsonl",	   "iostat",
					     "log", "folded", "backtraces" };
	size_t accepted = 0;
	for (int round = 0; round < 4 * ROUNDS; round++) {
		cleanup_free char *text = JUMBLE(
			14, "time,a\n", "1773489600", ",1\n", "\n", ";", ",", "\"", " ",
			"2026-03-14 12:00:00", "3/4/26 1:02 PM", "Mar 1",
			"{\"t\":1773489600,\"a\":[1]}", "Device r/s\n", "avg-cpu: %user\n",
			"Linux (", "sda 1.5", "a;b 3", "#0  0x1 in f (x) at a.c:1\n", "#1 ",
			"Thread 1 (LWP 5):\n", "TID :", "PID ", "operator<", "9999999999999999999",
			"1,234", "\xc2\xa0", "\r", "25-03-18 1:2:3", "25年3月1日", "\xe7", " - 1 ",
			"[Inferior 1 (process ", "index,", "{\"sysstat\":");
		atomic_bool cancelled = false;
		struct import import = { text,
					 strlen(text),
					 names[round % LENGTH(names)],
					 { "host", .counters = "a",
					   .dates = { .has_zone = true,
						      .written = 1773489600 * SECOND },
					   &cancelled },
					 .knows_order = false };
		cleanup_error struct error *err = import_read(&import);
		assert_true(err ? *err->message
				: import.parsed_file.count &&
					    import.parsed_file.first <= import.parsed_file.last);
		accepted += !err;
		parsed_file_clear(&import.parsed_file);
	}
	assert_true(accepted > ROUNDS / 10);
}

static void check_number(void *count, const struct number *number)
{
	assert_true(*number->name && isfinite(number->value));
	++*(size_t *)count;
}

TEST(a_commands_numbers_are_named_and_finite)
{
	size_t count = 0;
	for (int round = 0; round < 4 * ROUNDS; round++) {
		cleanup_free char *text =
			JUMBLE(9, "a", ":", "=", ",", " ", "\n", "1", "1e999", "nan", "{", "}",
			       "\"", "[", "]", "0x1", "kB", ")", "-");
		error_free(numbers_in_text(text, check_number, &count));
		double numbers[PROCTABLE_COLUMNS];
		assert_in_range(proctable_numbers(proctable_split(round % METRIC_FILES, text).rest,
						  numbers),
				0, PROCTABLE_COLUMNS);
	}
	assert_true(count > 100);
}

TEST(ten_hours_of_drift_stay_within_the_stated_error)
{
	for (int64_t drift = -45; drift <= 45; drift += 30) {
		struct offset offset = { 0 };
		for (int64_t sent = SECOND; sent < 36000 * SECOND; sent += SECOND) {
			int64_t there = sent + 50000 +
					(int64_t)below(below(10) ? 200000 : 50000000),
				back = there + 50000 + (int64_t)below(200000),
				truth = 3600 * SECOND + there / 1000000 * drift,
				used = offset.value;
			offset_measure(&offset, sent, there + truth, back, sent > 3 * SECOND);
			assert_true(sent <= 3 * SECOND || llabs(used - truth) <= offset.worst);
		}
		assert_true(offset.worst < MILLISECOND);
	}
}

GROUP(metrics_tests, cmocka_unit_test(a_date_comes_back_from_its_text),
      cmocka_unit_test(a_figure_comes_back_with_either_mark),
      cmocka_unit_test(simple_figures_are_read_like_any_other),
      cmocka_unit_test(an_import_has_data_or_an_error),
      cmocka_unit_test(a_commands_numbers_are_named_and_finite),
      cmocka_unit_test(ten_hours_of_drift_stay_within_the_stated_error))
