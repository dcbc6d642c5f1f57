// The arguments and locals of each of a thread's frames.
#include "hostd/inspect/frame_variables.h"

#include <jansson.h>

#include "hostd/inspect/locals.h"
#include "hostd/inspect/render.h"

enum {
	LONGEST_TEXT = 4000 // of one frame; a collector's text may have 4,096 bytes
};

static json_t *describe(struct inspector *inspector, const struct activation *activation,
			const struct local *local)
{
	struct value value = local_value(inspector, activation, local);
	cleanup_message Wire__Value *rendered =
		render_value(inspector, &value, &render_limits_brief);
	return json_pack("{so ss sb}", "value",
			 json_loads(rendered->json, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL), "text",
			 rendered->text, "argument", local->is_argument);
}

// The C library's own frames would bury the program's.
static char *list_frame(struct inspector *inspector, const struct activation *activation,
			bool with_arguments, bool with_locals)
{
	if (!activation->scope_count || activation->frame->module->is_libc)
		return xstrdup("");
	json_t *variables = json_object();
	size_t length = 0;
	struct locals locals = locals_of(inspector, activation);
	array_each(local, locals.items, locals.count) {
		if (local->enumeration.addr || !(local->is_argument ? with_arguments : with_locals))
			continue;
		json_t *variable = describe(inspector, activation, local);
		length += strlen(local->name) + strlen("\"\":,") +
			  json_dumpb(variable, NULL, 0, JSON_COMPACT);
		if (length > LONGEST_TEXT) {
			json_decref(variable);
			json_object_set_new(variables, "...",
					    json_pack("{sn ss sb}", "value", "text",
						      "<more are left out>", "argument",
						      local->is_argument));
			break;
		}
		json_object_set_new(variables, local->name, variable);
	}
	char *text =
		json_object_size(variables) ? json_dumps(variables, JSON_COMPACT) : xstrdup("");
	json_decref(variables);
	return text;
}

void frame_variables_list(struct inspector *inspector, bool with_arguments, bool with_locals,
			  struct strings *ret)
{
	array_each(activation, inspector->activations, inspector->activation_count)
		array_push(ret->items, ret->count,
			   list_frame(inspector, activation, with_arguments, with_locals));
}
