// Words, commands, host lists and text.
#include "cli/actions/time_spans.h"
#include "cli/all_commands.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/transport/ssh_config.h"
#include "cli/shell/parse.h"
#include "db/openss/blob.h"
#include "tests/unit/unit.h"

#define ODD_TEXT                                                                                   \
	"a", " ", "'", "\"", "\\", "$1", "#", ">", "&", ";", ",", "-", "\t", "\xc3", "\xa9",       \
		"\033", "\n"

static void quote(struct buffer *line, const char *text)
{
	bool twice = below(2);
	buffer_printf(line, twice ? " \"" : " '");
	for (; *text; text++) {
		if (!twice && *text == '\'')
			buffer_printf(line, "'\\''");
		else
			buffer_printf(line, "%s%c", twice && strchr("\"\\$", *text) ? "\\" : "",
				      *text);
	}
	buffer_printf(line, twice ? "\"" : "'");
}

TEST(quoted_text_stays_text)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *first = JUMBLE(6, ODD_TEXT), *second = JUMBLE(6, ODD_TEXT);
		cleanup_buffer struct buffer line = { 0 };
		buffer_printf(&line, "expSave");
		quote(&line, first);
		quote(&line, second);
		cleanup_words struct words words = { 0 };
		cleanup_call struct invocation call = { 0 };
		assert_fine(words_split(buffer_text(&line),
					&(struct syntax){ .arguments = &(struct strings){ 0 } },
					&words));
		assert_fine(parse_command(all_commands, &words, &call));
		assert_int_equal(call.operands.count, 2);
		assert_string_equal(call.operands.items[0].text, first);
		assert_string_equal(call.operands.items[1].text, second);
		assert_false(words_continued(&line, &(struct continuation){ 0 }));
	}
}

TEST(any_line_parses_or_points_into_itself)
{
	int accepted = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *rest =
			JUMBLE(9, ODD_TEXT, " -h ", " -t", " -p ", " -f ", " --tid", " -v ", " -x ",
			       " -I ", " -m", " --by", " where ", "1", "2:3", "n[1-2]", "[", "*",
			       " if ", "x=1", "${", " all", "''");
		cleanup_free char *line = xasprintf("%s %s", all_commands[below(25)]->name, rest);
		cleanup_words struct words words = { 0 };
		cleanup_call struct invocation call = { 0 };
		struct syntax syntax = { &(struct strings){ (char *[]){ "", "" }, 2 }, all_commands,
					 false };
		cleanup_error struct error *err =
			words_split(line, &syntax, &words)
				?: parse_command(all_commands, &words, &call);
		accepted += !err;
		if (err)
			assert_in_range(err->column, 0, strlen(line) + 1);
	}
	assert_true(accepted > ROUNDS);
}

TEST(folded_hosts_expand_to_themselves)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_strings struct strings hosts = { 0 }, again = { 0 };
		for (size_t left = 1 + below(20); left; left--)
			strings_addf(&hosts, "%s%0*zu", below(4) ? "node" : "n-", (int)below(3),
				     5 + below(10));
		cleanup_free char *folded = hostlist_format(&hosts);
		char *rest = folded;
		for (char *item; (item = strsep(&rest, ","));)
			assert_fine(hostlist_expand(item, &again));
		hostlist_drop_repeats(&hosts);
		assert_int_equal(again.count, hosts.count);
		array_each(host, hosts.items, hosts.count)
			assert_true(strings_contain(&again, *host));
	}
}

TEST(any_text_is_made_safe)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *text = JUMBLE(8, ODD_TEXT, "\xed\xa0\x80", "\xf4\x90\x80\x80",
						 "\xc2\x9b", "\xe6\x97\xa5", "\xc0\x80");
		cleanup_json json_t *value = text_to_json(text);
		cleanup_free char *safe = text_for_terminal(text, false);
		assert_non_null(value);
		assert_null(strpbrk(safe, "\033\n\t"));
		assert_null(strstr(safe, "\xc2\x9b"));
		assert_int_equal(text_fit(safe, text_width(safe)), strlen(safe));
	}
}

TEST(ssh_settings_that_libssh2_lacks_are_noticed)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *text =
			JUMBLE(8, "port 22\n", "proxyjump gate\n", "proxycommand none\n", "\n",
			       "user\n", "identityfile ~/a b\n", "userknownhostsfile a  b\n",
			       "connecttimeout none\n");
		bool has_jump = strstr(text, "proxyjump");
		struct ssh_config config = { 0 };
		ssh_config_parse(text, &config);
		assert_int_equal(config.needs_system_ssh, has_jump);
		ssh_config_clear(&config);
	}
}

TEST(any_span_parses_or_is_refused)
{
	int accepted = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *text = JUMBLE(6, "1", "25", ":", ":", "%", "s", "ms", " ", "-",
						 "b", ".", "9999999999999");
		struct span span;
		cleanup_error struct error *err = span_parse(text, &span);
		accepted += !err;
		if (!err && !span.from.breakpoint && !span.to.breakpoint && span.to.time >= 0 &&
		    span.from.time >= 0)
			assert_true(span.from.time < span.to.time);
	}
	assert_true(accepted > ROUNDS / 2);
}

TEST(a_block_of_samples_is_read_within_its_bytes)
{
	int accepted = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		size_t size = below(48);
		cleanup_free uint8_t *bytes = xcalloc(size, 1);
		array_each(byte, bytes, size)
			*byte = below(6) ? 0 : below(2) ? 1 : below(256);
		struct blob blob;
		if (!blob_parse(bytes, size, &blob))
			continue;
		accepted++;
		assert_true(blob.counts + 4 * blob.count <= bytes + size);
	}
	assert_true(accepted > ROUNDS / 2);
}

GROUP(shell_tests, cmocka_unit_test(any_span_parses_or_is_refused),
      cmocka_unit_test(a_block_of_samples_is_read_within_its_bytes),
      cmocka_unit_test(quoted_text_stays_text),
      cmocka_unit_test(any_line_parses_or_points_into_itself),
      cmocka_unit_test(folded_hosts_expand_to_themselves), cmocka_unit_test(any_text_is_made_safe),
      cmocka_unit_test(ssh_settings_that_libssh2_lacks_are_noticed))
