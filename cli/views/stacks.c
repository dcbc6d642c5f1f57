// Threads' stacks at one moment, merged into one tree.
#include "cli/views/stacks.h"

#include "cli/common/text.h"
#include "cli/views/outline.h"
#include "cli/views/rows.h"
#include "cli/views/stack_variables.h"
#include "cli/views/thread_set.h"

void stacks_begin(struct stacks *stacks, bool with_lines)
{
	*stacks = (struct stacks){ .tree = { .book = &stacks->book,
					     .level = with_lines ? CODE_STATEMENT : CODE_FUNCTION,
					     .field_count = 1 } };
	tree_add_root(&stacks->tree);
}

// The threads whose stacks end at one node form a list. The node's `data` is the number, from 1, of
// the last of them in stacks->threads, and `previous` is the number of the one before, or 0.
void stacks_add(struct stacks *stacks, const struct thread_stack *thread)
{
	struct node *end = tree_add_stack(&stacks->tree, stacks->tree.roots[0], thread->code);
	array_push(stacks->threads, stacks->count, *thread)->previous = (size_t)end->data;
	end->data = (void *)stacks->count;
	end->own[0]++;
	for (struct node *node = end; node; node = node->key.parent)
		node->weight++;
}

static const struct thread_stack *find_thread(const struct stacks *stacks, size_t number)
{
	return number ? &stacks->threads[number - 1] : NULL;
}

// Loops over the threads whose stacks end at the node, from the last to the first.
#define each_ending_at(thread, stacks, node)                                                       \
	for (const struct thread_stack *thread = find_thread(stacks, (size_t)(node)->data);        \
	     thread; thread = find_thread(stacks, thread->previous))

static void gather(const struct stacks *stacks, const struct node *node, bool with_callees,
		   struct thread_set *set)
{
	each_ending_at(thread, stacks, node)
	{
		thread_set_add(set, thread->choice, thread->number);
	}
	if (with_callees)
		array_each(child, node->children, node->child_count)
			gather(stacks, *child, true, set);
}

static void set_who(json_t *row, const struct stacks *stacks, const struct node *node,
		    bool with_callees)
{
	struct thread_set set = { 0 };
	gather(stacks, node, with_callees, &set);
	cleanup_free char *who = thread_set_take_text(&set);
	row_set_text(row, "who", who);
}

static char *describe_states(const struct stacks *stacks, const struct node *node)
{
	cleanup_strings struct strings states = { 0 };
	each_ending_at(thread, stacks, node)
	{
		cleanup_free char *state = xasprintf("%s%s%s", thread->state,
						     *thread->call ? " in " : "", thread->call);
		strings_add_once(&states, state);
	}
	return strings_join(&states, ", ");
}

static void gather_values(const struct stacks *stacks, const struct node *node, size_t depth,
			  struct frame_values *values)
{
	each_ending_at(thread, stacks, node)
	{
		frame_values_add(values, thread, depth);
	}
	// Python's frames have no entries among a thread's variables.
	array_each(child, node->children, node->child_count)
		gather_values(stacks, *child, depth + !code_is_python((*child)->key.code), values);
}

struct drawing {
	const struct stacks *stacks;
	bool has_variables;
	struct table *table;
};

static bool is_shown(void *context, const struct node *node)
{
	(void)context;
	return node;
}

// A line names its threads only where they differ from those of the line above.
static void add_line(void *context, const struct outline_line *line)
{
	const struct drawing *drawing = context;
	const struct node *node = line->node;
	json_t *row = json_object();
	rows_name_code(row, node->key.code, drawing->stacks->tree.level);
	cleanup_free char *states = describe_states(drawing->stacks, node);
	cleanup_free char *bracketed = *states ? xasprintf(" [%s]", states) : xstrdup("");
	row_show(row, "function", "%s%s%s%s", line->prefix, node->key.code->function,
		 node->inlined ? " (inlined)" : "", bracketed);
	if (line->begins_branch || node->weight != node->key.parent->weight) {
		json_object_set_new(row, "count", json_integer((json_int_t)node->weight));
		set_who(row, drawing->stacks, node, true);
	} else {
		row_show(row, "count", "%s", "");
		row_show(row, "who", "%s", "");
	}
	// The page draws the branches itself.
	json_object_update_new(row, json_pack("{sI sI sb so}", "depth", (json_int_t)node->depth - 1,
					      "threads", (json_int_t)node->weight, "inlined",
					      node->inlined, "states", text_to_json(states)));
	table_add_shown(drawing->table, row);
	if (!drawing->has_variables || code_is_python(node->key.code))
		return;
	struct frame_values values = { 0 };
	gather_values(drawing->stacks, node, 0, &values);
	frame_values_show(&values, line->indent, drawing->table);
}

// Returns the frames of a stack with their lines, outermost first.
static json_t *list_frames(const struct code *code)
{
	json_t *frames = json_array();
	for (; code; code = code->caller) {
		json_t *frame = json_object();
		rows_name_code(frame, code, CODE_STATEMENT);
		json_array_insert_new(frames, 0, frame);
	}
	return frames;
}

static void reverse(json_t *array)
{
	for (size_t low = 0, high = json_array_size(array); low + 1 < high; low++, high--) {
		json_t *first = json_incref(json_array_get(array, low));
		json_array_set(array, low, json_array_get(array, high - 1));
		json_array_set_new(array, high - 1, first);
	}
}

static json_t *make_row(const struct stacks *stacks, const struct node *node)
{
	json_t *row = json_object();
	json_t *members = json_array();
	const struct code *code = NULL;
	each_ending_at(thread, stacks, node)
	{
		json_t *member = thread_set_describe_member(thread->choice, thread->number);
		row_set_text(member, "state", thread->state);
		row_set_text(member, "call", thread->call);
		if (thread->variables)
			json_object_set_new(member, "frames",
					    stack_variables_list(thread->code, thread->variables));
		json_array_append_new(members, member);
		code = thread->code;
	}
	reverse(members);
	if (code)
		rows_name_code(row, code, CODE_STACK);
	if (code && stacks->tree.level == CODE_STATEMENT)
		json_object_set_new(row, "frames", list_frames(code));
	json_object_set_new(row, "count", json_integer(node->own[0]));
	json_object_set_new(row, "members", members);
	set_who(row, stacks, node, false);
	return row;
}

static int compare_ends(const void *first, const void *second)
{
	const struct node *a = *(struct node *const *)first, *b = *(struct node *const *)second;
	return COMPARE(b->own[0], a->own[0]) ?: COMPARE(a->data, b->data);
}

static void draw(const struct stacks *stacks, bool has_variables, struct table *table)
{
	struct drawing drawing = { .stacks = stacks,
				   .has_variables = has_variables,
				   .table = table };
	struct outline outline = { .is_shown = is_shown, .add = add_line, .context = &drawing };
	outline_walk(&outline, stacks->tree.roots[0]);
}

static void draw_without_interpreter(struct stacks *stacks, struct table *table)
{
	cleanup_stacks struct stacks shown;
	stacks_begin(&shown, stacks->tree.level == CODE_STATEMENT);
	shown.tree.book = &stacks->book;
	bool hides_any = false;
	array_each(thread, stacks->threads, stacks->count) {
		struct thread_stack shorter = *thread;
		shorter.code =
			python_select_frames(&stacks->book, thread->code,
					     FRAMES_WITHOUT_INTERPRETER, &(struct strings){ 0 });
		hides_any |= shorter.code != thread->code;
		stacks_add(&shown, &shorter);
	}
	tree_sort(&shown.tree);
	draw(&shown, false, table);
	if (hides_any)
		table_add_to_footer(table, HIDDEN_INTERPRETER_NOTE);
}

void stacks_fill(struct stacks *stacks, struct table *table)
{
	tree_sort(&stacks->tree);
	table_add_column(table, "count", COLUMN_NUMBER)->label = xstrdup("threads");
	table_add_columns(table, stacks->tree.level == CODE_STATEMENT ? "function statement who"
								      : "function who");
	bool has_variables = false;
	array_each(thread, stacks->threads, stacks->count)
		has_variables |= thread->variables != NULL;
	table->has_exact_numbers = has_variables;
	if (has_variables || stacks->shows_interpreter)
		draw(stacks, has_variables, table);
	else
		draw_without_interpreter(stacks, table);

	cleanup_free struct node **ends = NULL;
	size_t count = 0;
	hash_each(node, stacks->tree.nodes)
		if (node->data)
			array_push(ends, count, node);
	array_sort(ends, count, sizeof(*ends), compare_ends);
	array_each(end, ends, count)
		table_add_row(table, make_row(stacks, *end));
	table->title = xasprintf("%zu thread%s, %zu distinct stack%s", stacks->count,
				 plural(stacks->count), count, plural(count));
	table->pages = true;
}

void stacks_clear(struct stacks *stacks)
{
	tree_clear(&stacks->tree);
	codebook_clear(&stacks->book);
	free(stacks->threads);
}
