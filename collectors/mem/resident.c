// Readings of the live bytes beside the process's resident size.
#include "collectors/mem/resident.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"

enum {
	LARGEST_FILE = 64 << 20,
	NOTABLE_GROWTH = 32 << 20,
};

// Runtimes that take memory from mmap or in large blocks, and hand it out themselves.
static const struct pool {
	const char *in_path, *name;
} pools[] = {
	{ "/libpython", "Python" }, { "/bin/python", "Python" }, { "/libjvm.", "Java" },
	{ "/libjulia", "Julia" },   { "/libnode.", "Node.js" },	 { "/bin/node\n", "Node.js" },
	{ "/libtbbmalloc", "TBB" }, { "/libucs.", "UCX" },	 { "/libtorch", "PyTorch" },
};

static void read_proc(const struct expsh_run *run, const char *name, struct buffer *ret)
{
	cleanup_free char *path = xasprintf("/proc/%d/%s", run->pid, name);
	error_free(file_read(AT_FDCWD, path, LARGEST_FILE, ret));
}

// Returns -1 if the process has no such figure, as when it has ended.
static int64_t find_bytes(const struct buffer *status, const char *label)
{
	const char *line = strstr(buffer_text(status), label);
	return line ? strtoll(line + strlen(label), NULL, 10) << 10 : -1;
}

static void note_pools(struct expsh_run *run)
{
	cleanup_buffer struct buffer maps = { 0 };
	read_proc(run, "maps", &maps);
	array_each(pool, pools, LENGTH(pools)) {
		if (!strstr(buffer_text(&maps), pool->in_path))
			continue;
		cleanup_free char *text = xasprintf(
			"%s has pools of its own: what it takes from them is not seen, and their "
			"spare room may count as live",
			pool->name);
		run->agent->note_loss(run, text, 0);
	}
}

static int add_metric(struct expsh_run *run, const char *name, const char *summary)
{
	cleanup_free char *instance =
		run->rank < 0 ? xasprintf("pid %d", run->pid) : xasprintf("rank %d", run->rank);
	return run->agent->add_metric(run, &(struct expsh_metric){ .name = name,
								   .instance = instance,
								   .unit = "bytes",
								   .summary = summary });
}

void resident_start(struct resident *resident, struct expsh_run *run)
{
	resident->live = add_metric(run, "heap.live", "in blocks allocated since the attach");
	resident->resident = add_metric(run, "heap.resident", "the process's resident size");
	resident->unexplained =
		add_metric(run, "heap.unexplained",
			   "growth of resident memory, other than files, beyond the live bytes");
	cleanup_buffer struct buffer status = { 0 };
	read_proc(run, "status", &status);
	resident->first_anonymous = find_bytes(&status, "\nRssAnon:");
	note_pools(run);
}

void resident_read(struct resident *resident, struct expsh_run *run, int64_t live_bytes)
{
	const struct expsh_agent *agent = run->agent;
	cleanup_buffer struct buffer status = { 0 };
	read_proc(run, "status", &status);
	int64_t now = clock_now();
	int64_t anonymous = find_bytes(&status, "\nRssAnon:");
	agent->emit_reading(run, resident->live, now, 0, (double)live_bytes);
	if (anonymous < 0)
		return;
	int64_t unexplained = MAX(anonymous - resident->first_anonymous - live_bytes, 0);
	agent->emit_reading(run, resident->resident, now, 0,
			    (double)find_bytes(&status, "\nVmRSS:"));
	agent->emit_reading(run, resident->unexplained, now, 0, (double)unexplained);
	if (resident->has_noted_growth || unexplained < MAX(NOTABLE_GROWTH, live_bytes))
		return;
	resident->has_noted_growth = true;
	agent->note_loss(
		run,
		"the process has grown by far more than its live blocks, as by mmap, pools, "
		"or older blocks that it now fills; -v timeline shows heap.unexplained",
		0);
	note_pools(run);
}
