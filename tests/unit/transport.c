// Carriers, and the lines of a shared Slurm step.
#include "cli/fleet/transport/transport.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "protocol/relay_lines.h"
#include "tests/unit/unit.h"

TEST(any_bytes_cross_a_relay_in_short_lines)
{
	for (int round = 0; round < 100; round++) {
		cleanup_buffer struct buffer sent = { 0 };
		for (size_t left = below(3000); left; left--)
			buffer_append(&sent, &"\n\0\xfd\xbd J@"[below(7)], 1);
		cleanup_buffer struct buffer lines = { 0 };
		buffer_printf(&lines, "\nnoise\n");
		relay_lines_pack(&lines, RELAY_OUTPUT_LINE, "node7", RELAY_DATA, buffer_text(&sent),
				 sent.size);
		assert_int_equal(strlen(buffer_text(&lines)), lines.size);

		cleanup_buffer struct buffer received = { 0 };
		struct relay_line line;
		while (relay_lines_take(&lines, &line)) {
			assert_string_equal(line.node, "node7");
			assert_true(strlen("node7 D\n") + line.escaped_size <= RELAY_OUTPUT_LINE);
			relay_lines_unescape(&line, &received);
		}
		assert_int_equal(received.size, sent.size);
		assert_memory_equal(buffer_text(&received), buffer_text(&sent), sent.size);
	}
}

// Runs a script that is given a pipe as descriptor 3, and closes its carrier. Returns whether the
// script then still answers on the pipe.
static bool survives_its_carrier(const char *ending, bool may_stay)
{
	int orders[2], answers[2];
	assert_int_equal(pipe2(orders, O_CLOEXEC), 0);
	assert_int_equal(pipe2(answers, O_CLOEXEC), 0);
	cleanup_strings struct strings command = { 0 };
	strings_add(&command, "sh");
	strings_add(&command, "-c");
	strings_addf(&command, "read go; %s; read go <&3; echo alive >&4", ending);
	int streams[3];
	for (int i = 0; i < 3; i++)
		streams[i] = fcntl(i ? answers[1] : orders[0], F_DUPFD_CLOEXEC, 10);
	struct carrier *carrier = NULL;
	assert_fine(carrier_spawn(&command, SPAWN_WITH_STREAMS, streams, &carrier));
	for (int i = 0; i < 3; i++)
		close(streams[i]);
	close(answers[1]);

	carrier_let_stay(carrier, may_stay);
	assert_int_equal(write(carrier->fd, "\n", 1), 1);
	assert_fine(carrier_await(carrier->fd, POLLIN, -1, NEVER));
	carrier_free(carrier);
	assert_int_equal(write(orders[1], "\n", 1), 1);
	char answer;
	bool is_alive = read(answers[0], &answer, 1) == 1;
	close(orders[0]);
	close(orders[1]);
	close(answers[0]);
	return is_alive;
}

TEST(a_child_that_may_stay_is_not_killed)
{
	assert_true(survives_its_carrier("echo", true));
	assert_true(survives_its_carrier("exec <&- >&- 2>&-", true));
	assert_false(survives_its_carrier("echo", false));
	assert_false(survives_its_carrier("exec <&- >&- 2>&-", false));
}

// The stand-in for ssh refuses the login, and says in which mode it was run.
TEST(a_connection_in_the_background_never_asks)
{
	char folder[] = "/tmp/expsh-unit-XXXXXX";
	assert_non_null(mkdtemp(folder));
	cleanup_free char *path = xasprintf("%s/ssh", folder);
	FILE *script = fopen(path, "we");
	fputs("#!/bin/sh\ncase $* in\n"
	      "-GT*) printf 'hostname h\\nport 22\\nuser u\\nproxyjump j\\n' ;;\n"
	      "*BatchMode=yes*) echo 'Permission denied (in batch mode)' >&2 ;;\n"
	      "*) echo 'Permission denied (after asking)' >&2 ;;\nesac\n",
	      script);
	fclose(script);
	chmod(path, S_IRWXU);
	cleanup_free char *old_path = xstrdup(getenv("PATH"));
	cleanup_free char *new_path = xasprintf("%s:%s", folder, old_path);
	setenv("PATH", new_path, true);

	struct transport transport = { .may_ask_secrets = true, .may_ask_trust = true };
	transport_init(&transport);
	struct carrier *carrier = NULL;
	cleanup_error struct error *asked = transport_connect(&transport, "h", "", -1, &carrier);
	cleanup_error struct error *direct =
		transport_connect_in_background(&transport, "h", "", -1, &carrier);
	cleanup_error struct error *through_login =
		transport_connect_in_background(&transport, "node", "4711@h", -1, &carrier);
	setenv("PATH", old_path, true);
	unlink(path);
	rmdir(folder);
	assert_non_null(strstr(asked->message, "after asking"));
	assert_non_null(strstr(direct->message, "in batch mode"));
	assert_non_null(
		strstr(through_login->message, "login host h: Permission denied (in batch"));
}

GROUP(transport_tests, cmocka_unit_test(any_bytes_cross_a_relay_in_short_lines),
      cmocka_unit_test(a_child_that_may_stay_is_not_killed),
      cmocka_unit_test(a_connection_in_the_background_never_asks))
