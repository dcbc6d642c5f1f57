// The metrics collector.
#include "hostd/host/metrics.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>

#include "base/buffer.h"
#include "base/file.h"
#include "hostd/host/meter.h"
#include "hostd/host/proctable.h"
#include "hostd/kernel/task.h"

enum {
	READ_SIZE = 16384
};

static const char *const paths[METRIC_FILES] = { "/proc/stat",
						 "/proc/loadavg",
						 "/proc/meminfo",
						 "/proc/vmstat",
						 "/proc/diskstats",
						 "/proc/net/dev",
						 "/proc/net/snmp",
						 "/proc/pressure/cpu",
						 "/proc/pressure/memory",
						 "/proc/pressure/io",
						 "stat",
						 "io" };

struct chosen {
	const struct known_metric *metric;
	bool wants_each, wants_total, has_instances;
	double total;
	bool lacks_part;
};

struct proc_file {
	int fd;
	struct chosen *chosen;
	size_t count;
};

struct device {
	bool is_whole, is_real;
	UT_hash_handle hh;
	char name[];
};

struct metrics {
	struct meter meter;
	struct proc_file sources[METRIC_FILES];
	struct device *disks;
	struct buffer text;
};

static struct error *check_names(const char *names)
{
	cleanup_free char *list = xstrdup(names);
	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		const struct known_metric *metric = known_metrics;
		while (metric->name && !number_is_among(item, metric->name) &&
		       !number_is_among(item, metric->total ?: metric->name))
			metric++;
		if (!metric->name)
			return error_new("no metric's name begins with '%s'\n  list -v metrics "
					 "metrics shows them.",
					 item);
	}
	return NULL;
}

static struct error *start(struct run *run)
{
	struct metrics *metrics = run->state = NEW(struct metrics, .meter.run = run);
	const char *names = run_param(run, "names");
	run->mechanism = "/proc";
	for (const struct known_metric *metric = known_metrics; metric->name; metric++) {
		struct proc_file *source = &metrics->sources[metric->file];
		struct chosen chosen = { metric, number_is_among(names, metric->name),
					 metric->total && number_is_among(names, metric->total),
					 .has_instances = strchr(metric->key, '*') };
		if (chosen.wants_each || chosen.wants_total)
			array_push(source->chosen, source->count, chosen);
	}
	for (size_t i = 0; i < METRIC_FILES; i++) {
		struct proc_file *source = &metrics->sources[i];
		source->fd = source->count && i < FILE_PROCESS
				     ? open(paths[i], O_RDONLY | O_CLOEXEC)
				     : -1;
		cleanup_error struct error *err =
			source->count && i < FILE_PROCESS && source->fd < 0
				? error_os(errno, "the metrics in %s are missing", paths[i])
				: NULL;
		if (err)
			run_note_loss(run, err->message, 0);
	}
	return check_names(names) ?: meter_duration(run, "interval", &metrics->meter.interval);
}

// A partition is not whole. What is built on other devices, as by LVM, is not real.
static const struct device *find_disk(struct metrics *metrics, const char *name)
{
	struct device *disk;
	HASH_FIND_STR(metrics->disks, name, disk);
	if (disk)
		return disk;
	disk = xcalloc(1, sizeof(*disk) + strlen(name) + 1);
	memcpy(disk->name, name, strlen(name));
	HASH_ADD_STR(metrics->disks, name, disk);
	cleanup_free char *part = xasprintf("/sys/class/block/%s/partition", name),
			  *made = xasprintf("/sys/devices/virtual/block/%s", name);
	disk->is_whole = access(part, F_OK);
	disk->is_real = access(made, F_OK);
	return disk;
}

static void take_value(struct meter *meter, struct chosen *chosen, const char *instance,
		       double value, bool is_real)
{
	const struct known_metric *metric = chosen->metric;
	struct dial *dial =
		meter_find(meter, &(struct number){ metric->name, instance, metric->unit, 0 },
			   metric->is_counter, metric->help);
	if (!dial)
		return;
	dial->scale = metric->scale;
	dial->is_silent = !chosen->wants_each;
	double rate = meter_read(meter, dial, value);
	chosen->lacks_part |= is_real && isnan(rate);
	chosen->total += is_real ? rate : 0;
}

// The process is NULL for a file of the host's.
static void take_line(struct metrics *metrics, enum metric_file file, char *text,
		      const char *process)
{
	const struct proc_file *source = &metrics->sources[file];
	struct proc_line line = proctable_split(file, text);
	double numbers[PROCTABLE_COLUMNS];
	int count = -1;
	array_each(chosen, source->chosen, source->count) {
		const struct known_metric *metric = chosen->metric;
		if (chosen->has_instances ? fnmatch(metric->key, line.key, 0) != 0
					  : strcmp(metric->key, line.key) != 0)
			continue;
		count = count < 0 ? proctable_numbers(line.rest, numbers) : count;
		if (metric->column >= count)
			continue;
		const struct device *disk =
			file == FILE_DISKS ? find_disk(metrics, line.key) : NULL;
		if (disk && (!disk->is_whole || (!disk->is_real && !numbers[0] && !numbers[4])))
			return;
		take_value(&metrics->meter, chosen, process ?: chosen->has_instances ? line.key : metric->instances ?: "", numbers[metric->column], disk ? disk->is_real : strcmp(line.key, "lo") != 0);
	}
}

static void take_text(struct metrics *metrics, enum metric_file file, char *text,
		      const char *process)
{
	for (char *line; (line = strsep(&text, file == FILE_PROCESS ? "" : "\n"));)
		take_line(metrics, file, line, process);
}

static void record_totals(struct meter *meter, const struct proc_file *source, int64_t span)
{
	array_each(chosen, source->chosen, source->count) {
		const struct known_metric *metric = chosen->metric;
		const struct dial *dial =
			chosen->wants_total && !chosen->lacks_part && span
				? meter_find(meter,
					     &(struct number){ metric->total, "", metric->unit, 0 },
					     true, metric->help)
				: NULL;
		if (dial)
			meter_record(meter, dial, span, chosen->total);
		chosen->total = chosen->lacks_part = 0;
	}
}

static void read_processes(struct metrics *metrics, enum metric_file file)
{
	const struct process *host = metrics->meter.run->process;
	array_each(each, host->facilities->processes, host->facilities->process_count) {
		const struct process *process = *each;
		if (process->journal != host->journal || process_is_host(process))
			continue;
		char pid[16], path[64];
		snprintf(pid, sizeof(pid), "%d", process->pid);
		snprintf(path, sizeof(path), "/proc/%s/%s", pid, paths[file]);
		cleanup_buffer struct buffer text = { 0 };
		error_free(file_read(AT_FDCWD, path, READ_SIZE, &text));
		take_text(metrics, file, text.memory, pid);
	}
}

static void read_all(struct metrics *metrics)
{
	struct meter *meter = &metrics->meter;
	struct buffer *text = &metrics->text;
	int64_t before = meter->time;
	meter_begin_round(meter);
	for (enum metric_file file = 0; file < METRIC_FILES; file++) {
		const struct proc_file *source = &metrics->sources[file];
		if (file >= FILE_PROCESS && source->count)
			read_processes(metrics, file);
		if (source->fd < 0)
			continue;
		buffer_consume(text, text->size);
		for (ssize_t got; (got = pread(source->fd, buffer_reserve(text, READ_SIZE),
					       READ_SIZE, (off_t)text->size)) > 0;)
			buffer_commit(text, got);
		buffer_commit(text, 0);
		take_text(metrics, file, (char *)buffer_text(text), NULL);
		record_totals(meter, source, before ? meter->time - before : 0);
	}
	meter_end_round(meter, meter->count);
}

static int64_t work(struct run *run, bool exact)
{
	(void)exact;
	struct metrics *metrics = run->state;
	if (meter_is_due(&metrics->meter))
		read_all(metrics);
	return metrics->meter.next;
}

static void stop(struct run *run)
{
	struct metrics *metrics = run->state;
	array_each(source, metrics->sources, METRIC_FILES) {
		close_at_exit(&source->fd);
		free(source->chosen);
	}
	hash_free(metrics->disks, free);
	buffer_clear(&metrics->text);
	meter_clear(&metrics->meter);
	free(metrics);
}

const struct engine metrics_engine = { "metrics", start, .work = work, .stop = stop };
