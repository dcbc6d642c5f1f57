// Threads' stacks at one moment, merged into one tree.
#include "cli/views/stacks.h"

#include "cli/common/text.h"
#include "cli/views/outline.h"
#include "cli/views/rows.h"
#include "cli/views/thread_set.h"

enum {
	DEEPEST = 8192
};

// The threads whose stacks end at one node form a list. The node's `data` is the number, from 1, of
// the last of them in stacks->threads, and `previous` is the number of the one before, or 0.
struct thread_stack {
	const struct choice *choice;
	const Wire__Stack *stack;
	const struct code *code;
	size_t previous;
};

void stacks_begin(struct stacks *stacks, bool with_lines)
{
	*stacks = (struct stacks){ .tree = { .book = &stacks->book,
					     .level = with_lines ? CODE_STATEMENT : CODE_FUNCTION,
					     .field_count = 1 } };
	tree_add_root(&stacks->tree);
}

static const char *text_of(const Wire__Batch *names, uint32_t number)
{
	return number - 1 < names->n_texts ? names->texts[number - 1] : "";
}

static const struct code *add_frame(struct stacks *stacks, const Wire__Batch *names,
				    const Wire__Frame *frame, const struct code *caller,
				    bool inlined)
{
	return codebook_add(&stacks->book,
			    &(struct code){ .caller = caller,
					    .function = text_of(names, frame->function),
					    .file = text_of(names, frame->file),
					    .line = frame->line,
					    .inlined = inlined,
					    .path = text_of(names, frame->object) });
}

struct error *stacks_add(struct stacks *stacks, const struct choice *choice,
			 const Wire__Reply *reply)
{
	const Wire__Batch *names = reply->names;
	size_t count = names ? names->n_frames : 0;
	cleanup_free struct {
		const struct code *code;
		size_t depth;
	} *frames = xcalloc(count + 1, sizeof(*frames));
	for (size_t i = 1; i <= count; i++) {
		const Wire__Frame *frame = names->frames[i - 1];
		bool has_known_caller = frame->caller < i;
		if (has_known_caller)
			frames[i].depth = frames[frame->caller].depth + 1 + frame->n_inlined;
		if (!has_known_caller || frames[i].depth > DEEPEST)
			return error_new("%s: the agent misbehaves: its stacks do not fit together",
					 choice->host);
		frames[i].code = add_frame(stacks, names, frame, frames[frame->caller].code, false);
		array_each(inner, frame->inlined, frame->n_inlined)
			frames[i].code = add_frame(stacks, names, *inner, frames[i].code, true);
	}
	array_each(stack, reply->stacks, reply->n_stacks) {
		const struct code *code =
			(*stack)->frame <= count ? frames[(*stack)->frame].code : NULL;
		if (!code) // the thread has ended
			continue;
		struct node *end = tree_add_stack(&stacks->tree, stacks->tree.roots[0], code);
		array_push(stacks->threads, stacks->count,
			   { choice, *stack, code, (size_t)end->data });
		end->data = (void *)stacks->count;
		end->own[0]++;
		for (struct node *node = end; node; node = node->key.parent)
			node->weight++;
	}
	return NULL;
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
		thread_set_add(set, thread->choice, thread->stack->thread);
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
		const Wire__Stack *stack = thread->stack;
		cleanup_free char *state =
			xasprintf("%s%s%s", stack->state, *stack->call ? " in " : "", stack->call);
		strings_add_once(&states, state);
	}
	return strings_join(&states, ", ");
}

struct drawing {
	const struct stacks *stacks;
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
	table_add_shown(drawing->table, row);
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

static json_t *make_row(const struct stacks *stacks, const struct node *node)
{
	json_t *row = json_object();
	json_t *members = json_array();
	const struct code *code = NULL;
	each_ending_at(thread, stacks, node)
	{
		const struct process *process = &thread->choice->process;
		json_array_insert_new(
			members, 0,
			json_pack("{so si so si so so}", "host", text_to_json(thread->choice->host),
				  "pid", process->pid, "rank",
				  process->rank < 0 ? json_null() : json_integer(process->rank),
				  "thread", thread->stack->thread, "state",
				  text_to_json(thread->stack->state), "call",
				  text_to_json(thread->stack->call)));
		code = thread->code;
	}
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

void stacks_fill(struct stacks *stacks, struct table *table)
{
	tree_sort(&stacks->tree);
	table_add_column(table, "count", COLUMN_NUMBER)->label = xstrdup("threads");
	table_add_columns(table, stacks->tree.level == CODE_STATEMENT ? "function statement who"
								      : "function who");
	struct drawing drawing = { stacks, table };
	struct outline outline = { .is_shown = is_shown, .add = add_line, .context = &drawing };
	outline_walk(&outline, stacks->tree.roots[0]);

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
