// From the arguments of a view to the page's address.
#include "cli/gui/place.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "cli/experiment/experiment.h"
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

static void add_list(struct buffer *place, const char *key, const struct strings *first,
		     const struct operands *more)
{
	cleanup_buffer struct buffer list = { 0 };
	for (size_t i = 0; first && i < first->count; i++)
		if (strcmp(first->items[i], "live") != 0)
			buffer_join(&list, ",", first->items[i]);
	array_each(item, more->items, more->count) {
		cleanup_free char *quoted = words_quote(item->text);
		buffer_join(&list, ",", quoted);
	}
	add(place, key, buffer_text(&list));
}

static const char *choose_tab(const struct invocation *call, const struct profile *profile)
{
	if (profile->shape->page_tab)
		return profile->shape->page_tab;
	if (call_has(call, "fullstack"))
		return "flame";
	size_t modifiers = call->modifiers.count + call->own_modifiers.count;
	if (call_has(call, "live"))
		modifiers--;
	return modifiers ? "table" : "view";
}

char *place_format(const struct invocation *call, const struct profile *profile)
{
	struct buffer place = { 0 };
	if (call->experiment)
		buffer_printf(&place, "x=%u", call->experiment->id);
	if (!profile)
		return buffer_take(&place);
	const char *tab = choose_tab(call, profile);
	add(&place, "collector", profile->query.collector->name);
	add(&place, "tab", tab);
	add(&place, "view", strcmp(tab, "view") ? NULL : profile->subject.view->name);
	add(&place, "inverted", profile->shape->tree == TREE_UP ? "1" : NULL);
	if (!strcmp(tab, "table") && !profile->shape->page_tab)
		add_list(&place, "by", &call->modifiers, &call->own_modifiers);
	add_list(&place, "metric", NULL, &call->lists['m']);
	add_list(&place, profile->shape->needs_source_text ? "source" : "functions", NULL,
		 &call->lists['f']);
	add_targets(&place, &call->targets);
	add(&place, "span", call->lists['I'].count ? call->lists['I'].items->text : NULL);
	add(&place, "where", call->rest.text);
	return buffer_take(&place);
}
