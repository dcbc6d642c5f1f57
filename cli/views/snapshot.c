// What expStack has seen at one moment.
#include "cli/views/snapshot.h"

#include "cli/common/text.h"
#include "cli/views/stacks.h"
#include "cli/views/waits.h"

enum {
	DEEPEST = 8192
};

const char *snapshot_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

int64_t snapshot_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static json_t *text_of(const Wire__Batch *names, uint32_t number)
{
	return text_to_json(number - 1 < names->n_texts ? names->texts[number - 1] : "");
}

// Returns the new frame's number, from 1.
static size_t add_frame(json_t *frames, const Wire__Batch *names, const Wire__Frame *frame,
			size_t caller, bool is_inlined)
{
	json_array_append_new(frames, json_pack("{sI so so so sI sb}", "caller", (json_int_t)caller,
						"function", text_of(names, frame->function),
						"object", text_of(names, frame->object), "file",
						text_of(names, frame->file), "line",
						(json_int_t)frame->line, "inlined", is_inlined));
	return json_array_size(frames);
}

static json_t *describe_wait(const Wire__Wait *wait)
{
	static const char *const kinds[] = { "unknown",	 "thread",    "rank",
					     "any rank", "all ranks", "nobody" };
	static const char *const directions[] = { "", "sends", "receives" };
	return json_pack(
		"{ss si so so so so ss sb sb sI}", "for",
		kinds[(size_t)wait->kind < LENGTH(kinds) ? wait->kind : 0], "number", wait->number,
		"function", text_to_json(wait->function), "caller", text_to_json(wait->caller),
		"object", text_to_json(wait->object), "tag",
		wait->has_tag ? json_integer(wait->tag) : json_null(), "direction",
		directions[(size_t)wait->direction < LENGTH(directions) ? wait->direction : 0],
		"optional", wait->is_optional, "mpi", wait->is_mpi, "fingerprint",
		(json_int_t)(wait->fingerprint & INT64_MAX));
}

static json_t *describe_thread(const Wire__Stack *stack, size_t frame)
{
	json_t *thread =
		json_pack("{si si so sI so so}", "thread", stack->thread, "tid", stack->tid, "name",
			  text_to_json(stack->name), "frame", (json_int_t)frame, "state",
			  text_to_json(stack->state), "call", text_to_json(stack->call));
	if (stack->n_variables)
		json_object_set_new(thread, "variables", json_array());
	array_each(variables, stack->variables, stack->n_variables)
		json_array_append_new(json_object_get(thread, "variables"),
				      text_parse_json(*variables));
	if (stack->n_waits)
		json_object_set_new(thread, "waits", json_array());
	array_each(wait, stack->waits, stack->n_waits)
		json_array_append_new(json_object_get(thread, "waits"), describe_wait(*wait));
	return thread;
}

struct error *snapshot_add_reply(struct snapshot *snapshot, const struct choice *choice,
				 const Wire__Reply *reply)
{
	json_t *frames = json_array();
	json_t *threads = json_array();
	array_push(snapshot->parts, snapshot->count,
		   { choice, json_pack("{so so}", "frames", frames, "threads", threads),
		     selection_is_all(choice->threads) });

	// The agent's frames have their inlined ones within them, and so other numbers.
	const Wire__Batch *names = reply->names;
	size_t count = names ? names->n_frames : 0;
	cleanup_free size_t *numbers = xcalloc(count + 1, sizeof(*numbers));
	for (size_t i = 1; i <= count; i++) {
		const Wire__Frame *frame = names->frames[i - 1];
		if (frame->caller >= i)
			return error_new("%s: the agent misbehaves: its stacks do not fit together",
					 choice->host);
		numbers[i] = add_frame(frames, names, frame, numbers[frame->caller], false);
		array_each(inner, frame->inlined, frame->n_inlined)
			numbers[i] = add_frame(frames, names, *inner, numbers[i], true);
	}
	// A thread without a frame has ended.
	array_each(stack, reply->stacks, reply->n_stacks)
		if ((*stack)->frame && (*stack)->frame <= count)
			json_array_append_new(threads,
					      describe_thread(*stack, numbers[(*stack)->frame]));
	return NULL;
}

size_t snapshot_count_threads(const struct snapshot *snapshot)
{
	size_t count = 0;
	array_each(part, snapshot->parts, snapshot->count)
		count += json_array_size(json_object_get(part->content, "threads"));
	return count;
}

static struct error *add_to_stacks(const struct snapshot_part *part, struct stacks *stacks)
{
	const json_t *frames = json_object_get(part->content, "frames");
	size_t count = json_array_size(frames);
	cleanup_free struct {
		const struct code *code;
		size_t depth;
	} *known = xcalloc(count + 1, sizeof(*known));
	for (size_t i = 1; i <= count; i++) {
		const json_t *frame = json_array_get(frames, i - 1);
		size_t caller = snapshot_number(frame, "caller");
		if (caller >= i || known[caller].depth == DEEPEST)
			return error_new("%s: its stacks do not fit together", part->choice->host);
		known[i].depth = known[caller].depth + 1;
		known[i].code = codebook_add(
			&stacks->book,
			&(struct code){ .caller = known[caller].code,
					.function = snapshot_text(frame, "function"),
					.file = snapshot_text(frame, "file"),
					.line = snapshot_number(frame, "line"),
					.inlined = json_is_true(json_object_get(frame, "inlined")),
					.path = snapshot_text(frame, "object") });
	}
	size_t index;
	json_t *thread;
	json_array_foreach(json_object_get(part->content, "threads"), index, thread) {
		size_t frame = snapshot_number(thread, "frame");
		if (frame && frame <= count)
			stacks_add(stacks,
				   &(struct thread_stack){
					   .choice = part->choice,
					   .number = (int32_t)snapshot_number(thread, "thread"),
					   .state = snapshot_text(thread, "state"),
					   .call = snapshot_text(thread, "call"),
					   .code = known[frame].code,
					   .variables = json_object_get(thread, "variables") });
	}
	return NULL;
}

struct error *snapshot_show(const struct snapshot *snapshot, struct table *table,
			    struct strings *warnings)
{
	if (strings_contain(&snapshot->modifiers, "waits") &&
	    !strings_contain(&snapshot->modifiers, "stacks")) {
		waits_fill(snapshot, table, warnings);
		return NULL;
	}
	cleanup_stacks struct stacks stacks;
	stacks_begin(&stacks, strings_contain(&snapshot->modifiers, "statements"));
	stacks.shows_interpreter = strings_contain(&snapshot->modifiers, "native");
	array_each(part, snapshot->parts, snapshot->count)
		TRY(add_to_stacks(part, &stacks));
	stacks_fill(&stacks, table);
	return NULL;
}

void snapshot_clear(struct snapshot *snapshot)
{
	array_each(part, snapshot->parts, snapshot->count)
		json_decref(part->content);
	free(snapshot->parts);
	strings_clear(&snapshot->modifiers);
}
