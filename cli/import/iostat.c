// Imports the output of iostat -t -x, as text or JSON. A figure that expsh also collects itself
// gets the name and unit that it has there.
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/import/figure.h"
#include "cli/import/formats.h"

enum {
	MOST_LINES_BEFORE_HEADING = 20
};

static const struct column {
	const char *heading, *name, *unit;
	double scale;
} known[] = {
	{ "%user", "kernel.all.cpu.user", "seconds", 0.01 },
	{ "%nice", "kernel.all.cpu.nice", "seconds", 0.01 },
	{ "%system", "kernel.all.cpu.sys", "seconds", 0.01 },
	{ "%iowait", "kernel.all.cpu.wait.total", "seconds", 0.01 },
	{ "%steal", "kernel.all.cpu.steal", "seconds", 0.01 },
	{ "%idle", "kernel.all.cpu.idle", "seconds", 0.01 },
	{ "r/s", "disk.dev.read", "count", 1 },
	{ "w/s", "disk.dev.write", "count", 1 },
	{ "rrqm/s", "disk.dev.read_merge", "count", 1 },
	{ "wrqm/s", "disk.dev.write_merge", "count", 1 },
	{ "rsec/s", "disk.dev.read_bytes", "bytes", 512 },
	{ "wsec/s", "disk.dev.write_bytes", "bytes", 512 },
	{ "rkB/s", "disk.dev.read_bytes", "bytes", 1 << 10 },
	{ "wkB/s", "disk.dev.write_bytes", "bytes", 1 << 10 },
	{ "rMB/s", "disk.dev.read_bytes", "bytes", 1 << 20 },
	{ "wMB/s", "disk.dev.write_bytes", "bytes", 1 << 20 },
	{ "aqu-sz", "disk.dev.aveq", "seconds", 1 },
	{ "avgqu-sz", "disk.dev.aveq", "seconds", 1 },
	{ "%util", "disk.dev.avactive", "seconds", 0.01 },
};

struct reader {
	struct parsed_file *parsed_file;
	char *host;
	double cpus;
	int64_t time, span; // of the report; the first has no span
	struct strings headings;
	bool is_of_cpus; // the present section is avg-cpu, and not that of the devices
};

static bool is_heading(const char *line)
{
	line += strspn(line, " \t");
	if (!strncasecmp(line, "avg-cpu:", strlen("avg-cpu:")))
		return true;
	bool has_device =
		!strncasecmp(line, "Device", strlen("Device")) || ends_with(line, " Device");
	return has_device && strstr(line, "/s") && !strpbrk(line, ",;");
}

static bool is_json(const char *text)
{
	text = jsonl_find_object(text);
	return *text == '{' && starts_with(text + 1 + strspn(text + 1, " \t\n"), "\"sysstat\"");
}

static bool recognises(struct parsed_file *parsed_file)
{
	if (is_json(parsed_file->rest))
		return true;
	while (parsed_file->line < MOST_LINES_BEFORE_HEADING) {
		const char *line = parsed_file_line(parsed_file);
		if (!line)
			return false;
		if (is_heading(line))
			return true;
	}
	return false;
}

static void split(char *line, struct strings *ret)
{
	strings_clear(ret);
	while (line) {
		const char *word = strsep(&line, " \t");
		if (*word)
			strings_add(ret, word);
	}
}

// Linux 6.1.0 (db1)  12/26/26  _x86_64_  (2 CPU)
static void take_banner(struct reader *reader, const char *line)
{
	const char *host = strchr(line, '(');
	free(reader->host);
	reader->host = host ? xstrndup(host + 1, strcspn(host + 1, ")")) : NULL;
	reader->cpus = host ? (double)strtol(strrchr(line, '(') + 1, NULL, 10) : 0;
	reader->time = 0;
}

static const struct column *find_known(const struct reader *reader, const char *heading)
{
	// Percentages of all CPUs become seconds only with the number of CPUs.
	if (reader->is_of_cpus && reader->cpus <= 0)
		return NULL;
	array_each(column, known, LENGTH(known))
		if (!strcasecmp(column->heading, heading))
			return column;
	return NULL;
}

static const char *guess_unit(const char *heading)
{
	if (strstr(heading, "await"))
		return "ms";
	return *heading == '%' ? "%" : "";
}

static struct error *add_reading(struct reader *reader, const char *device, const char *heading,
				 double value)
{
	struct number number = { .instance = device, .value = value };
	const struct column *column = find_known(reader, heading);
	if (column) {
		number.name = column->name;
		number.unit = column->unit;
		number.value *= column->scale * (reader->is_of_cpus ? reader->cpus : 1);
		return parsed_file_reading(reader->parsed_file, reader->host, reader->time,
					   reader->span, &number);
	}
	// Any other figure is a mean over the report's span, and is put at the middle of the span.
	cleanup_free char *name = xasprintf("iostat.%s", heading);
	number.name = name;
	number.unit = guess_unit(heading);
	return parsed_file_reading(reader->parsed_file, reader->host,
				   reader->time - reader->span / 2, 0, &number);
}

static struct error *no_times(void)
{
	return error_new("its reports have no times\n  Run iostat with -t.");
}

static struct error *take_figures(struct reader *reader, char *line)
{
	cleanup_strings struct strings words = { 0 };
	split(line, &words);
	char **headings = reader->headings.items;
	size_t count = reader->headings.count;
	if (reader->is_of_cpus) { // "avg-cpu:" heads no column
		headings++;
		count--;
	}
	if (!reader->time)
		return no_times();
	if (words.count != count)
		return error_new("it has %zu words, where its heading calls for %zu", words.count,
				 count);
	if (!reader->span) // the first report is left out
		return NULL;
	// With --pretty, the device's name comes last.
	size_t device_column = strcmp(headings[count - 1], "Device") ? 0 : count - 1;
	const char *device = reader->is_of_cpus ? "" : words.items[device_column];
	for (size_t i = 0; i < count; i++) {
		if (!reader->is_of_cpus && i == device_column)
			continue;
		const char *text = words.items[i], *unit;
		double value;
		if (!figure_parse(text, strchr(text, ',') ? ',' : '.', &value, &unit) || *unit)
			return error_new(
				"'%s', under %s, is no plain number\n  Run iostat without -h.",
				text, headings[i]);
		TRY(add_reading(reader, device, headings[i], value));
	}
	return NULL;
}

static struct error *begin_report(struct reader *reader, int64_t time)
{
	if (time <= reader->time)
		return error_new("its time is not after that of the report before");
	reader->span = reader->time ? time - reader->time : 0;
	reader->time = time;
	return NULL;
}

static struct error *take_line(struct reader *reader, char *line)
{
	parsed_file_make_plain(line);
	bool is_date;
	int64_t time;
	TRY(dates_parse(&reader->parsed_file->options.dates, line, &is_date, &time));
	if (is_date) {
		TRY(begin_report(reader, time));
		strings_clear(&reader->headings);
	} else if (starts_with(line, "Linux ")) {
		take_banner(reader, line);
	} else if (is_heading(line)) {
		reader->is_of_cpus = strcasestr(line, "avg-cpu:");
		split(line, &reader->headings);
	} else if (*line && reader->headings.count) {
		return take_figures(reader, line);
	}
	return NULL;
}

static struct error *read_text(struct reader *reader)
{
	struct parsed_file *parsed_file = reader->parsed_file;
	for (char *line = parsed_file_line(parsed_file); line; line = parsed_file_line(parsed_file))
		TRY(parsed_file_fault(parsed_file, take_line(reader, line)));
	return NULL;
}

// The JSON's keys are the text's headings without their percent signs.
static struct error *take_json_figures(struct reader *reader, const char *device, json_t *figures)
{
	const char *key;
	json_t *value;
	json_object_foreach(figures, key, value) {
		if (!strcmp(key, "disk_device"))
			continue;
		if (!json_is_number(value))
			return error_new("its %s is no number", key);
		bool is_percent =
			reader->is_of_cpus || !strcmp(key, "util") || ends_with(key, "rqm");
		cleanup_free char *heading = xasprintf("%s%s", is_percent ? "%" : "", key);
		TRY(add_reading(reader, device, heading, json_number_value(value)));
	}
	return NULL;
}

static struct error *take_json_report(struct reader *reader, const json_t *report)
{
	json_t *cpus = json_object_get(report, "avg-cpu"), *disks = json_object_get(report, "disk");
	if (!cpus && !json_is_array(disks))
		return error_new("of sysstat's JSON, only iostat's can be read\n  For sar's data, "
				 "import what sadf -d prints.");
	const char *timestamp = json_string_value(json_object_get(report, "timestamp"));
	if (!timestamp)
		return no_times();
	bool is_date;
	int64_t time;
	TRY(dates_parse(&reader->parsed_file->options.dates, timestamp, &is_date, &time));
	if (!is_date)
		return error_new("'%s' is no date with a time", timestamp);
	TRY(begin_report(reader, time));
	if (!reader->span)
		return NULL;
	reader->is_of_cpus = true;
	TRY(take_json_figures(reader, "", cpus));
	reader->is_of_cpus = false;
	for (size_t i = 0; i < json_array_size(disks); i++) {
		json_t *disk = json_array_get(disks, i);
		const char *device = json_string_value(json_object_get(disk, "disk_device"));
		TRY(take_json_figures(reader, device ?: "", disk));
	}
	return NULL;
}

static struct error *take_json_host(struct reader *reader, const json_t *host)
{
	string_set(&reader->host, json_string_value(json_object_get(host, "nodename")));
	reader->cpus = json_number_value(json_object_get(host, "number-of-cpus"));
	reader->time = 0;
	const json_t *reports = json_object_get(host, "statistics");
	for (size_t i = 0; i < json_array_size(reports) && !*reader->parsed_file->options.cancelled;
	     i++) {
		reader->parsed_file->line++; // shows how far this order of day and month has got
		TRY(error_wrap(take_json_report(reader, json_array_get(reports, i)), "report %zu",
			       i + 1));
	}
	return NULL;
}

// Several runs of iostat may have been appended to one file.
static struct error *read_json(struct reader *reader)
{
	const char *text = jsonl_find_object(reader->parsed_file->rest), *end = strchr(text, '\0');
	for (size_t run = 1; *text; run++) {
		json_error_t fault;
		cleanup_json json_t *root =
			json_loadb(text, end - text, JSON_DISABLE_EOF_CHECK, &fault);
		if (!root)
			return error_new(
				"iostat's JSON is faulty in line %d of run %zu: %s\n  iostat "
				"completes it at its last report, or at Ctrl-C.",
				fault.line, run, fault.text);
		const json_t *hosts = json_object_get(json_object_get(root, "sysstat"), "hosts");
		for (size_t i = 0; i < json_array_size(hosts); i++)
			TRY(take_json_host(reader, json_array_get(hosts, i)));
		text = jsonl_find_object(text + fault.position);
	}
	return NULL;
}

static struct error *read_iostat(struct parsed_file *parsed_file)
{
	struct reader reader = { .parsed_file = parsed_file };
	struct error *err = is_json(parsed_file->rest) ? read_json(&reader) : read_text(&reader);
	free(reader.host);
	strings_clear(&reader.headings);
	strings_add(&parsed_file->remarks,
		    "its first report is left out, as iostat's reaches back to the host's start");
	if (err)
		return err;
	if (!parsed_file->count)
		return error_new(
			"it has no report but the first, which reaches back to the host's start");
	return NULL;
}

const struct import_format import_iostat = {
	.name = "iostat", .yield = YIELDS_METRICS, .recognises = recognises, .read = read_iostat
};
