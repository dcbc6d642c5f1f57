// metrics: a host's CPUs, memory, disks and network, and its attached processes, from /proc.
#define EXPSH_COLLECTOR_SYMBOL collector_metrics
#include <expsh/collector.h>

#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/numbers.h"
#include "collectors/common/meter.h"
#include "collectors/metrics/names.h"

enum {
	READ_SIZE = 16384,
	// Columns of /proc/diskstats.
	DISK_READS = 0,
	DISK_WRITES = 4,
};

static const struct expsh_param params[] = {
	{ "names", "kernel.all,mem,disk,network,proc",
	  "prefixes or globs; list -v metrics metrics has all", 0, 0 },
	{ "interval", "1s", "between readings", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "readings", "count", EXPSH_INT, EXPSH_SUM, "readings" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vMetrics", "the host's CPUs, memory, disks and network", "hosts", "readings" },
	{ 0 },
};

static const char headlines[] = "kernel.all.cpu.user=user,"
				"kernel.all.cpu.sys=sys,"
				"kernel.all.cpu.wait.total=iowait,"
				"kernel.all.load=load,"
				"mem.util.available=mem avail,"
				"disk.all.read_bytes=disk read,"
				"disk.all.write_bytes=disk write,"
				"network.all.in.bytes=net in,"
				"network.all.out.bytes=net out";

// A path that is not absolute is in each process's own folder of /proc.
static const char *const paths[METRIC_FILES] = {
	[FILE_STAT] = "/proc/stat",
	[FILE_LOAD] = "/proc/loadavg",
	[FILE_MEMORY] = "/proc/meminfo",
	[FILE_VM] = "/proc/vmstat",
	[FILE_DISKS] = "/proc/diskstats",
	[FILE_INTERFACES] = "/proc/net/dev",
	[FILE_TCP] = "/proc/net/snmp",
	[FILE_CPU_PRESSURE] = "/proc/pressure/cpu",
	[FILE_MEMORY_PRESSURE] = "/proc/pressure/memory",
	[FILE_IO_PRESSURE] = "/proc/pressure/io",
	[FILE_PROCESS] = "stat",
	[FILE_PROCESS_IO] = "io",
};

// A metric that the user wants, for each instance or as a total or both.
struct chosen {
	const struct known_metric *metric;
	bool wants_each, wants_total;
	bool key_is_glob;
	double total;		  // in the current round
	bool total_is_incomplete; // a device has no rate in this round
};

struct proc_file {
	int fd; // -1 if the file is not wanted, is missing, or is one for each process
	struct chosen *chosen;
	size_t chosen_count;
};

struct disk {
	bool is_partition;
	bool is_virtual; // built on other devices, as by LVM, or on none
	UT_hash_handle hh;
	char name[];
};

struct metrics {
	struct meter meter;
	struct proc_file files[METRIC_FILES];
	struct disk *disks;
	struct buffer text;
};

static bool is_per_process(enum metric_file file)
{
	return paths[file][0] != '/';
}

static const struct disk *find_disk(struct metrics *metrics, const char *name)
{
	struct disk *disk;
	HASH_FIND_STR(metrics->disks, name, disk);
	if (disk)
		return disk;
	disk = xcalloc(1, sizeof(*disk) + strlen(name) + 1);
	memcpy(disk->name, name, strlen(name));
	HASH_ADD_STR(metrics->disks, name, disk);
	cleanup_free char *partition_path = xasprintf("/sys/class/block/%s/partition", name);
	cleanup_free char *virtual_path = xasprintf("/sys/devices/virtual/block/%s", name);
	disk->is_partition = access(partition_path, F_OK) == 0;
	disk->is_virtual = access(virtual_path, F_OK) == 0;
	return disk;
}

// Partitions are left out, and so are virtual devices that have never been used.
static bool is_left_out(const struct disk *disk, const double *numbers)
{
	bool is_unused = numbers[DISK_READS] == 0 && numbers[DISK_WRITES] == 0;
	return disk->is_partition || (disk->is_virtual && is_unused);
}

// Only real devices count towards a total: the traffic of the others would be counted twice.
static void take_value(struct meter *meter, struct chosen *chosen, const char *instance,
		       double value, bool is_real)
{
	const struct known_metric *known = chosen->metric;
	const struct expsh_metric metric = {
		.name = known->name,
		.instance = instance,
		.unit = known->unit,
		.summary = known->summary,
		.is_counter = known->is_counter,
	};
	struct series *series = meter_find(meter, &metric);
	if (!series)
		return;
	// A scale of 0 stands for pages, whose size differs from host to host.
	series->scale = known->scale ? known->scale : getpagesize();
	series->is_hidden = !chosen->wants_each;
	double rate = meter_read(meter, series, value);
	if (!is_real)
		return;
	if (isnan(rate))
		chosen->total_is_incomplete = true;
	else
		chosen->total += rate;
}

static bool matches_key(const struct chosen *chosen, const char *key)
{
	if (chosen->key_is_glob)
		return fnmatch(chosen->metric->key, key, 0) == 0;
	return strcmp(chosen->metric->key, key) == 0;
}

static const char *name_instance(const struct chosen *chosen, const char *key, const char *pid)
{
	if (pid)
		return pid;
	if (chosen->key_is_glob)
		return key;
	return chosen->metric->instance ?: "";
}

// `pid` is NULL unless the file is a process's own.
static void take_line(struct metrics *metrics, enum metric_file which, char *text, const char *pid)
{
	const struct proc_file *file = &metrics->files[which];
	struct proc_line line = proctable_split(which, text);
	double numbers[PROCTABLE_COLUMNS];
	int count = -1; // most lines are not wanted, so their numbers are parsed only on demand
	array_each(chosen, file->chosen, file->chosen_count) {
		if (!matches_key(chosen, line.key))
			continue;
		if (count < 0)
			count = proctable_numbers(line.rest, numbers);
		int column = chosen->metric->column;
		if (column >= count)
			continue;
		bool is_real = strcmp(line.key, "lo") != 0;
		if (which == FILE_DISKS) {
			const struct disk *disk = find_disk(metrics, line.key);
			if (count <= DISK_WRITES || is_left_out(disk, numbers))
				return;
			is_real = !disk->is_virtual;
		}
		const char *instance = name_instance(chosen, line.key, pid);
		take_value(&metrics->meter, chosen, instance, numbers[column], is_real);
	}
}

static void take_text(struct metrics *metrics, enum metric_file which, char *text, const char *pid)
{
	// A process's stat file is one line, even if the process's name has a newline in it.
	const char *line_ends = which == FILE_PROCESS ? "" : "\n";
	while (text)
		take_line(metrics, which, strsep(&text, line_ends), pid);
}

static void emit_total(struct meter *meter, const struct chosen *chosen, int64_t span)
{
	const struct expsh_metric metric = {
		.name = chosen->metric->total,
		.instance = "",
		.unit = chosen->metric->unit,
		.summary = chosen->metric->summary,
		.is_counter = true,
	};
	const struct series *series = meter_find(meter, &metric);
	if (series)
		meter_emit(meter, series, span, chosen->total);
}

// `span` is the time since the round before, or 0 in the first round.
static void read_host_file(struct metrics *metrics, enum metric_file which, int64_t span)
{
	const struct proc_file *file = &metrics->files[which];
	struct buffer *text = &metrics->text;
	buffer_consume(text, text->size);
	ssize_t got;
	do {
		got = pread(file->fd, buffer_reserve(text, READ_SIZE), READ_SIZE,
			    (off_t)text->size);
		buffer_commit(text, MAX(got, 0));
	} while (got > 0);
	take_text(metrics, which, (char *)buffer_text(text), NULL);

	array_each(chosen, file->chosen, file->chosen_count) {
		if (chosen->wants_total && !chosen->total_is_incomplete && span)
			emit_total(&metrics->meter, chosen, span);
		chosen->total = 0;
		chosen->total_is_incomplete = false;
	}
}

static void read_process_files(struct metrics *metrics, enum metric_file which,
			       const struct expsh_event *event)
{
	array_each(each, event->pids, event->pid_count) {
		char pid[16];
		char path[64];
		snprintf(pid, sizeof(pid), "%d", *each);
		snprintf(path, sizeof(path), "/proc/%s/%s", pid, paths[which]);
		// A process that has just ended has no readings.
		cleanup_buffer struct buffer text = { 0 };
		error_free(file_read(AT_FDCWD, path, READ_SIZE, &text));
		take_text(metrics, which, text.memory, pid);
	}
}

static void read_all(struct metrics *metrics, const struct expsh_event *event)
{
	struct meter *meter = &metrics->meter;
	int64_t before = meter->time;
	meter_begin_round(meter);
	int64_t span = before ? meter->time - before : 0;
	for (enum metric_file which = 0; which < METRIC_FILES; which++) {
		const struct proc_file *file = &metrics->files[which];
		if (file->fd >= 0)
			read_host_file(metrics, which, span);
		else if (is_per_process(which) && file->chosen_count)
			read_process_files(metrics, which, event);
	}
	meter_end_round(meter, event, meter->readings);
}

static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	struct metrics *metrics = run->state;
	if (meter_is_due(&metrics->meter))
		read_all(metrics, event);
	run->agent->wake_at(run, metrics->meter.next);
	return 0;
}

static bool means_any_metric(const char *item)
{
	for (const struct known_metric *metric = known_metrics; metric->name; metric++) {
		if (number_is_among(item, metric->name))
			return true;
		if (metric->total && number_is_among(item, metric->total))
			return true;
	}
	return false;
}

static struct error *check_names(const char *names)
{
	cleanup_free char *list = xstrdup(names);
	char *rest = list;
	while (rest) {
		const char *item = strsep(&rest, ",");
		if (!means_any_metric(item))
			return error_new("no metric's name begins with '%s'\n  list -v metrics "
					 "metrics shows them.",
					 item);
	}
	return NULL;
}

static void choose_metrics(struct metrics *metrics, const char *names)
{
	for (const struct known_metric *metric = known_metrics; metric->name; metric++) {
		struct chosen chosen = {
			.metric = metric,
			.wants_each = number_is_among(names, metric->name) != 0,
			.wants_total = metric->total && number_is_among(names, metric->total),
			.key_is_glob = strchr(metric->key, '*') != NULL,
		};
		struct proc_file *file = &metrics->files[metric->file];
		if (chosen.wants_each || chosen.wants_total)
			array_push(file->chosen, file->chosen_count, chosen);
	}
}

static void open_files(struct expsh_run *run, struct metrics *metrics)
{
	for (enum metric_file which = 0; which < METRIC_FILES; which++) {
		struct proc_file *file = &metrics->files[which];
		file->fd = -1;
		if (!file->chosen_count || is_per_process(which))
			continue;
		file->fd = open(paths[which], O_RDONLY | O_CLOEXEC);
		if (file->fd < 0) {
			cleanup_error struct error *err =
				error_os(errno, "the metrics in %s are missing", paths[which]);
			run->agent->note_loss(run, err->message, 0);
		}
	}
}

static int start(struct expsh_run *run)
{
	const char *names = run->agent->param(run, "names");
	int64_t interval = 0;
	cleanup_error struct error *err = check_names(names);
	if (!err)
		err = meter_parse_duration(run, "interval", &interval);
	if (err)
		return run->agent->fail(run, "%s", err->message);

	struct metrics *metrics =
		NEW(struct metrics, .meter = { .run = run, .interval = interval });
	run->state = metrics;
	choose_metrics(metrics, names);
	open_files(run, metrics);
	run->agent->wake_at(run, clock_now());
	return run->agent->name_mechanism(run, "/proc");
}

static void stop(struct expsh_run *run)
{
	struct metrics *metrics = run->state;
	array_each(file, metrics->files, METRIC_FILES) {
		if (file->fd >= 0)
			close(file->fd);
		free(file->chosen);
	}
	hash_free(metrics->disks, free);
	buffer_clear(&metrics->text);
	meter_clear(&metrics->meter);
	free(metrics);
}

static void list_metrics(void (*add)(void *list, const struct expsh_metric *metric), void *list)
{
	for (const struct known_metric *known = known_metrics; known->name; known++) {
		// The entries for one metric's instances follow each other.
		if (known != known_metrics && !strcmp(known->name, known[-1].name))
			continue;
		struct expsh_metric metric = {
			.name = known->name,
			.instance = known->instances,
			.unit = known->unit,
			.summary = known->summary,
			.is_counter = known->is_counter,
		};
		add(list, &metric);
		if (known->total) {
			metric.name = known->total;
			metric.instance = NULL;
			add(list, &metric);
		}
	}
}

EXPSH_COLLECTOR(.name = "metrics", .summary = "the host's CPUs, memory, disks and network",
		.kind = EXPSH_READINGS, .for_hosts = 1, .params = params, .fields = fields,
		.views = views, .headlines = headlines, .list_metrics = list_metrics,
		.start = start, .stop = stop, .on_wake = on_wake);
