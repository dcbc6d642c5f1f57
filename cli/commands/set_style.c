// setStyle: how a kind of trace event is drawn.
#include <string.h>

#include "base/buffer.h"
#include "cli/actions/saved_views.h"
#include "cli/experiment/experiment.h"
#include "cli/views/event_style.h"
#include "db/record.h"

// Whether the text is CLASS or CLASS:ID.
static bool is_event_kind(const char *text)
{
	const char *colon = strchr(text, ':');
	if (!colon)
		return *text != '\0';
	const char *id = colon + 1;
	return colon > text && *id && strspn(id, "0123456789") == strlen(id);
}

static struct error *run(struct invocation *call)
{
	const char *kind = call_operand(call);
	if (!kind || !is_event_kind(kind))
		return error_new("setStyle needs a class, or class:id\n  For example: %s",
				 call->command->example);
	cleanup_buffer struct buffer settings = { 0 };
	array_each(param, call->params.items, call->params.count) {
		TRY(error_at(event_style_set(&(struct event_style){ 0 }, param->text),
			     param->offset));
		buffer_join(&settings, " ", param->text);
	}
	TRY(saved_views_claim(call->experiment));
	record_style(call->experiment->store, kind, buffer_text(&settings));
	return saved_views_commit(call->experiment);
}

const struct command cmd_set_style = {
	.name = "setStyle",
	.position = 250,
	.usage = "[-x ID] CLASS[:ID] [height=WHAT] [label=WHAT] [scale=N] [colour=NAME] "
		 "[pattern=NAME]",
	.summary = "choose how a kind of trace event is drawn",
	.details = "WHAT is thread, pcpu, data, id or none. scale multiplies the height, and 0 "
		   "hides the event. The colours are blue, orange, green, red, purple, cyan, "
		   "yellow, pink, grey and auto; the patterns solid, stripes, dots and outline. An "
		   "id's settings go over its class's. With none, the kind gets its defaults back. "
		   "Styles are saved with the experiment.",
	.example = "setStyle LOCKS:1 height=data label=thread colour=red",
	.takes = TAKES_EXPERIMENT | TAKES_PARAMS,
	.most_operands = 1,
	.run = run,
};
