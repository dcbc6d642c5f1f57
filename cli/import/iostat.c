// The output of iostat -t -x. What the metrics collector has too gets the same name and unit.
#include "base/clock.h"
#include "cli/import/figure.h"
#include "cli/import/formats.h"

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
	struct haul *haul;
	char *host;
	long cpus;
	int64_t time, span; // of the report; the first has no span
	struct strings headings;
	bool is_of_cpus;
};

static bool is_heading(const char *line)
{
	line += strspn(line, " \t");
	return !strncasecmp(line, "avg-cpu:", strlen("avg-cpu:")) ||
	       (!strncasecmp(line, "Device", strlen("Device")) && strstr(line, "/s") &&
		!strpbrk(line, ",;"));
}

static bool recognises(struct haul *haul)
{
	for (const char *line; haul->line < 20 && (line = haul_line(haul));)
		if (is_heading(line))
			return true;
	return false;
}

static void split(char *line, struct strings *ret)
{
	strings_clear(ret);
	for (char *word; (word = strsep(&line, " \t"));)
		if (*word)
			strings_add(ret, word);
}

// Linux 6.1.0 (db1)  12/26/26  _x86_64_  (2 CPU)
static void take_banner(struct reader *reader, const char *line)
{
	const char *host = strchr(line, '(');
	free(reader->host);
	reader->host = host ? xstrndup(host + 1, strcspn(host + 1, ")")) : NULL;
	reader->cpus = host ? strtol(strrchr(line, '(') + 1, NULL, 10) : 0;
	reader->time = 0;
}

static struct error *take_figure(struct reader *reader, const char *device, const char *heading,
				 const char *text)
{
	cleanup_free char *other = xasprintf("iostat.%s", heading);
	struct column column = { heading, other,
				 strstr(heading, "await") ? "ms"
				 : *heading == '%'	  ? "%"
							  : "",
				 1 };
	array_each(each, known, LENGTH(known))
		if (!strcasecmp(each->heading, heading) &&
		    (!reader->is_of_cpus || reader->cpus > 0))
			column = *each;
	struct number number = { column.name, device, "", 0 };
	if (!figure_parse(text, strchr(text, ',') ? ',' : '.', &number.value, &number.unit) ||
	    *number.unit)
		return error_new("'%s', under %s, is no plain number\n  Run iostat without -h.",
				 text, heading);
	bool is_known = column.name != other;
	number.unit = column.unit;
	number.value *= column.scale * (is_known && reader->is_of_cpus ? (double)reader->cpus : 1);
	// The others are means over the report's time too, but no rates of ours.
	return haul_reading(reader->haul, reader->host,
			    reader->time - (is_known ? 0 : reader->span / 2),
			    is_known ? reader->span : 0, &number);
}

static struct error *take_figures(struct reader *reader, char *line)
{
	cleanup_strings struct strings words = { 0 };
	split(line, &words);
	size_t count = reader->headings.count - 1, first = !reader->is_of_cpus;
	if (!reader->time)
		return error_new("its reports have no times\n  Run iostat with -t.");
	if (words.count != first + count)
		return error_new("it has %zu words, where its heading calls for %zu", words.count,
				 first + count);
	for (size_t i = 0; i < count && reader->span; i++)
		TRY(take_figure(reader, first ? words.items[0] : "", reader->headings.items[i + 1],
				words.items[first + i]));
	return NULL;
}

static struct error *take_line(struct reader *reader, char *line)
{
	bool is_date;
	int64_t time;
	TRY(dates_parse(&reader->haul->options.dates, line, &is_date, &time));
	if (is_date && time <= reader->time)
		return error_new("its time is not after that of the report before");
	if (is_date) {
		reader->span = reader->time ? time - reader->time : 0;
		reader->time = time;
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

static struct error *read_iostat(struct haul *haul)
{
	struct reader reader = { .haul = haul };
	struct error *err = NULL;
	for (char *line; !err && (line = haul_line(haul));)
		err = haul_fault(haul, take_line(&reader, line));
	free(reader.host);
	strings_clear(&reader.headings);
	strings_add(&haul->remarks,
		    "its first report is left out, as iostat's reaches back to the host's start");
	return err
		       ?: haul->count ? NULL
				      : error_new("it has no report but the first, which reaches "
						  "back to the host's start");
}

const struct import_format import_iostat = { "iostat", YIELDS_METRICS, recognises, read_iostat };
