// The arguments and locals of the frames in a tree of stacks.
#include "cli/views/stack_variables.h"

#include "cli/views/rows.h"
#include "cli/views/thread_set.h"

enum {
	VALUES_SHOWN = 5 // of one variable
};

struct shared_value {
	const char *text;
	size_t count;
	struct thread_set threads;
	UT_hash_handle hh;
};

struct named_values {
	const char *name;
	struct shared_value *values;
	UT_hash_handle hh;
};

static void add_value(struct named_values *named, const char *text,
		      const struct thread_stack *thread)
{
	struct shared_value *value;
	HASH_FIND_STR(named->values, text, value);
	if (!value) {
		value = NEW(struct shared_value, .text = text);
		HASH_ADD_KEYPTR(hh, named->values, text, strlen(text), value);
	}
	value->count++;
	thread_set_add(&value->threads, thread->choice, thread->number);
}

void frame_values_add(struct frame_values *values, const struct thread_stack *thread, size_t depth)
{
	const char *name;
	json_t *variable;
	json_object_foreach(json_array_get(thread->variables, depth), name, variable) {
		struct named_values *named;
		HASH_FIND_STR(values->names, name, named);
		if (!named) {
			named = NEW(struct named_values, .name = name);
			HASH_ADD_KEYPTR(hh, values->names, name, strlen(name), named);
		}
		add_value(named, json_string_value(json_object_get(variable, "text")) ?: "",
			  thread);
	}
}

static int compare_counts(const struct shared_value *a, const struct shared_value *b)
{
	return COMPARE(b->count, a->count) ?: strverscmp(a->text, b->text);
}

// The count and the threads are left out if they are those of the frame itself.
static void add_line(struct table *table, const char *indent, const char *text, size_t count,
		     const char *who)
{
	json_t *row = json_object();
	row_set_text(row, "variable", text);
	row_show(row, "function", "%s  %s", indent, text);
	row_show(row, "statement", "%s", "");
	row_show(row, "who", "%s", who ?: "");
	if (who)
		json_object_set_new(row, "count", json_integer((json_int_t)count));
	else
		row_show(row, "count", "%s", "");
	row_dim(row);
	table_add_shown(table, row);
}

static void show_named(struct named_values *named, const char *indent, struct table *table)
{
	HASH_SORT(named->values, compare_counts);
	size_t distinct = HASH_COUNT(named->values);
	size_t shown = 0, other_threads = 0;
	hash_each(value, named->values) {
		cleanup_free char *who = thread_set_take_text(&value->threads);
		cleanup_free char *text = xasprintf("%s = %s", named->name, value->text);
		if (shown < VALUES_SHOWN || distinct == VALUES_SHOWN + 1)
			add_line(table, indent, text, value->count, distinct > 1 ? who : NULL);
		else
			other_threads += value->count;
		shown++;
	}
	cleanup_free char *rest =
		xasprintf("%s: %zu other values", named->name, distinct - VALUES_SHOWN);
	if (other_threads)
		add_line(table, indent, rest, other_threads, "");
	hash_free(named->values, free);
}

void frame_values_show(struct frame_values *values, const char *indent, struct table *table)
{
	hash_each(named, values->names)
		show_named(named, indent, table);
	hash_free(values->names, free);
}

json_t *stack_variables_list(const struct code *code, const json_t *variables)
{
	json_t *frames = json_array();
	for (size_t depth = 0; code; code = code->caller) {
		// Python's frames have no entries among a thread's variables.
		json_t *own = code_is_python(code) ? NULL : json_array_get(variables, depth++);
		json_t *arguments = json_object();
		json_t *locals = json_object();
		const char *name;
		json_t *variable;
		json_object_foreach(own, name, variable)
			json_object_set(json_is_true(json_object_get(variable, "argument"))
						? arguments
						: locals,
					name, json_object_get(variable, "value"));
		json_t *frame = json_pack("{so so}", "arguments", arguments, "locals", locals);
		rows_name_code(frame, code, CODE_STATEMENT);
		json_array_insert_new(frames, 0, frame);
	}
	return frames;
}
