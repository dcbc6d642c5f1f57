// Spools, and the answers of Slurm's squeue.
#include "hostd/spool/spool.h"

#include "hostd/slurm/queue.h"
#include "hostd/spool/folder.h"
#include "hostd/spool/reader.h"
#include "tests/unit/unit.h"

enum {
	STREAM = 0x1234
};

static void add_notices(struct spool *spool, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		cleanup_free char *text = JUMBLE(40, "a", "\n", "\xff", "spool");
		spool_add(spool, MESSAGE(NOTICE, notice, BODY(Notice, notice, .text = text)),
			  false);
	}
}

// Fetches what follows a position, checks that it has no gap, and returns the new position.
static uint64_t fetch_after(struct spool_reader *reader, const char *folder, uint64_t sequence)
{
	Wire__Position *position = BODY(Position, position, .stream = STREAM, .sequence = sequence);
	cleanup_buffer struct buffer fetched = { 0 };
	spool_read(reader, folder, "node",
		   BODY(Fetch, fetch, .positions = &position, .n_positions = 1), &fetched);
	while (fetched.size) {
		cleanup_message Wire__Message *message = NULL;
		assert_fine(frame_unpack(&fetched, &message));
		assert_non_null(message);
		assert_int_equal(message->sequence, ++sequence);
	}
	return sequence;
}

TEST(a_spool_gives_all_that_is_not_stored)
{
	char folder[] = "/tmp/expsh-spool-XXXXXX";
	struct spool *spool;
	struct spool_reader reader = { 0 };
	assert_fine(spool_open(mkdtemp(folder), "node", STREAM, 1 << 30, &spool));
	for (int round = 0; round < 1000; round++) {
		add_notices(spool, below(4));
		if (below(2)) {
			spool_write(spool);
			uint64_t asked = spool->stored + below(spool->added - spool->stored + 1);
			assert_int_equal(fetch_after(&reader, folder, asked), spool->added);
		}
		if (below(2))
			spool_on_stored(spool,
					spool->stored + below(spool->added - spool->stored + 1));
	}
	spool_reader_clear(&reader);
	spool_free(spool);
	spool_folder_remove(folder, NULL);
}

TEST(a_torn_spool_gives_its_whole_messages)
{
	enum {
		COUNT = 20
	};
	char folder[] = "/tmp/expsh-spool-XXXXXX";
	struct spool *spool;
	uint64_t ends[COUNT + 1] = { 0 };
	assert_fine(spool_open(mkdtemp(folder), "node", STREAM, 1 << 30, &spool));
	for (size_t i = 1; i <= COUNT; i++) {
		add_notices(spool, 1);
		spool_write(spool);
		ends[i] = spool->file_size;
	}
	size_t whole = COUNT;
	for (uint64_t size = ends[COUNT]; size; size--) {
		if (size < ends[whole])
			whole--;
		struct spool_reader reader = { 0 };
		assert_int_equal(truncate(spool->path, (off_t)size), 0);
		assert_int_equal(fetch_after(&reader, folder, 0), whole);
		spool_reader_clear(&reader);
	}
	spool_free(spool);
	spool_folder_remove(folder, NULL);
}

TEST(spools_are_listed_oldest_first)
{
	char folder[] = "/tmp/expsh-spool-XXXXXX";
	assert_non_null(mkdtemp(folder));
	for (uint64_t stream = 1; stream <= 100; stream++) {
		struct spool *spool;
		assert_fine(spool_open(folder, "node", stream, 1 << 30, &spool));
		spool_free(spool);
	}
	cleanup_strings struct strings paths = spool_folder_list(folder, "node");
	assert_int_equal(paths.count, 100);
	for (size_t i = 0; i < paths.count; i++)
		assert_int_equal(spool_folder_stream_of(paths.items[i]), i + 1);
	spool_folder_remove(folder, NULL);
}

TEST(a_job_is_found_among_any_other_lines)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *noise =
			JUMBLE(12, "4711", "+", "1", " ", "\n", "RUNNING", "[", "\r");
		cleanup_free char *output =
			xasprintf("%s\n4712 4711+1 RUNNING 3 n[1-2],m\n", noise);
		cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
		queue_parse(output, "4711+1", reply);
		assert_true(reply->n_jobs > 0);
		array_each(job, reply->jobs, reply->n_jobs)
			assert_string_equal((*job)->id, "4711+1");
		const Wire__QueuedJob *last = reply->jobs[reply->n_jobs - 1];
		assert_string_equal(last->state, "RUNNING");
		assert_string_equal(last->nodes, "n[1-2],m");
		assert_int_equal(last->node_count, 3);
	}
}

GROUP(spool_tests, cmocka_unit_test(a_spool_gives_all_that_is_not_stored),
      cmocka_unit_test(a_torn_spool_gives_its_whole_messages),
      cmocka_unit_test(spools_are_listed_oldest_first),
      cmocka_unit_test(a_job_is_found_among_any_other_lines))
