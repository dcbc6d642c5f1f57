// Folded stacks, as flame graph tools read them: frames separated by semicolons, then a count.
#include <string.h>

#include "cli/common/text.h"
#include "cli/export/export.h"
#include "cli/views/figures.h"
#include "cli/views/thread_set.h"

static void add_frame(struct buffer *out, const char *name, bool is_first)
{
	cleanup_free char *safe = text_for_file(name, false);
	for (char *next = strchr(safe, ';'); next; next = strchr(next, ';'))
		*next = ':';
	buffer_printf(out, "%s%s", is_first ? "" : ";", safe);
}

static struct error *write_stacks(struct profile *profile, struct result *result,
				  struct buffer *out)
{
	const struct query *query = &profile->query;
	int samples = figures_samples(query->collector);
	// Flame graphs count samples, unless -m has chosen another field.
	size_t field = query->order;
	if (samples >= 0 && !profile->figures.is_ordered)
		field = (size_t)samples;
	double left_out = 0;
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		const struct group *group = result->groups[i];
		if (group->values[field] <= 0) {
			left_out += result_share(query, result, group->values);
			continue;
		}
		cleanup_free char *who = NULL;
		if (query->grouping.who)
			who = thread_set_name_group(group, query->grouping.who);
		cleanup_path struct path path = { 0 };
		export_path(query, result, group, &path);
		if (who)
			add_frame(out, who, true);
		for (size_t depth = 0; depth < path.count; depth++)
			add_frame(out, path.frames[depth]->function, !depth && !who);
		buffer_printf(out, " %jd\n", group->values[field]);
	}
	if (left_out >= 0.05 && (int)field == samples)
		strings_addf(&profile->warnings,
			     "the file counts samples, so it lacks the %.1f%% that is unsampled\n  "
			     "With -m time it counts microseconds, and has all.",
			     left_out);
	return NULL;
}

const struct format format_folded = {
	.name = "folded",
	.endings = { ".folded", ".collapsed" },
	.position = 20,
	.from_stacks = write_stacks,
	.code = CODE_STACK,
};
