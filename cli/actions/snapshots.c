// Keeps expStack's snapshots in the experiment, and shows them again.
#include "cli/actions/snapshots.h"

#include "cli/actions/show_view.h"
#include "cli/actions/time_spans.h"
#include "cli/common/text.h"
#include "cli/experiment/collectors.h"
#include "db/query/snapshot.h"
#include "db/snapshots.h"

enum {
	TIMES_SHOWN = 10
};

static void record(struct experiment *experiment, int64_t time, uint32_t process,
		   const json_t *content)
{
	cleanup_free char *text = json_dumps(content, JSON_COMPACT);
	snapshots_record(experiment->store, time, process, text);
}

void snapshots_keep(struct experiment *experiment, int64_t time, const struct snapshot *snapshot,
		    const struct strings *warnings)
{
	cleanup_json json_t *about =
		json_pack("{so sb so}", "modifiers", texts_to_json(&snapshot->modifiers), "paused",
			  snapshot->was_paused, "warnings", texts_to_json(warnings));
	record(experiment, time, 0, about);
	array_each(part, snapshot->parts, snapshot->count) {
		json_object_set_new(part->content, "all_threads",
				    json_boolean(part->has_all_threads));
		record(experiment, time, part->choice->process.id, part->content);
	}
}

bool snapshots_are_meant(const struct invocation *call)
{
	const char *name = call_operand(call);
	return name && !strcasecmp(name, VIEW_OF_SNAPSHOTS) &&
	       !collectors_find(call->experiment, VIEW_OF_SNAPSHOTS);
}

static void add_texts(const json_t *array, struct strings *ret)
{
	size_t i;
	json_t *text;
	json_array_foreach(array, i, text)
		strings_add(ret, json_string_value(text) ?: "");
}

static bool is_chosen(const struct profile *profile, uint32_t process, const json_t *thread)
{
	array_each(choice, profile->scope.choices, profile->query.choice_count)
		if (choice->process.id == process &&
		    selection_matches(choice->threads, snapshot_number(thread, "thread"),
				      snapshot_number(thread, "tid"),
				      snapshot_text(thread, "name")))
			return true;
	return false;
}

// Takes over the content, and keeps of it the threads that the view's targets choose.
static void add_part(const struct profile *profile, uint32_t process, json_t *content,
		     struct snapshot *snapshot)
{
	const struct choice *own = NULL;
	array_each(choice, profile->scope.choices, profile->query.choice_count)
		if (choice->process.id == process)
			own = choice;
	if (!own) {
		json_decref(content);
		return;
	}
	json_t *threads = json_object_get(content, "threads");
	bool is_whole = selection_is_all(own->threads);
	for (size_t i = json_array_size(threads); !is_whole && i--;)
		if (!is_chosen(profile, process, json_array_get(threads, i)))
			json_array_remove(threads, i);
	array_push(snapshot->parts, snapshot->count,
		   { own, content,
		     is_whole && json_is_true(json_object_get(content, "all_threads")) });
}

struct reading {
	struct profile *profile;
	struct stored_snapshot stored;
	struct snapshot *snapshot;
};

static struct error *read_snapshot(struct reading *reading)
{
	struct profile *profile = reading->profile;
	TRY(snapshot_read(profile->scope.store, &profile->query, &reading->stored));
	array_each(part, reading->stored.parts, reading->stored.part_count) {
		json_t *content = json_loads(part->content, JSON_ALLOW_NUL, NULL);
		if (!content)
			return error_new("the file is damaged: a snapshot cannot be read");
		if (part->process) {
			add_part(profile, part->process, content, reading->snapshot);
			continue;
		}
		add_texts(json_object_get(content, "modifiers"), &reading->snapshot->modifiers);
		add_texts(json_object_get(content, "warnings"), &profile->warnings);
		reading->snapshot->was_paused = json_is_true(json_object_get(content, "paused"));
		json_decref(content);
	}
	return NULL;
}

static char *list_times(const struct stored_snapshot *stored)
{
	struct buffer text = { 0 };
	size_t first = stored->count - MIN(stored->count, TIMES_SHOWN);
	for (size_t i = first; i < stored->count; i++)
		buffer_printf(&text, "%s%.3fs", i > first ? ", " : (first ? "..., " : ""),
			      (double)stored->times[i] / SECOND);
	return buffer_take(&text);
}

static void describe(const struct stored_snapshot *stored, struct table *table)
{
	cleanup_free char *title = table->title;
	cleanup_free char *footer = table->footer;
	cleanup_free char *times = list_times(stored);
	double time = (double)stored->times[stored->chosen] / SECOND;
	table->title = xasprintf("Snapshot %zu of %zu, at %.3f s. %s", stored->chosen + 1,
				 stored->count, time, title);
	table->footer = stored->count == 1
				? take_ptr(footer)
				: xasprintf("%s%s-I shows the latest in a span. There are: %s.",
					    footer ?: "", footer ? "\n" : "", times);
	if (!table->about)
		table->about = json_object();
	json_t *all = json_array();
	array_each(each, stored->times, stored->count)
		json_array_append_new(all, json_real((double)*each / SECOND));
	json_object_set_new(table->about, "time", json_real(time));
	json_object_set_new(table->about, "times", all);
}

// Only the lines, the interpreter's frames, and the stacks in place of the waits can be asked for
// afterwards. The rest is there if expStack has read it.
static struct error *apply_modifier(const char *typed, struct snapshot *snapshot)
{
	if (!strcasecmp(typed, "statements"))
		strings_add_once(&snapshot->modifiers, "statements");
	if (!strcasecmp(typed, "native"))
		strings_add_once(&snapshot->modifiers, "native");
	if (!strcasecmp(typed, "stacks"))
		strings_add_once(&snapshot->modifiers, "stacks");
	array_each(taken, snapshot->modifiers.items, snapshot->modifiers.count)
		if (!strcasecmp(*taken, typed))
			return NULL;
	return error_new("this snapshot was not taken with -v %s\n  -I chooses an earlier one.",
			 typed);
}

struct error *snapshots_parse(const struct invocation *call, struct profile *ret)
{
	bool picks_rows = call->options[(size_t)*OPTION_SEARCH].text ||
			  call->options[(size_t)*OPTION_SORT].text;
	if (picks_rows || call->rest.text || call->lists['m'].count || call->lists['f'].count)
		return error_new("the view of a snapshot takes only targets, -v, -I and -F");
	const struct operands *spans = &call->lists['I'];
	if (spans->count > 1)
		return error_at(error_new("expView takes one span of time"),
				spans->items[1].offset);
	if (spans->count)
		TRY(error_at(span_parse(spans->items->text, &ret->query.span),
			     spans->items->offset));
	return profile_begin(ret, call->experiment, &call->targets);
}

static struct error *show(const struct invocation *call, struct reading *reading,
			  struct table *table)
{
	const struct stored_snapshot *stored = &reading->stored;
	TRY(read_snapshot(reading));
	cleanup_free char *times = list_times(stored);
	if (!stored->count)
		return error_new("experiment %u has no snapshot\n  expStack takes one.",
				 call->experiment->id);
	if (!stored->part_count)
		return error_new("there is no snapshot in that span\n  There are: %s.", times);
	if (!snapshot_count_threads(reading->snapshot))
		return error_new("no thread of that snapshot matches the selection");
	array_each(word, call->lists['v'].items, call->lists['v'].count)
		TRY(error_at(apply_modifier(word->text, reading->snapshot), word->offset));
	TRY(snapshot_show(reading->snapshot, table, &reading->profile->warnings));
	describe(stored, table);
	json_object_set_new(table->about, "modifiers",
			    texts_to_json(&reading->snapshot->modifiers));
	return NULL;
}

struct error *snapshots_make(const struct invocation *call, struct profile *profile,
			     struct table *ret)
{
	cleanup_snapshot struct snapshot snapshot = { 0 };
	struct reading reading = { .profile = profile, .snapshot = &snapshot };
	struct error *err = show(call, &reading, ret);
	stored_snapshot_clear(&reading.stored);
	return err;
}

struct snapshot_job {
	struct invocation *call;
	struct profile *profile;
};

static struct error *make(void *argument)
{
	const struct snapshot_job *job = argument;
	return snapshots_make(job->call, job->profile, &job->call->table);
}

struct error *snapshots_view(struct invocation *call)
{
	cleanup_profile struct profile profile = { 0 };
	TRY(show_view_format(call, &call->table));
	TRY(experiment_flush(call->experiment));
	TRY(snapshots_parse(call, &profile));
	return show_view_work(call->experiment->fleet, &profile, make,
			      &(struct snapshot_job){ call, &profile });
}
