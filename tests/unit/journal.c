// How coarsely an agent sums its records, and when it sends them.
#include "hostd/collect/journal.h"
#include "tests/unit/unit.h"

static void add_one(struct journal *journal, int64_t time)
{
	Wire__Field *field = BODY(Field, field, .aggregate = EXPSH_SUM);
	struct entry entry = {
		.collector = 1,
		.process = 1,
		.stamp = BODY(Stamp, stamp, .time = time, .thread = 1),
		.description = BODY(Description, description, .fields = &field, .n_fields = 1),
		.values = &(int64_t){ 1 },
	};
	journal_add(journal, &entry);
}

TEST(a_least_grain_sums_slices_and_keeps_the_one_that_is_filling)
{
	struct journal journal = { .origin = clock_now() - 90 * SECOND,
				   .clock_offset = &(int64_t){ 0 },
				   .least_grain = 60 * SECOND };
	for (int64_t time = 0; time < 90 * SECOND; time += SLICE)
		add_one(&journal, journal.origin + time);

	struct new_frames frames;
	cleanup_message Wire__Batch *finished = journal_take(&journal, TAKE_FINISHED, &frames);
	const int64_t first_minute[] = { 0, 1, 0, 600 }; // slice, thread, frame and sum
	assert_int_equal(finished->rows[0]->n_cells, LENGTH(first_minute));
	assert_memory_equal(finished->rows[0]->cells, first_minute, sizeof(first_minute));
	assert_int_equal(finished->grain, 60 * SECOND);

	cleanup_message Wire__Batch *rest = journal_take(&journal, TAKE_EVERYTHING, &frames);
	const int64_t second_minute[] = { 600, 1, 0, 300 };
	assert_memory_equal(rest->rows[0]->cells, second_minute, sizeof(second_minute));
	journal_clear(&journal);
}

TEST(held_sums_count_at_the_middle_of_their_time)
{
	struct journal journal = { .origin = clock_now() - 90 * SECOND,
				   .clock_offset = &(int64_t){ 0 },
				   .budget.held_since = 1,
				   .held = { 100, 100 } };
	add_one(&journal, journal.origin + 5 * SECOND); // from long before the hold
	for (int64_t time = 10 * SECOND; time <= 70 * SECOND; time += SLICE)
		add_one(&journal, journal.origin + time);

	struct new_frames frames;
	cleanup_message Wire__Batch *batch = journal_take(&journal, TAKE_EVERYTHING, &frames);
	const int64_t expected[] = { 50, 1, 0, 1, 400, 1, 0, 601 };
	assert_int_equal(batch->rows[0]->n_cells, LENGTH(expected));
	assert_memory_equal(batch->rows[0]->cells, expected, sizeof(expected));
	journal_clear(&journal);
}

// Returns the rows that a host with a share of 100 a second sends in an hour. It gains `gain` rows
// at each of its five ticks a second, up to `most`.
static size_t rows_in_an_hour(size_t gain, size_t most)
{
	struct row_budget budget = { .rows_a_second = 100 };
	size_t sent = 0;
	size_t rows = 0;
	for (int64_t now = 10 * SECOND; now < 3610 * SECOND; now += SECOND / 5) {
		rows = MIN(rows + gain, most);
		if (!row_budget_admit(&budget, rows, now))
			continue;
		row_budget_spend(&budget, rows, now);
		sent += rows;
		rows = 0;
	}
	return sent;
}

TEST(a_host_uses_its_share_and_no_more)
{
	const size_t share = (size_t)100 * 3600;
	assert_int_equal(rows_in_an_hour(10, 1000), share / 2);
	assert_in_range(rows_in_an_hour(1280, 6400), share - 6400, share + 6400);
}

TEST(rows_are_held_for_five_minutes_at_most)
{
	assert_in_range(rows_in_an_hour(1280, 90000) / 90000, 11, 12);
}

GROUP(journal_tests, cmocka_unit_test(a_least_grain_sums_slices_and_keeps_the_one_that_is_filling),
      cmocka_unit_test(held_sums_count_at_the_middle_of_their_time),
      cmocka_unit_test(a_host_uses_its_share_and_no_more),
      cmocka_unit_test(rows_are_held_for_five_minutes_at_most))
