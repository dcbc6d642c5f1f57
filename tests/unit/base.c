// Id sets, selections, durations and frames.
#include "base/clock.h"
#include "base/ranklist.h"
#include "base/selection.h"
#include "protocol/frame.h"
#include "tests/unit/unit.h"

TEST(an_idset_is_a_bitmap)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_selection struct selection made = { 0 }, read = { 0 };
		bool expected[64] = { 0 };
		for (size_t left = 1 + below(6); left; left--) {
			size_t first = below(50), last = first + below(10);
			cleanup_free char *item = xasprintf("%zu:%zu", first, last);
			assert_fine(idset_parse(&made.numbers, item));
			memset(expected + first, true, last - first + 1);
		}
		cleanup_free char *encoded = selection_encode(&made);
		assert_fine(selection_decode(encoded, &read));
		for (int id = 0; id < 64; id++)
			assert_int_equal(selection_matches(&read, id, -1, ""), expected[id]);
		for (size_t i = 1; i < made.numbers.count; i++)
			assert_true(made.numbers.ranges[i].first >
				    made.numbers.ranges[i - 1].last + 1);
	}
}

TEST(a_bad_item_adds_nothing)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *item =
			JUMBLE(4, "1", "07", ":", "*", "-", " ", "99999999999", "x");
		cleanup_idset struct idset set = { 0 };
		cleanup_error struct error *err = idset_parse(&set, item);
		assert_int_equal(set.count, !err);
	}
}

TEST(durations)
{
	int64_t value;
	for (int round = 0; round < ROUNDS; round++) {
		int64_t expected = (int64_t)(1 + below(999)) *
				   (int64_t[]){ MICROSECOND, MILLISECOND, SECOND }[below(3)];
		cleanup_free char *text = duration_format(expected);
		assert_fine(duration_parse(text, 1, &value));
		assert_int_equal(value, expected);
	}
	assert_fine(duration_parse("1.5M", 1, &value));
	assert_int_equal(value, 90 * SECOND);
	const char *wrong[] = { "", "s", "-1s", "1e3", "0x10", "1..2s", "nan", "1 s" };
	array_each(bad, wrong, LENGTH(wrong))
		assert_refused(duration_parse(*bad, 1, &value), "not a duration");
	assert_refused(duration_parse("99999999999h", 1, &value), "limit");
}

TEST(frames_survive_any_cutting)
{
	cleanup_buffer struct buffer sent = { 0 }, received = { 0 };
	for (int id = 1; id <= ROUNDS; id++) {
		cleanup_free char *text = JUMBLE(20, "a", "\xff", "0123456789");
		frame_pack(&sent,
			   MESSAGE(NOTICE, notice, BODY(Notice, notice, .text = text), .id = id));
	}
	uint64_t last = 0;
	while (sent.size) {
		size_t piece = 1 + below(MIN(sent.size, 200));
		buffer_append(&received, buffer_text(&sent), piece);
		buffer_consume(&sent, piece);
		for (Wire__Message *message;
		     assert_fine(frame_unpack(&received, &message)), message; message_free(message))
			assert_int_equal(message->id, ++last);
	}
	assert_int_equal(last, ROUNDS);
	buffer_append(&received, "\xff\xff\xff\x7f", 4);
	assert_refused(frame_unpack(&received, &(Wire__Message *){ NULL }), "limit");
}

static void check_ranks_come_back(struct ranklist *ranks)
{
	cleanup_strings struct strings texts = { 0 };
	ranklist_format(ranks, &texts);
	cleanup_ranklist struct ranklist parsed = { 0 };
	array_each(text, texts.items, texts.count) {
		assert_true(strlen(*text) <= RANKLIST_LONGEST_TEXT);
		assert_true(ranklist_parse(*text, &parsed));
	}
	assert_int_equal(parsed.count, ranks->count);
	for (size_t i = 0; i < MIN(ranks->count, parsed.count); i++)
		assert_int_equal(parsed.items[i], ranks->items[i]);
}

TEST(a_list_of_ranks_comes_back_from_its_texts)
{
	for (int round = 0; round < 200; round++) {
		cleanup_ranklist struct ranklist ranks = { 0 };
		size_t count = below(round % 10 ? 30 : 5000);
		size_t step = 1 + below(4);
		for (int32_t rank = (int32_t)below(3); ranks.count < count;) {
			array_push(ranks.items, ranks.count, rank);
			rank += (int32_t)(below(3) ? step : 1 + below(9));
		}
		check_ranks_come_back(&ranks);
	}
	static const char *const wrong[] = { "",      "unknown", "1,",		"5:2",
					     "1:9:0", "1:2:3:4", "0:2147483647" };
	array_each(text, wrong, LENGTH(wrong)) {
		cleanup_ranklist struct ranklist ranks = { 0 };
		assert_false(ranklist_parse(*text, &ranks));
	}
}

GROUP(base_tests, cmocka_unit_test(a_list_of_ranks_comes_back_from_its_texts),
      cmocka_unit_test(an_idset_is_a_bitmap), cmocka_unit_test(a_bad_item_adds_nothing),
      cmocka_unit_test(durations), cmocka_unit_test(frames_survive_any_cutting))
