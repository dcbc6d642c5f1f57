// Gives an input to one parser, and checks what must hold of any result.
#include "tests/fuzz/targets.h"

#include <assert.h>
#include <fnmatch.h>
#include <math.h>

#include "base/expr.h"
#include "base/pattern.h"
#include "base/probe/program.h"
#include "base/ranklist.h"
#include "base/signals.h"
#include "cli/actions/time_spans.h"
#include "cli/all_commands.h"
#include "cli/common/text.h"
#include "cli/fleet/hostlist.h"
#include "cli/fleet/transport/ssh_config.h"
#include "cli/import/formats.h"
#include "cli/shell/parse.h"
#include "collectors/metrics/proctable.h"
#include "db/openss/blob.h"
#include "db/rollup_sums.h"
#include "hostd/arch/trampoline.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/seccomp_filter.h"
#include "hostd/kernel/task.h"
#include "hostd/slurm/queue.h"
#include "hostd/stacks/proc_sample.h"
#include "hostd/stacks/python/line_table.h"
#include "hostd/symbols/go_table.h"
#include "hostd/symbols/kallsyms.h"
#include "hostd/symbols/markers.h"
#include "hostd/symbols/operand.h"
#include "hostd/symbols/package.h"
#include "hostd/symbols/perf_map.h"
#include "hostd/symbols/zstd_sections.h"

// Exactly `size` bytes, so that a read past them is seen; and the same as a string.
struct input {
	const uint8_t *bytes;
	size_t size;
	char *text;
};

// Gives whether there was no error.
static bool points_into(struct error *taken, const char *text)
{
	cleanup_error struct error *err = taken;
	assert(!err || (*err->message && (size_t)err->column <= strlen(text) + 1));
	return !err;
}

static void command(const struct input *input)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation call = { .is_stored =
							true }; // so that it reads no host file
	cleanup_strings struct strings program = { 0 };
	struct syntax syntax = { &(struct strings){ (char *[]){ "", "a,b" }, 2 }, all_commands,
				 false };
	if (points_into(words_split(input->text, &syntax, &words), input->text) && words.count)
		error_free(parse_command(all_commands, &words, &call));
	error_free(words_split_program(input->text, &program));
}

static union expr_value look_up(void *values, size_t index, int64_t argument)
{
	return index == 3 ? (union expr_value){ argument } : ((union expr_value *)values)[index];
}

static void expression(const struct input *input)
{
	static const struct expr_variable names[] = { { "n", EXPR_INT, false },
						      { "share", EXPR_REAL, false },
						      { "host", EXPR_TEXT, false },
						      { "same", EXPR_INT, true },
						      { 0 } };
	cleanup_expr struct expr *expr = NULL;
	if (points_into(expr_parse_condition(input->text, names, &expr), input->text))
		expr_test(
			expr, look_up,
			(union expr_value[]){ { INT64_MIN }, { .real = 1e300 }, { .text = "db" } },
			&(bool){ false });

	cleanup_expr struct expr *with_names = NULL;
	points_into(expr_parse_with_names(input->text, names, EXPR_PERCENT_IS_MEMBER, &with_names),
		    input->text);
}

static void probe(const struct input *input)
{
	cleanup_program struct program *program = NULL;
	aggregation_kind_parse(input->text, &(struct aggregation_kind){ 0 });
	if (!points_into(program_parse(input->text, &program), input->text))
		return;
	array_each(aggregation, program->aggregations, program->aggregation_count) {
		cleanup_free char *written = aggregation_kind_format(&aggregation->kind);
		assert(aggregation_kind_parse(written, &(struct aggregation_kind){ 0 }));
	}
}

static void frames(const struct input *input)
{
	cleanup_buffer struct buffer in = { 0 };
	buffer_append(&in, input->bytes, input->size);
	for (Wire__Message *message; points_into(frame_unpack(&in, &message), "") && message;)
		message_free(message);
}

static void file_to_import(const struct input *input)
{
	atomic_bool cancelled = false;
	struct import import = { input->text,
				 strlen(input->text),
				 NULL,
				 { "host", .counters = "a",
				   .dates = { .has_zone = true, .written = 1773489600 * SECOND },
				   &cancelled },
				 .knows_order = false };
	if (points_into(import_read(&import), input->text))
		assert(import.parsed_file.count &&
		       import.parsed_file.first <= import.parsed_file.last);
	parsed_file_clear(&import.parsed_file);
}

static void check_number(void *context, const struct number *number)
{
	assert(!context && isfinite(number->value));
}

static void status_output(const struct input *input)
{
	error_free(numbers_in_text(input->text, check_number, NULL));
}

static void proc_text(const struct input *input)
{
	cleanup_free char *map = xstrdup(input->text), *jit = xstrdup(input->text),
			  *kernel = xstrdup(input->text);
	task_stat_parse(input->text, &(struct task_stat){ 0 });
	task_runs_in(input->text);
	struct proc_text call = { 0 };
	snprintf(call.syscall, sizeof(call.syscall), "%s", input->text);
	proc_call_parse(&call, &(struct proc_call){ 0 });
	cleanup_message Wire__Reply *queue = NEW_BODY(Reply, reply);
	queue_parse(input->text, "1", queue);
	maps_parse_line(map, &(struct mapping){ 0 });
	struct perf_map *names = perf_map_new(getpid());
	for (char *rest = jit; rest;)
		perf_map_add_line(names, strsep(&rest, "\n"));
	perf_map_free(names);
	kallsyms_parse_line(kernel, &(struct symbol){ 0 });
	for (int file = 0; file < METRIC_FILES; file++) {
		cleanup_free char *line = xstrdup(input->text);
		double numbers[PROCTABLE_COLUMNS];
		assert(proctable_numbers(proctable_split(file, line).rest, numbers) <=
		       PROCTABLE_COLUMNS);
	}
}

static void values(const struct input *input)
{
	cleanup_selection struct selection selection = { 0 };
	cleanup_strings struct strings hosts = { 0 };
	error_free(span_parse(input->text, &(struct span){ 0 }));
	error_free(duration_parse(input->text, SECOND, &(int64_t){ 0 }));
	if (points_into(selection_decode(input->text, &selection), input->text))
		free(selection_format(&selection));
	if (*input->text != '@' && points_into(hostlist_expand(input->text, &hosts), input->text))
		free(hostlist_format(&hosts));
	free(operand_parse(input->text, NULL, 0));
	assert(signal_parse(input->text) <= LAST_SIGNAL);
}

static void rank_list(const struct input *input)
{
	cleanup_ranklist struct ranklist ranks = { 0 };
	cleanup_strings struct strings texts = { 0 };
	if (ranklist_parse(input->text, &ranks))
		ranklist_format(&ranks, &texts);
}

static void ssh_settings(const struct input *input)
{
	struct ssh_config config = { 0 };
	ssh_config_parse(input->text, &config);
	ssh_config_clear(&config);
}

static void openss_block(const struct input *input)
{
	struct blob blob;
	for (size_t i = 0; blob_parse(input->bytes, input->size, &blob) && i < blob.count; i++) {
		blob_address(&blob, i);
		blob_count(&blob, i);
	}
}

static void python_lines(const struct input *input)
{
	for (unsigned minor = 9; minor <= 11; minor++)
		python_line_offset(minor, input->bytes, input->size, INT32_MAX);
}

// The input is all of a Go program, whose table has each of its parts at the start.
static void go_functions(const struct input *input)
{
	GElf_Phdr segment = { .p_filesz = input->size };
	struct ehframe file = { .file = (const char *)input->bytes,
				.segments = &segment,
				.segment_count = 1 };
	struct go_table table = { .file = &file,
				  .text_end = 64,
				  .units = 64,
				  .count = 2,
				  .has_start_lines = input->size % 2 };
	struct go_function function;
	for (uint64_t address = 0; go_table_find(&table, address, &function); address += 16) {
		struct places places = { 0 };
		go_table_frame_size(&table, &function, address);
		go_table_describe(&table, &function, address, true, &places);
		assert(places.count);
		places_clear(&places);
	}
}

static void elf_file(const struct input *input)
{
	cleanup_free char *copy = xmemdup(input->bytes, input->size);
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory(copy, input->size);
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return;
	}
	struct unpacked_sections sections = { 0 };
	error_free(zstd_sections_unpack(elf, &sections));
	struct ehframe file = { 0 };
	ehframe_load(&file, elf);
	struct symtab symbols = { 0 };
	symtab_load(&symbols, elf, NULL, NULL);
	symtab_sort(&symbols);
	error_free(go_table_load(&(struct go_table){ 0 }, elf, &file));
	for (uint64_t address = 0; address < input->size; address += 16) {
		symtab_at(&symbols, &file, address);
		uint64_t start, end;
		if (ehframe_function_range(&file, address, &start, &end))
			ehframe_decode(&file, start, &(struct instruction){ 0 });
	}
	cleanup_free struct marker *markers = NULL;
	size_t count = markers_read(elf, &markers);
	array_each(marker, markers, count)
		assert(strlen(marker->provider) + strlen(marker->name) + strlen(marker->arguments) <
		       input->size);
	struct package *package = NULL;
	if (points_into(package_open(elf, &package), ""))
		package_free(package);
	free(symbols.items);
	ehframe_clear(&file);
	elf_end(elf);
	unpacked_sections_clear(&sections);
}

static void machine_code(const struct input *input)
{
	struct instruction instruction;
	if (arch_decode(input->bytes, input->size, 0x400000, &instruction))
		assert(instruction.length && instruction.length <= input->size);
	struct detour detour = { .address = 0x400000, .length = MIN(input->size, DETOUR_BYTES) };
	memcpy(detour.original, input->bytes, detour.length);
	struct trampoline trampoline;
	if (arch_assemble_trampoline(&detour, 1, 0x500000, 0x501000, &trampoline))
		assert(trampoline.size <= TRAMPOLINE_BYTES);
}

static void seccomp_program(const struct input *input)
{
	cleanup_free struct sock_filter *program = xmemdup(input->bytes, input->size);
	struct seccomp_call call = { .number = 29, .known = 1 };
	seccomp_evaluate(program, input->size / sizeof(*program), &call);
}

static void rollup_block(const struct input *input)
{
	struct field fields[] = { { .aggregate = EXPSH_KEY }, { .aggregate = EXPSH_SUM } };
	const struct collector collector = { .fields = fields, .field_count = LENGTH(fields) };
	cleanup_sums struct sums sums = { .collector = &collector };
	struct encoded_sums encoded = { input->bytes, input->bytes + input->size };
	int64_t row[SUM_MOST_CELLS];
	while (sums_decode(&encoded, &collector, row))
		sums_add(&sums, row);
}

static void foreign_text(const struct input *input)
{
	cleanup_json json_t *value = text_to_json(input->text);
	cleanup_free char *safe = text_for_terminal(input->text, false);
	assert(value && !strpbrk(safe, "\033\n\t") &&
	       text_fit(safe, text_width(safe)) == strlen(safe));
}

// Such a list of hosts is fine, but would take most of the fuzzer's time.
static bool may_be_vast(const char *text)
{
	return !fnmatch("*[[]*[[]*[[]*", text, 0) || !fnmatch("*[[]*-[0-9][0-9][0-9]*", text, 0) ||
	       !fnmatch("*[[]*[[]*-[1-9][0-9]*", text, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static void (*const targets[256])(const struct input *) = {
		['b'] = openss_block, ['c'] = command,	    ['e'] = expression,
		['f'] = frames,	      ['h'] = ssh_settings, ['i'] = file_to_import,
		['k'] = proc_text,    ['p'] = probe,	    ['s'] = status_output,
		['t'] = foreign_text, ['v'] = values,	    ['y'] = python_lines,
		['g'] = go_functions, ['l'] = elf_file,	    ['m'] = machine_code,
		['n'] = rank_list,    ['r'] = rollup_block, ['z'] = seccomp_program,
	};
	if (!size || !targets[*bytes])
		return -1;
	cleanup_free char *text = xstrndup((const char *)bytes + 1, size - 1);
	if (strchr("cv", *bytes) && may_be_vast(text))
		return -1;
	targets[*bytes](&(struct input){ bytes + 1, size - 1, text });
	return 0;
}
