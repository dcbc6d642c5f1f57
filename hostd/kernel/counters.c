// Perf events that count something.
#include "hostd/kernel/counters.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/strings.h"

#define ENCODING_TIME (10 * SECOND)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:="

enum {
	PMU_TYPE_SHIFT = 32 // in the configuration of a common event, on a hybrid processor
};

// A unit that serves only some of the CPUs lists those.
static size_t find_core_kinds(uint32_t types[MOST_CORE_KINDS])
{
	size_t count = 0;
	glob_t units;
	if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &units) != 0)
		return 0;
	for (size_t i = 0; i < MIN(units.gl_pathc, MOST_CORE_KINDS); i++) {
		const char *cpus = units.gl_pathv[i];
		cleanup_free char *path =
			xasprintf("%.*stype", (int)(path_base(cpus) - cpus), cpus);
		cleanup_buffer struct buffer type = { 0 };
		cleanup_error struct error *err = file_read(AT_FDCWD, path, BUFSIZ, &type);
		if (!err)
			types[count++] = strtoul(buffer_text(&type), NULL, 10);
	}
	globfree(&units);
	return count;
}

static void add_kinds(struct counted_event event, struct counter_kinds *ret)
{
	uint32_t types[MOST_CORE_KINDS];
	bool is_common = event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE;
	size_t kinds = is_common ? find_core_kinds(types) : 0;
	*ret = (struct counter_kinds){ .items = { event }, .count = MAX(kinds, 1) };
	for (size_t i = 0; kinds > 1 && i < kinds; i++) {
		ret->items[i] = event;
		ret->items[i].config[0] |= (uint64_t)types[i] << PMU_TYPE_SHIFT;
	}
}

struct error *counters_encode(const char *encoder, const char *name, struct counter_kinds *ret)
{
	// Any other name is no event's, and the encoder then lists those that there are.
	bool is_plain = *name && !name[strspn(name, NAME_CHARACTERS)];
	cleanup_free char *command = xasprintf("exec %s %s", encoder, is_plain ? name : "-");
	struct child child = { 0 };
	TRY(child_start(&child, command));
	int status = child_finish(&child, clock_now() + ENCODING_TIME);
	cleanup_free char *output =
		xstrdup(buffer_text(child.output.size ? &child.output : &child.errors));
	child_clear(&child);
	if (status != 0)
		return error_new("cannot count '%s': %s", name, output);
	char *rest = output;
	struct counted_event event = { .type = strtoul(rest, &rest, 10) };
	array_each(config, event.config, LENGTH(event.config))
		*config = strtoull(rest, &rest, 10);
	event.excludes_user = strtoul(rest, &rest, 10);
	event.excludes_kernel = strtoul(rest, &rest, 10);
	add_kinds(event, ret);
	return NULL;
}

// What one kind of core counts says nothing of another's, and the kernel does not tell for how long
// a thread ran on each. Counts are therefore scaled only where there is one kind.
struct counter_estimate counters_estimate(const struct counter_reading *growth, size_t kinds)
{
	struct counter_estimate estimate = { .scale = 1 };
	uint64_t enabled = 0, running = 0;
	array_each(kind, growth, kinds) {
		estimate.count += (int64_t)kind->count;
		enabled = MAX(enabled, kind->enabled);
		running += kind->running;
	}
	if (running >= enabled)
		return estimate;
	if (kinds > 1 || !running) {
		estimate.uncounted = (int64_t)(enabled - running);
		return estimate;
	}
	estimate.scale = (double)enabled / (double)running;
	estimate.count = (int64_t)((double)estimate.count * estimate.scale);
	estimate.scaled_for = (int64_t)(enabled - running);
	return estimate;
}
