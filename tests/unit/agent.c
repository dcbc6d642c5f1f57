// What /proc says of a process, and the scaling of counters.
#include <pthread.h>
#include <sys/wait.h>

#include "hostd/kernel/access.h"
#include "hostd/kernel/counters.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "tests/unit/unit.h"

TEST(a_threads_name_cannot_shift_its_fields)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *name = JUMBLE(7, ")", "(", " ", "R ", "1", "\n", "\xc3");
		cleanup_buffer struct buffer text = { 0 };
		buffer_printf(&text, "7 (%s) S", name);
		for (int field = 4; field <= 52; field++)
			buffer_printf(&text, " %d", field);
		struct task_stat stat;
		assert_true(task_stat_parse(buffer_text(&text), &stat));
		assert_string_equal(stat.name, name);
		assert_true(stat.state == 'S' && stat.parent == 4 && stat.start == 22 &&
			    stat.cpu == 39);
		cleanup_free char *cut = xstrndup(buffer_text(&text), below(100));
		assert_false(task_stat_parse(cut, &stat));
	}
}

TEST(mappings_with_any_path)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *tail = JUMBLE(6, "a", " ", "-", ":", "00", " (deleted)");
		cleanup_free char *line =
			xasprintf("7f00-7fff r-xp 00001000 fe:01 42      /%s\n", tail);
		cleanup_free char *cut = xstrndup(line, below(32));
		struct mapping mapping;
		assert_true(maps_parse_line(line, &mapping));
		assert_true(mapping.begin == 0x7f00 && mapping.offset == 0x1000 &&
			    mapping.inode == 42);
		assert_string_equal(mapping.path + 1, tail);
		assert_false(maps_parse_line(cut, &mapping));
	}
}

TEST(counts_are_scaled_only_within_one_kind_of_core)
{
	struct counter_estimate shared =
		counters_estimate(&(struct counter_reading){ 300, 100, 25 }, 1);
	assert_int_equal(shared.count, 1200);
	assert_int_equal(shared.scaled_for, 75);

	struct counter_estimate never =
		counters_estimate(&(struct counter_reading){ 0, 100, 0 }, 1);
	assert_int_equal(never.count, 0);
	assert_int_equal(never.uncounted, 100);

	const struct counter_reading kinds[] = { { 300, 100, 25 }, { 50, 100, 60 } };
	struct counter_estimate hybrid = counters_estimate(kinds, LENGTH(kinds));
	assert_int_equal(hybrid.count, 350);
	assert_int_equal(hybrid.uncounted, 15);
}

static void *become_sleep(void *unused)
{
	execl("/bin/sleep", "sleep", "60", NULL);
	return unused;
}

static bool is_sleep(pid_t pid)
{
	char name[16];
	return task_name(pid, pid, name) && !strcmp(name, "sleep");
}

// A thread that execs takes over the id of the first thread, which has died meanwhile.
TEST(a_process_is_found_in_the_midst_of_an_exec)
{
	for (int round = 0; round < 200; round++) {
		pid_t child = fork();
		if (!child) {
			pthread_create(&(pthread_t){ 0 }, NULL, become_sleep, NULL);
			pause();
		}
		struct error *err = NULL;
		bool is_found = true;
		while (!err && is_found && !is_sleep(child)) {
			is_found = task_find_alive(child) != 0;
			err = access_check(child);
		}
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
		assert_fine(err);
		assert_true(is_found);
	}
}

GROUP(agent_tests, cmocka_unit_test(a_process_is_found_in_the_midst_of_an_exec),
      cmocka_unit_test(counts_are_scaled_only_within_one_kind_of_core),
      cmocka_unit_test(a_threads_name_cannot_shift_its_fields),
      cmocka_unit_test(mappings_with_any_path))
