// Probes' aggregations.
#include "cli/views/aggregations.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/aggregate.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "cli/text.h"
#include "cli/views/crowd.h"
#include "cli/views/rows.h"
#include "protocol/probe.h"

enum {
	BAR = 40,
	LONGEST_EMPTY_RUN = 64,
	KEY_WIDTH = 50
};

struct bucket {
	int64_t from, count;
};

struct entry {
	char *id;
	json_t *row;
	const char *name;
	struct aggregation_kind kind;
	int64_t values[PROBE_FIELDS];
	struct bucket *buckets;
	size_t bucket_count;
	UT_hash_handle hh;
};

static json_t *unescape(char *text)
{
	char *kept = text;
	for (const char *next = text; *next; next++)
		*kept++ = (char)(*next == '\\' && next[1] && *++next == 't' ? '\t' : *next);
	*kept = '\0';
	return text_to_json(text);
}

static json_t *make_key(const struct aggregation_kind *kind, const char *text,
			const struct code *code)
{
	json_t *key = json_array();
	cleanup_free char *copy = xstrdup(text);
	char *rest = copy;
	const struct code *caller = code_physical(code)->caller;
	for (const char *type = kind->types; *type; type++) {
		char *item = strsep(&rest, "\t") ?: strchr(copy, '\0'), *end;
		int64_t number = strtoll(item, &end, 10);
		json_t *stack = *type == KEY_STACK ? json_array() : NULL;
		for (const struct code *frame = code;
		     stack && frame && json_array_size(stack) < (kind->depth ?: UINT32_MAX);
		     frame = frame->caller)
			json_array_insert_new(stack, 0, text_to_json(frame->function));
		json_array_append_new(
			key, stack
				     ?: *type == KEY_INT && end > item ? json_integer(number)
				: *type == KEY_INT || *type == KEY_TEXT
					? unescape(item)
					: text_to_json(!caller ? "[unknown]"
						       : *type == KEY_LIBRARY
							       ? caller->object
							       : code_physical(caller)->function));
	}
	return key;
}

static void add_group(struct entry **table, const struct query *query, const struct group *group)
{
	const struct collector *collector = query->collector;
	const char *name = group_text(collector, group, PROBE_AGGREGATION);
	struct aggregation_kind kind;
	if (!aggregation_kind_parse(group_text(collector, group, PROBE_KIND), &kind))
		return; // a hit that filled none
	cleanup_json json_t *row = json_pack(
		"{sI so ss so}", "probe", (json_int_t)collector_probe_id(collector), "aggregation",
		text_to_json(name), "kind", aggregator_names[kind.buckets.aggregator], "key",
		make_key(&kind, group_text(collector, group, PROBE_KEY), group->key.code));
	json_object_update_new(row,
			       rows_name(&(struct query){ .collector = collector,
							  .grouping.who = query->grouping.who },
					 group));
	cleanup_free char *id = json_dumps(row, TEXT_JSON_FLAGS),
			  *who = query->grouping.who ? crowd_name(group, query->grouping.who)
						     : xstrdup("");
	struct entry *entry;
	HASH_FIND_STR(*table, id, entry);
	bool is_new = !entry;
	if (is_new) {
		entry = NEW(struct entry, .id = take_ptr(id), .row = take_ptr(row), .name = name,
			    .kind = kind);
		row_show(entry->row, "who", "%s", who);
		HASH_ADD_STR(*table, id, entry);
	}
	collector_combine(collector, entry->values, is_new, group->values);
	array_push(entry->buckets, entry->bucket_count,
		   { group->values[PROBE_BUCKET], group->values[PROBE_COUNT] });
}

static double value_of(const struct entry *entry)
{
	static const int fields[AGGREGATORS] = {
		PROBE_COUNT, PROBE_SUM,	  PROBE_MIN,   PROBE_MAX,
		PROBE_SUM,   PROBE_COUNT, PROBE_COUNT, PROBE_COUNT
	};
	enum aggregator aggregator = entry->kind.buckets.aggregator;
	return (double)entry->values[fields[aggregator]] /
	       (aggregator == AVERAGE ? (double)MAX(entry->values[PROBE_COUNT], 1) : 1);
}

static int compare_entries(const struct entry *a, const struct entry *b)
{
	return strcmp(a->name, b->name) ?: COMPARE(value_of(b), value_of(a)) ?: strverscmp(a->id, b->id);
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(((const struct bucket *)a)->from, ((const struct bucket *)b)->from);
}

static json_t *make_value(struct entry *entry)
{
	enum aggregator aggregator = entry->kind.buckets.aggregator;
	if (aggregator < QUANTIZE)
		return aggregator == AVERAGE
			       ? json_real(value_of(entry))
			       : json_integer(entry->values[PROBE_COUNT + aggregator]);
	array_sort(entry->buckets, entry->bucket_count, sizeof(*entry->buckets), compare_buckets);
	size_t count = 0;
	array_each(bucket, entry->buckets, entry->bucket_count) {
		if (count && entry->buckets[count - 1].from == bucket->from)
			entry->buckets[count - 1].count = aggregate_combine(
				EXPSH_SUM, entry->buckets[count - 1].count, bucket->count);
		else
			entry->buckets[count++] = *bucket;
	}
	json_t *buckets = json_array();
	array_each(bucket, entry->buckets, entry->bucket_count = count)
		json_array_append_new(buckets, json_pack("{so sI}", "from",
							 bucket->from == UNDERFLOW
								 ? json_null()
								 : json_integer(bucket->from),
							 "count", (json_int_t)bucket->count));
	return buckets;
}

static void draw_bucket(struct buffer *out, const struct entry *entry, int64_t from, int64_t count)
{
	const struct buckets *buckets = &entry->kind.buckets;
	int64_t above = buckets_step(buckets, from, true);
	cleanup_free char *label = xasprintf("%s%jd",
					     from == UNDERFLOW ? "< "
					     : above == from   ? ">= "
							       : "",
					     from == UNDERFLOW ? above : from);
	long length = lround(BAR * (double)count / value_of(entry));
	buffer_printf(out, "%16s |", label);
	for (long i = 0; i < BAR; i++)
		buffer_printf(out, i < length ? "@" : " ");
	buffer_printf(out, " %jd\n", count);
}

// With the empty buckets between, and one at each end.
static void draw_histogram(struct buffer *out, const struct entry *entry)
{
	const struct buckets *buckets = &entry->kind.buckets;
	buffer_printf(out, "%16s  ------------- Distribution ------------- count\n", "value");
	int64_t below = buckets_step(buckets, entry->buckets->from, false);
	if (below != entry->buckets->from)
		draw_bucket(out, entry, below, 0);
	array_each(bucket, entry->buckets, entry->bucket_count) {
		draw_bucket(out, entry, bucket->from, bucket->count);
		bool is_last = bucket + 1 == entry->buckets + entry->bucket_count;
		int64_t at = bucket->from, next = buckets_step(buckets, at, true);
		for (int left = is_last ? 1 : LONGEST_EMPTY_RUN;
		     left && next > at && (is_last || next < bucket[1].from); left--) {
			draw_bucket(out, entry, at = next, 0);
			next = buckets_step(buckets, at, true);
		}
	}
}

static void draw_entry(struct buffer *out, const struct entry *entry)
{
	cleanup_buffer struct buffer keys = { 0 }, stacks = { 0 };
	buffer_printf(&keys, "%s", json_string_value(row_shown(entry->row, "who")));
	size_t index;
	json_t *item;
	json_array_foreach(json_object_get(entry->row, "key"), index, item) {
		cleanup_free char *text =
			json_is_integer(item)
				? xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(item))
				: text_for_terminal(json_string_value(item) ?: "", false);
		if (!json_is_array(item))
			buffer_join(&keys, "  ", text);
		for (size_t i = json_array_size(item); i--;) {
			cleanup_free char *frame = text_for_terminal(
				json_string_value(json_array_get(item, i)), false);
			buffer_printf(&stacks, "%14s%s\n", "", frame);
		}
	}
	cleanup_free char *label = text_for_terminal(buffer_text(&keys), false),
			  *value = json_dumps(json_object_get(entry->row, "value"),
					      JSON_ENCODE_ANY | TEXT_JSON_FLAGS);
	bool is_histogram = entry->kind.buckets.aggregator >= QUANTIZE;
	if (!is_histogram && !stacks.size) {
		buffer_printf(out, "  %s%*s %16s\n", label,
			      (int)(KEY_WIDTH - MIN(text_width(label), KEY_WIDTH)), "", value);
		return;
	}
	buffer_printf(out, "%s%s%s%s", *label ? "  " : "", label, *label ? "\n" : "",
		      buffer_text(&stacks));
	if (is_histogram)
		draw_histogram(out, entry);
	else
		buffer_printf(out, "%17s\n", value);
	buffer_printf(out, "\n");
}

static void entry_free(struct entry *entry)
{
	json_decref(entry->row);
	free(entry->buckets);
	free(entry->id);
	free(entry);
}

// The limit is for each aggregation. Gives how many it has left out.
static size_t add_entries(const struct profile *profile, struct entry *entries, struct table *table,
			  struct buffer *picture)
{
	const char *name = NULL;
	size_t shown = 0, left = 0;
	hash_each(entry, entries) {
		if (entry->name != name) {
			cleanup_free char *safe = text_for_terminal(name = entry->name, false);
			buffer_printf(picture, "\033[2mprobe #%u: %s = %s\033[0m\n",
				      collector_probe_id(profile->query.collector), safe,
				      aggregator_names[entry->kind.buckets.aggregator]);
			shown = 0;
		}
		if (shown++ >= (profile->limit ?: SIZE_MAX)) {
			left++;
			continue;
		}
		json_object_set_new(entry->row, "value", make_value(entry));
		draw_entry(picture, entry);
		table_add_row(table, json_incref(entry->row));
	}
	return left;
}

struct error *aggregations_fill(struct profile *profile, struct table *table)
{
	struct query *query = &profile->query;
	const struct collector *chosen = query->collector;
	query->grouping = (struct grouping){ CODE_STACK, query->grouping.who,
					     .fields = 1 << PROBE_AGGREGATION | 1 << PROBE_KIND |
						       1 << PROBE_KEY | 1 << PROBE_BUCKET };
	cleanup_buffer struct buffer picture = { 0 };
	size_t left = 0;
	double hits = 0;
	array_each(collector, profile->collectors, query->collector_count) {
		if (profile->is_every_probe ? !collector_is_probe(*collector)
					    : *collector != chosen)
			continue;
		query->collector = *collector;
		TRY(profile_check_fields(profile, "probe"));
		cleanup_result struct result result = { 0 };
		TRY(profile_run(profile, &result));
		struct entry *entries = NULL;
		array_each(group, result.groups, result.count)
			add_group(&entries, query, *group);
		HASH_SORT(entries, compare_entries);
		left += add_entries(profile, entries, table, &picture);
		hash_free(entries, entry_free);
		hits += (double)result.totals[PROBE_HITS];
		free(table->title);
		table->title = xasprintf("%.0f hit%s, %.1f s to %.1f s", hits, hits == 1 ? "" : "s",
					 (double)result.from / SECOND, (double)result.to / SECOND);
	}
	table->picture = buffer_take(&picture);
	table->about = json_pack("{sf}", "hits", hits);
	table->footer =
		left ? xasprintf("%zu more row%s; --rows 0 shows all", left, plural(left)) : NULL;
	return NULL;
}
