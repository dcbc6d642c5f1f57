// The rows of a probe's aggregations. An entry is small, and becomes JSON only if it is shown.
#include "cli/views/aggregation_entry.h"

#include <string.h>
#include <sys/param.h>

#include "base/aggregate.h"
#include "cli/common/text.h"
#include "cli/views/rows.h"
#include "db/kinds.h"

// Undoes the escapes in a key's text, in place: \t is a tab, and any other character after a
// backslash is itself.
static json_t *unescape(char *text)
{
	char *to = text;
	for (const char *from = text; *from; from++) {
		if (*from == '\\' && from[1]) {
			from++;
			*to++ = (char)(*from == 't' ? '\t' : *from);
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return text_to_json(text);
}

static json_t *make_stack(const struct code *code, uint32_t depth)
{
	json_t *stack = json_array();
	for (; code && json_array_size(stack) < (depth ?: UINT32_MAX); code = code->caller)
		json_array_insert_new(stack, 0, text_to_json(code->function));
	return stack;
}

// Past a probe's limit of keys, the text "[others]" stands in place of a number.
static json_t *make_number(char *text)
{
	char *end;
	int64_t number = strtoll(text, &end, 10);
	return end > text ? json_integer(number) : unescape(text);
}

static json_t *make_key_item(const struct aggregation_kind *kind, char type, char *text,
			     const struct code *code)
{
	if (type == KEY_INT)
		return make_number(text);
	if (type == KEY_TEXT)
		return unescape(text);
	if (type == KEY_STACK)
		return make_stack(code, kind->depth);
	const struct code *caller = code_physical(code)->caller;
	if (!caller)
		return json_string("[unknown]");
	return text_to_json(type == KEY_LIBRARY ? caller->object : code_physical(caller)->function);
}

static json_t *make_key(const struct query *query, const struct aggregation_kind *kind,
			const struct group *group)
{
	json_t *key = json_array();
	cleanup_free char *copy = xstrdup(group_text(
		query->collector, group, kinds_field(query->collector, EXPSH_ROLE_TUPLE)));
	char *rest = copy;
	for (const char *type = kind->types; *type; type++) {
		char *text = strsep(&rest, "\t") ?: strchr(copy, '\0');
		json_array_append_new(key, make_key_item(kind, *type, text, group->key.code));
	}
	return key;
}

json_t *aggregation_entry_key(const struct query *query, const struct aggregation_entry *entry)
{
	return make_key(query, &entry->kind, entry->groups[0]);
}

// The host, process or thread, as far as the view goes by them.
static json_t *name_owner(const struct query *query, const struct group *group)
{
	return rows_name_owner(group, query->grouping.who);
}

static char *make_id(const struct query *query, const struct aggregation_kind *kind,
		     const struct group *group)
{
	cleanup_json json_t *parts = make_key(query, kind, group);
	if (query->grouping.who)
		json_array_append_new(parts, name_owner(query, group));
	cleanup_free char *text = json_dumps(parts, TEXT_JSON_FLAGS);
	return xasprintf("%s %d %s", text, kind->buckets.aggregator,
			 group_text(query->collector, group,
				    kinds_field(query->collector, EXPSH_ROLE_AGGREGATION)));
}

int64_t aggregation_entry_count(const struct aggregation_entry *entry)
{
	return kinds_value(entry->collector, entry->values, EXPSH_ROLE_COUNT);
}

// For an average this is the sum, and for a histogram the count.
static int64_t whole_value_of(const struct aggregation_entry *entry)
{
	static const enum expsh_role roles[AGGREGATORS] = { EXPSH_ROLE_COUNT, EXPSH_ROLE_SUM,
							    EXPSH_ROLE_MIN,   EXPSH_ROLE_MAX,
							    EXPSH_ROLE_SUM,   EXPSH_ROLE_COUNT,
							    EXPSH_ROLE_COUNT, EXPSH_ROLE_COUNT };
	return kinds_value(entry->collector, entry->values, roles[entry->kind.buckets.aggregator]);
}

static double value_of(const struct aggregation_entry *entry)
{
	double value = (double)whole_value_of(entry);
	if (entry->kind.buckets.aggregator == AVERAGE)
		return value / (double)MAX(aggregation_entry_count(entry), 1);
	return value;
}

static int compare_entries(const void *first, const void *second)
{
	const struct aggregation_entry *a = *(struct aggregation_entry *const *)first;
	const struct aggregation_entry *b = *(struct aggregation_entry *const *)second;
	if (a->name != b->name) // equal texts of a result are the same pointer
		return strcmp(a->name, b->name);
	return COMPARE(value_of(b), value_of(a)) ?: strverscmp(a->id, b->id);
}

size_t aggregation_entries(const struct query *query, const struct result *result,
			   struct aggregation_entry ***ret)
{
	const struct collector *collector = query->collector;
	struct aggregation_entry *by_id = NULL, **entries = NULL;
	size_t count = 0;
	array_each(each, result->groups, result->count) {
		const struct group *group = *each;
		const char *kind_text =
			group_text(collector, group, kinds_field(collector, EXPSH_ROLE_AGGREGATOR));
		struct aggregation_kind kind;
		if (!aggregation_kind_parse(kind_text, &kind))
			continue; // a hit that filled no aggregation
		cleanup_free char *id = make_id(query, &kind, group);
		struct aggregation_entry *entry;
		HASH_FIND_STR(by_id, id, entry);
		if (!entry) {
			entry = NEW(
				struct aggregation_entry, .id = xstrdup(id), .kind = kind,
				.collector = collector,
				.name = group_text(collector, group,
						   kinds_field(collector, EXPSH_ROLE_AGGREGATION)));
			HASH_ADD_STR(by_id, id, entry);
			array_push(entries, count, entry);
		}
		collector_combine(collector, entry->values, !entry->group_count, group->values);
		array_push(entry->groups, entry->group_count, group);
	}
	HASH_CLEAR(hh, by_id);
	array_sort(entries, count, sizeof(*entries), compare_entries);
	*ret = entries;
	return count;
}

void aggregation_entries_free(struct aggregation_entry **entries, size_t count)
{
	array_each(entry, entries, count) {
		free((*entry)->groups);
		free((*entry)->id);
		free(*entry);
	}
	free(entries);
}

json_t *aggregation_entry_number(const struct aggregation_entry *entry)
{
	if (entry->kind.buckets.aggregator == AVERAGE)
		return json_real(value_of(entry));
	return json_integer(whole_value_of(entry));
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(((const struct bucket_count *)a)->from,
		       ((const struct bucket_count *)b)->from);
}

size_t aggregation_entry_buckets(const struct aggregation_entry *entry, struct bucket_count **ret)
{
	struct bucket_count *buckets = xcalloc(entry->group_count, sizeof(*buckets));
	for (size_t i = 0; i < entry->group_count; i++) {
		const int64_t *values = entry->groups[i]->values;
		buckets[i] = (struct bucket_count){
			kinds_value(entry->collector, values, EXPSH_ROLE_BUCKET),
			kinds_value(entry->collector, values, EXPSH_ROLE_COUNT)
		};
	}
	array_sort(buckets, entry->group_count, sizeof(*buckets), compare_buckets);
	size_t count = 0;
	array_each(bucket, buckets, entry->group_count) {
		if (count && buckets[count - 1].from == bucket->from)
			buckets[count - 1].count = aggregate_combine(
				EXPSH_SUM, buckets[count - 1].count, bucket->count);
		else
			buckets[count++] = *bucket;
	}
	*ret = buckets;
	return count;
}

static json_t *make_histogram(const struct aggregation_entry *entry)
{
	cleanup_free struct bucket_count *buckets = NULL;
	size_t count = aggregation_entry_buckets(entry, &buckets);
	json_t *histogram = json_array();
	array_each(bucket, buckets, count) {
		json_t *from = bucket->from == UNDERFLOW ? json_null() : json_integer(bucket->from);
		json_array_append_new(histogram, json_pack("{so sI}", "from", from, "count",
							   (json_int_t)bucket->count));
	}
	return histogram;
}

json_t *aggregation_entry_row(const struct query *query, const struct aggregation_entry *entry)
{
	json_t *row = json_pack("{sI so ss so}", "probe",
				(json_int_t)collector_probe_id(query->collector), "aggregation",
				text_to_json(entry->name), "kind",
				aggregator_names[entry->kind.buckets.aggregator], "key",
				aggregation_entry_key(query, entry));
	json_object_update_new(row, name_owner(query, entry->groups[0]));
	json_object_set_new(row, "value",
			    aggregation_entry_is_histogram(entry)
				    ? make_histogram(entry)
				    : aggregation_entry_number(entry));
	return row;
}
