// From the arguments of a view to the page's address.
#include "cli/gui/place.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "cli/experiment/experiment.h"
#include "cli/views/figures.h"
#include "cli/views/shape.h"

// Appends key=value, URL-encoded, unless the value is empty.
static void add(struct buffer *place, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	buffer_printf(place, "%s%s=", place->size ? "&" : "", key);
	for (; *value; value++)
		buffer_printf(place, isalnum((unsigned char)*value) ? "%c" : "%%%02X",
			      (unsigned char)*value);
}

// Appends an option with its list: first the numbers, which it frees, and then the words, quoted.
// Either may be NULL.
static void add_option(struct buffer *text, const char *option, char *numbers,
		       const struct strings *words)
{
	cleanup_buffer struct buffer list = { 0 };
	buffer_printf(&list, "%s", numbers ?: "");
	free(numbers);
	for (size_t i = 0; words && i < words->count; i++) {
		cleanup_free char *quoted = words_quote(words->items[i]);
		buffer_join(&list, ",", quoted);
	}
	if (list.size)
		buffer_printf(text, "%s%s %s", text->size ? " " : "", option, buffer_text(&list));
}

static void add_targets(struct buffer *place, const struct targets *targets)
{
	cleanup_buffer struct buffer all = { 0 };
	array_each(target, targets->items, targets->count) {
		cleanup_buffer struct buffer text = { 0 };
		add_option(&text, "-h", NULL, &target->hosts);
		add_option(&text, "-p", NULL, &target->pids);
		add_option(&text, "-n", NULL, &target->names);
		add_option(&text, "-j", NULL, &target->jobs);
		add_option(&text, "-r", idset_format(&target->ranks), NULL);
		add_option(&text, "-t", idset_format(&target->threads.numbers),
			   &target->threads.names);
		add_option(&text, "--tid", idset_format(&target->threads.tids), NULL);
		buffer_join(&all, "; ", buffer_text(&text));
	}
	add(place, "targets", buffer_text(&all));
}

char *place_join(const struct operands *items)
{
	struct buffer list = { 0 };
	array_each(item, items->items, items->count) {
		cleanup_free char *quoted = words_quote(item->text);
		buffer_join(&list, ",", quoted);
	}
	return list.size ? buffer_take(&list) : xstrdup("");
}

static void add_list(struct buffer *place, const char *key, const struct operands *items)
{
	cleanup_free char *list = place_join(items);
	add(place, key, list);
}

// Returns the modifiers that say what the view is, with commas, or NULL if there are none.
static char *join_modifiers(const struct invocation *call)
{
	struct buffer list = { 0 };
	array_each(word, call->modifiers.items, call->modifiers.count)
		if (strcmp(*word, "live") != 0)
			buffer_join(&list, ",", *word);
	cleanup_free char *own = place_join(&call->own_modifiers);
	if (*own)
		buffer_join(&list, ",", own);
	return list.size ? buffer_take(&list) : NULL;
}

static const char *choose_tab(const struct invocation *call, const struct profile *profile)
{
	const struct collector *collector = profile->query.collector;
	bool is_of_readings = profile->shape->input == SHAPE_OF_READINGS;
	if (profile->shape->page_tab && is_of_readings && collector->kind == EXPSH_HEAP)
		return "memory";
	if (profile->shape->page_tab)
		return profile->shape->page_tab;
	if (call_has(call, "fullstack"))
		return "flame";
	cleanup_free char *modifiers = join_modifiers(call);
	if (modifiers || is_of_readings)
		return "table";
	if (profile->query.grouping.across)
		return "balance";
	return collector->kind == EXPSH_HEAP ? "memory" : "view";
}

char *place_table_name(const struct invocation *call, const struct profile *profile)
{
	return strcmp(choose_tab(call, profile), "table") ? NULL : join_modifiers(call);
}

struct operands place_list_metrics(const struct invocation *call, const struct profile *profile)
{
	bool is_balance_tab = !strcmp(choose_tab(call, profile), "balance");
	struct operands kept = { 0 };
	array_each(metric, call->lists['m'].items, call->lists['m'].count)
		if (!is_balance_tab || !figures_is_balance(metric->text))
			array_push(kept.items, kept.count, *metric);
	return kept;
}

const char *place_joint_view(const struct profile *profile)
{
	if (!profile->subject.is_every_metric)
		return NULL;
	return profile->subject.is_named ? VIEW_OF_ALL_READINGS : "stats";
}

static void add_view(struct buffer *place, const struct invocation *call,
		     const struct profile *profile)
{
	const struct collector *collector = profile->query.collector;
	const char *tab = choose_tab(call, profile);
	cleanup_free char *by = place_table_name(call, profile);
	add(place, "collector", collector->name);
	add(place, "tab", tab);
	if (by && place_joint_view(profile))
		add(place, "view", place_joint_view(profile));
	else if (!strcmp(tab, "view") || (by && profile->subject.view != collector->views))
		add(place, "view", profile->subject.view->name);
	add(place, "inverted", profile->shape->tree == TREE_UP ? "1" : NULL);
	add(place, "by", by);
	struct operands metrics = place_list_metrics(call, profile);
	add_list(place, "metric", &metrics);
	free(metrics.items);
	if (!strcmp(tab, "balance") && profile->query.grouping.across == WHO_THREAD)
		add(place, "level", "threads");
	add_list(place, profile->shape->needs_source_text ? "source" : "functions",
		 &call->lists['f']);
	add(place, "search", profile->display.search);
	add(place, "sort", call->options[(size_t)*OPTION_SORT].text);
	add(place, "where", call->rest.text);
}

char *place_format(const struct invocation *call, const struct profile *profile)
{
	struct buffer place = { 0 };
	if (!call->experiment)
		return xstrdup("");
	buffer_printf(&place, "x=%u", call->experiment->id);
	if (profile)
		add_view(&place, call, profile);
	else if (call->gui)
		add(&place, "tab", "snapshot");
	add_targets(&place, &call->targets);
	add(&place, "span", call->lists['I'].count ? call->lists['I'].items->text : NULL);
	return buffer_take(&place);
}
