// Queries that use roll-ups give the same as those that read every record, however the records
// came.
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/feed.h"
#include "db/query/filter.h"
#include "db/record.h"
#include "db/rollup_blocks.h"
#include "db/rollup_builder.h"
#include "tests/unit/unit.h"

enum {
	PROCESSES = 3,
	THREADS_EACH = 3,
	FRAMES = 3,
	SLICES = 6000,
	SLICES_A_BATCH = 200,
	BATCHES = SLICES / SLICES_A_BATCH,
	QUESTIONS = 25,
	// A crowd of further threads, in the first process, whose records fill one slice.
	FIRST_OF_CROWD = PROCESSES * THREADS_EACH + 1,
	LAST_OF_CROWD = 1000,
	KEYS_OF_CROWD = 80
};

enum {
	TOTAL,
	LEAST,
	MOST,
	KEY,
	FIELDS
};

static const struct collector collector = {
	.id = 1,
	.name = "made_up",
	.type = "made_up",
	.summary = "",
	.headlines = "",
	.fields = (struct field[]){ { "total", "count", "", .aggregate = EXPSH_SUM },
				    { "least", "count", "", .aggregate = EXPSH_MIN },
				    { "most", "count", "", .aggregate = EXPSH_MAX },
				    { "key", "", "", .aggregate = EXPSH_KEY } },
	.field_count = FIELDS,
	.views = &(struct view){ "view", "", "functions", TOTAL },
	.view_count = 1,
};

static const atomic_bool never_cancelled;

struct fixture {
	char *folder;
	struct store *store;
	struct feed *feed;
};

static void write_names(struct sql *sql, void *feed)
{
	for (uint32_t i = 0; i < PROCESSES * THREADS_EACH; i++)
		feed_thread(sql, feed, i + 1,
			    &(struct fed_thread){ .process = 1 + i / THREADS_EACH,
						  .number = (int32_t)(i % THREADS_EACH),
						  .name = "thread" });
	for (uint32_t i = 1; i <= FRAMES; i++) {
		cleanup_free char *name = xasprintf("function%u", i);
		feed_text(sql, feed, i, name);
		feed_frame(sql, feed, i, &(struct fed_frame){ .caller = i - 1, .function = i });
	}
}

static void free_nothing(void *data)
{
	(void)data;
}

static int set_up(void **state)
{
	struct fixture *fixture = NEW(struct fixture, .feed = feed_new(1));
	fixture->folder = xasprintf("%s/expsh-unit-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(fixture->folder));
	setenv("EXPSH_DB_DIR", fixture->folder, 1);
	assert_fine(store_create(&fixture->store));
	record_collector(fixture->store, &collector);
	store_queue(fixture->store,
		    &(struct change){ write_names, free_nothing, .data = fixture->feed });
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	cleanup_free char *path = xstrdup(store_path(fixture->store));
	assert_fine(store_close(fixture->store, true));
	unlink(path);
	rmdir(fixture->folder);
	feed_free(fixture->feed);
	free(fixture->folder);
	free(fixture);
	return 0;
}

struct batch {
	const struct feed *feed;
	int64_t *cells;
	size_t cell_count;
};

static void write_batch(struct sql *sql, void *data)
{
	const struct batch *batch = data;
	size_t count = batch->cell_count / (FEED_LEADING_CELLS + FIELDS);
	feed_rows(sql, batch->feed,
		  &(struct fed_rows){
			  .collector = &collector, .cells = batch->cells, .count = count });
}

static void free_batch(void *data)
{
	struct batch *batch = data;
	free(batch->cells);
	free(batch);
}

static void add_row(struct batch *batch, int64_t slice, int64_t thread, int64_t key)
{
	int64_t value = (int64_t)below(2000000) - 500000;
	int64_t row[] = { slice, thread, (int64_t)below(FRAMES + 1), value, value, value, key };
	array_each(cell, row, LENGTH(row))
		array_push(batch->cells, batch->cell_count, *cell);
}

// Queues a process's records for the stretch of time with this index, summed over `grain` slices.
// Each process's last thread is silent in most stretches.
static void queue_batch(struct fixture *fixture, int64_t process, int64_t index, int64_t grain)
{
	struct batch *batch = NEW(struct batch, .feed = fixture->feed);
	size_t threads = index % 10 == process ? THREADS_EACH : THREADS_EACH - 1;
	for (int64_t slice = index * SLICES_A_BATCH; slice < (index + 1) * SLICES_A_BATCH; slice++)
		for (size_t left = below(6); left; left--)
			add_row(batch, slice - slice % grain,
				1 + process * THREADS_EACH + (int64_t)below(threads),
				(int64_t)below(2));
	store_queue(fixture->store, &(struct change){ write_batch, free_batch, .data = batch });
}

static void commit_until_done(struct fixture *fixture)
{
	while (store_is_pending(fixture->store))
		assert_fine(store_commit(fixture->store));
}

static int64_t ask_sql(struct fixture *fixture, const char *text)
{
	int64_t answer = sql_run(store_lock(fixture->store), text, ALONE);
	assert_fine(store_unlock(fixture->store));
	return answer;
}

static void run_query(struct fixture *fixture, struct query query, const char *condition,
		      struct result *ret)
{
	if (condition)
		assert_fine(filter_parse(condition, &query, &query.filter));
	assert_fine(query_run(fixture->store, &query, ret));
	filter_free(query.filter);
}

static void assert_same_group(const struct group *a, const struct group *b, size_t step_count)
{
	assert_int_equal(a->key.time, b->key.time);
	assert_int_equal(a->key.who, b->key.who);
	assert_memory_equal(a->key.fields, b->key.fields, sizeof(a->key.fields));
	if (a->key.code)
		assert_string_equal(a->key.code->function, b->key.code->function);
	assert_memory_equal(a->values, b->values, KEY * sizeof(int64_t));
	assert_memory_equal(a->inclusive, b->inclusive, KEY * sizeof(int64_t));
	assert_int_equal(!a->series, !b->series);
	for (size_t i = 0; a->series && i < step_count; i++) {
		assert_int_equal(a->series[i].value, b->series[i].value);
		assert_int_equal(!a->series[i].readings, !b->series[i].readings);
	}
}

// A condition on the time makes a query read every record.
static void assert_same_as_scan(struct fixture *fixture, const struct query *query,
				const char *condition)
{
	cleanup_free char *with_time = xasprintf("time >= 0 && %s", condition ?: "time >= 0");
	cleanup_result struct result quick = { 0 }, scanned = { 0 };
	run_query(fixture, *query, condition, &quick);
	run_query(fixture, *query, with_time, &scanned);
	assert_memory_equal(quick.totals, scanned.totals, KEY * sizeof(int64_t));
	assert_int_equal(quick.threads_with_data, scanned.threads_with_data);
	assert_int_equal(quick.count, scanned.count);
	for (size_t i = 0; i < quick.count; i++)
		assert_same_group(quick.groups[i], scanned.groups[i], quick.step_count);
}

static struct grouping random_grouping(void)
{
	static const enum who_level owners[] = { WHO_NONE, WHO_HOST, WHO_PROCESS, WHO_THREAD };
	struct grouping grouping = { .code = below(2) ? CODE_FUNCTION : CODE_NONE,
				     .who = owners[below(LENGTH(owners))],
				     .fields = below(2) << KEY };
	if (!below(4))
		grouping.steps = 1 + below(20);
	else if (!below(3))
		grouping.series = 1 + below(100);
	return grouping;
}

static void ask_at_random(struct fixture *fixture, int questions)
{
	static const char *const conditions[] = { NULL,	      NULL,	  NULL,
						  "key == 1", "pid != 1", "thread != 1" };
	const struct selection all = { 0 };
	cleanup_selection struct selection some = { 0 };
	idset_add(&some.numbers, 1, 2);
	for (; questions; questions--) {
		struct choice choices[PROCESSES];
		for (int i = 0; i < PROCESSES; i++)
			choices[i] = (struct choice){
				.process = { .id = i + 1, .pid = i, .host = 1 + i / 2 },
				.host = "host",
				.threads = below(10) ? &all : &some
			};
		int64_t from = (int64_t)below(SLICES / 2);
		int64_t to = from + 1 + (int64_t)below(SLICES);
		struct query query = {
			.collector = &collector,
			.collector_count = 1,
			.order = below(KEY),
			.grouping = random_grouping(),
			.choices = choices,
			.choice_count = PROCESSES - below(2),
			.span = { .given = true, .from.time = from * SLICE, .to.time = to * SLICE },
			.cancelled = &never_cancelled,
		};
		assert_same_as_scan(fixture, &query, conditions[below(LENGTH(conditions))]);
	}
}

// Every roll-up must reach into the second half of the data, and some block must have been merged.
static void check_at_end(struct fixture *fixture)
{
	commit_until_done(fixture);
	cleanup_free char *text = xasprintf(
		"SELECT count(DISTINCT detail) FROM rollups_1 WHERE end_slice > %d", SLICES / 2);
	assert_int_equal(ask_sql(fixture, text), ROLLUP_DETAILS);
	assert_true(ask_sql(fixture, "SELECT max(tier) FROM rollups_1") > 0);
	ask_at_random(fixture, QUESTIONS);
}

static void send_in_order(struct fixture *fixture, int64_t first, int64_t end)
{
	for (int64_t index = first; index < end; index++) {
		for (int64_t process = 0; process < PROCESSES; process++)
			queue_batch(fixture, process, index, 1);
		assert_fine(store_commit(fixture->store));
	}
}

static void records_in_order_and_after_reopening(void **state)
{
	struct fixture *fixture = *state;
	send_in_order(fixture, 0, BATCHES / 2);
	cleanup_free char *path = xstrdup(store_path(fixture->store));
	assert_fine(store_close(fixture->store, false));
	assert_fine(store_open(path, &fixture->store));
	send_in_order(fixture, BATCHES / 2, BATCHES);
	check_at_end(fixture);
}

static void one_host_after_another(void **state)
{
	struct fixture *fixture = *state;
	for (int64_t process = 0; process < PROCESSES; process++) {
		for (int64_t index = 0; index < BATCHES; index++) {
			queue_batch(fixture, process, index, 1);
			assert_fine(store_commit(fixture->store));
			if (!below(8))
				ask_at_random(fixture, 1);
		}
		commit_until_done(fixture);
	}
	check_at_end(fixture);
}

static void batches_in_any_order_and_grain(void **state)
{
	static const int64_t grains[] = { 1, 1, 1, 1, 1, 1, 10, 600, 6000 };
	struct fixture *fixture = *state;
	for (int round = 0; round < 2 * PROCESSES * BATCHES; round++) {
		queue_batch(fixture, (int64_t)below(PROCESSES), (int64_t)below(BATCHES),
			    grains[below(LENGTH(grains))]);
		if (!below(3))
			assert_fine(store_commit(fixture->store));
		if (below(6))
			continue;
		commit_until_done(fixture);
		ask_at_random(fixture, 1);
	}
	check_at_end(fixture);
}

static void fail_once(struct sql *sql, void *data)
{
	bool *has_failed = data;
	if (!*has_failed)
		sql_script(sql, "SELECT * FROM missing");
	*has_failed = true;
}

static void slightly_late_batches_and_failing_commits(void **state)
{
	struct fixture *fixture = *state;
	for (int64_t index = 0; index < BATCHES; index++) {
		send_in_order(fixture, index, index + 1);
		commit_until_done(fixture);
		queue_batch(fixture, 0, index, 1);
		if (below(2)) {
			store_queue(fixture->store,
				    &(struct change){ fail_once, free, .data = NEW(bool, false) });
			assert_refused(store_commit(fixture->store), "no such table");
		}
		assert_fine(store_commit(fixture->store));
	}
	check_at_end(fixture);
}

static void assert_first_process_same_as_scan(struct fixture *fixture)
{
	const struct selection all = { 0 };
	struct query query = {
		.collector = &collector,
		.collector_count = 1,
		.choices = &(struct choice){ .process.id = 1, .threads = &all },
		.choice_count = 1,
		.span = { .given = true, .to.time = SLICES * SLICE },
		.cancelled = &never_cancelled,
	};
	assert_same_as_scan(fixture, &query, NULL);
}

static void write_crowd(struct sql *sql, void *feed)
{
	for (int32_t i = FIRST_OF_CROWD; i <= LAST_OF_CROWD; i++)
		feed_thread(sql, feed, i,
			    &(struct fed_thread){ .process = 1, .number = i, .name = "crowd" });
}

static void queue_crowd_records(struct fixture *fixture, int64_t keys)
{
	struct batch *batch = NEW(struct batch, .feed = fixture->feed);
	for (int64_t thread = FIRST_OF_CROWD; thread <= LAST_OF_CROWD; thread++)
		for (int64_t key = 0; key < keys; key++)
			add_row(batch, 0, thread, key);
	store_queue(fixture->store, &(struct change){ write_batch, free_batch, .data = batch });
}

static void a_huge_slice_is_read_over_several_commits(void **state)
{
	static const char *const count_tables =
		"SELECT count(*) FROM sqlite_master WHERE name = 'rollups_1'";
	struct fixture *fixture = *state;
	store_queue(fixture->store,
		    &(struct change){ write_crowd, free_nothing, .data = fixture->feed });
	queue_crowd_records(fixture, KEYS_OF_CROWD);
	assert_fine(store_commit(fixture->store));
	send_in_order(fixture, 1, 2);
	assert_int_equal(ask_sql(fixture, count_tables), 0);

	// More records come, for the threads that have been read and for those that have not.
	queue_crowd_records(fixture, 1);
	commit_until_done(fixture);
	assert_int_equal(ask_sql(fixture, "SELECT min(end_slice) FROM rollups_1"), 1);
	assert_first_process_same_as_scan(fixture);
}

static void a_slice_with_too_many_keys_for_a_block(void **state)
{
	struct fixture *fixture = *state;
	struct batch *batch = NEW(struct batch, .feed = fixture->feed);
	for (int64_t key = 0; key <= ROLLUP_MOST_SUMS; key++)
		add_row(batch, SLICES / 2, 1, key);
	store_queue(fixture->store, &(struct change){ write_batch, free_batch, .data = batch });
	send_in_order(fixture, 0, BATCHES);
	commit_until_done(fixture);
	assert_true(ask_sql(fixture, "SELECT max(tier) FROM rollups_1 WHERE sums IS NULL") > 0);
	assert_first_process_same_as_scan(fixture);
}

// Gives its threads ids that take the same places in the builder's cache as the first process's.
static void renumber_second_process(struct sql *sql, void *data)
{
	(void)data;
	sql_run(sql, "UPDATE threads SET id = id + ? WHERE process = 2",
		WITH(INT(BUILDER_KNOWN_THREADS - THREADS_EACH)));
}

static void threads_that_share_a_place_in_the_cache(void **state)
{
	struct fixture *fixture = *state;
	store_queue(fixture->store,
		    &(struct change){ renumber_second_process, free_nothing, .data = NULL });
	store_queue(fixture->store,
		    &(struct change){ write_names, free_nothing, .data = fixture->feed });
	send_in_order(fixture, 0, BATCHES);
	check_at_end(fixture);
	assert_first_process_same_as_scan(fixture);
}

TEST(extreme_numbers_survive_encoding)
{
	const int64_t row[] = { 1, 0, INT64_MIN, INT64_MAX, -1, 64 };
	cleanup_sums struct sums sums = { .collector = &collector };
	sums_add(&sums, row);
	cleanup_buffer struct buffer bytes = { 0 };
	sums_encode(&sums, &bytes);
	const uint8_t *first = (const uint8_t *)buffer_text(&bytes);
	int64_t decoded[SUM_MOST_CELLS];
	for (size_t size = 0; size <= bytes.size; size++) {
		struct encoded_sums encoded = { first, first + size };
		assert_int_equal(sums_decode(&encoded, &collector, decoded), size == bytes.size);
	}
	assert_memory_equal(decoded, row, sizeof(row));
}

#define WITH_A_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

GROUP(rollups_tests, WITH_A_STORE(records_in_order_and_after_reopening),
      WITH_A_STORE(one_host_after_another), WITH_A_STORE(batches_in_any_order_and_grain),
      WITH_A_STORE(slightly_late_batches_and_failing_commits),
      WITH_A_STORE(a_huge_slice_is_read_over_several_commits),
      WITH_A_STORE(a_slice_with_too_many_keys_for_a_block),
      WITH_A_STORE(threads_that_share_a_place_in_the_cache),
      cmocka_unit_test(extreme_numbers_survive_encoding))
