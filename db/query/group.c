// Hash tables of groups, and adding to a group.
#include "db/query/group.h"

#include <ctype.h>

#include "base/aggregate.h"

struct group *group_get(struct group **table, const struct collector *collector,
			const struct group *like, const int64_t *values)
{
	struct group *group;
	HASH_FIND(hh, *table, &like->key, sizeof(like->key), group);
	if (group)
		return group;
	group = xcalloc(1, sizeof(*group) + 2 * collector->field_count * sizeof(*values));
	*group = (struct group){ .key = like->key,
				 .choice = like->choice,
				 .thread = like->thread,
				 .inclusive = group->values + collector->field_count };
	memcpy(group->texts, like->texts, sizeof(group->texts));
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate))
			group->values[i] = values[i];
	HASH_ADD(hh, *table, key, sizeof(group->key), group);
	return group;
}

void group_free(struct group *group)
{
	free(group->series);
	free(group->spread);
	free(group);
}

size_t group_key_index(const struct collector *collector, size_t field)
{
	size_t index = 0;
	for (size_t i = 0; i < field; i++)
		if (aggregate_is_key(collector->fields[i].aggregate))
			index++;
	return index;
}

void series_add_step(const struct query *query, const struct result *result, struct step **series,
		     size_t index, struct step step)
{
	if (!*series)
		*series = xcalloc(result->step_count, sizeof(**series));
	struct step *into = &(*series)[index];
	enum expsh_aggregate aggregate = query->collector->fields[query->order].aggregate;
	if (into->readings)
		into->value = aggregate_combine(aggregate, into->value, step.value);
	else
		into->value = step.value;
	into->readings = aggregate_combine(EXPSH_SUM, into->readings, step.readings);
}

void series_add(const struct query *query, const struct result *result, struct step **series,
		const struct step *more)
{
	if (!more)
		return;
	for (size_t i = 0; i < result->step_count; i++)
		if (more[i].readings)
			series_add_step(query, result, series, i, more[i]);
}

// Returns a number for a step such as 4711.0 or 4711.batch.
static int64_t number_step(const char *step)
{
	char *dot;
	uint64_t job = (uint32_t)strtoul(step, &dot, 10);
	bool is_numbered = *dot && isdigit((unsigned char)dot[1]);
	uint32_t within_job = is_numbered ? strtoul(dot + 1, NULL, 10) + 1 : 0;
	return (int64_t)(job << 32 | within_job);
}

int64_t group_who(enum who_level level, const struct group *like)
{
	const struct process *process = &like->choice->process;
	switch (level) {
	case WHO_STEP:
		return number_step(process->job ?: "");
	case WHO_HOST:
		return process->host;
	case WHO_PROCESS:
		return process->id;
	case WHO_RANK: // a process without a rank gets an id above all ranks
		return process->rank >= 0 ? process->rank : (int64_t)ID_MAX + process->id;
	case WHO_THREAD:
		return like->thread ? like->thread->id : 0;
	default:
		return 0;
	}
}
