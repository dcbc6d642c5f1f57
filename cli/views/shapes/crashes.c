// The plain view of crashes: a row for each process that a signal has ended. With -v arguments, the
// stacks of all threads of those processes, merged into one tree.
#include "base/clock.h"
#include "base/signals.h"
#include "cli/common/text.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "cli/views/stack_variables.h"
#include "cli/views/thread_set.h"
#include "db/kinds.h"

enum {
	DEEPEST = 8192
};

// A thread's records, which differ in the frame whose arguments they have.
struct crashed_thread {
	const struct thread *thread;
	const struct group *innermost;
	const char *signal, *address;
	int64_t moment;
	json_t *variables;
	UT_hash_handle hh;
};

struct crashes {
	const struct collector *collector;
	struct result result;
	struct crashed_thread *threads;
};

static void crashed_thread_free(struct crashed_thread *thread)
{
	json_decref(thread->variables);
	free(thread);
}

static void crashes_clear(struct crashes *crashes)
{
	hash_free(crashes->threads, crashed_thread_free);
	result_clear(&crashes->result);
}

static const char *text_of(const struct crashes *crashes, const struct group *group,
			   enum expsh_role role)
{
	return group_text(crashes->collector, group, kinds_field(crashes->collector, role)) ?: "";
}

static void add_group(struct crashes *crashes, const struct group *group)
{
	const struct collector *collector = crashes->collector;
	struct crashed_thread *thread;
	HASH_FIND_PTR(crashes->threads, &group->thread, thread);
	if (!thread) {
		thread = NEW(struct crashed_thread, .thread = group->thread, .innermost = group,
			     .signal = text_of(crashes, group, EXPSH_ROLE_SIGNAL),
			     .address = text_of(crashes, group, EXPSH_ROLE_FAULT_ADDRESS),
			     .moment = kinds_value(collector, group->values, EXPSH_ROLE_MOMENT),
			     .variables = json_array());
		HASH_ADD_PTR(crashes->threads, thread, thread);
	}
	size_t depth = kinds_value(collector, group->values, EXPSH_ROLE_DEPTH);
	json_t *arguments =
		json_loads(text_of(crashes, group, EXPSH_ROLE_VARIABLES), JSON_ALLOW_NUL, NULL);
	while (depth < DEEPEST && json_array_size(thread->variables) <= depth)
		json_array_append_new(thread->variables, json_null());
	json_array_set_new(thread->variables, depth, arguments);
}

static int compare_moments(const struct crashed_thread *a, const struct crashed_thread *b)
{
	return COMPARE(a->moment, b->moment) ?: COMPARE(a->thread->number, b->thread->number);
}

static bool has_fault(const struct crashed_thread *thread)
{
	return signal_is_fault(signal_parse(thread->signal));
}

// When one rank crashes, its launcher ends the others with a signal too. Those would hide it.
static void drop_bystanders(struct crashes *crashes, struct table *table)
{
	cleanup_idset struct idset faulty = { 0 };
	hash_each(thread, crashes->threads)
		if (has_fault(thread))
			idset_add(&faulty, thread->thread->process, thread->thread->process);
	struct thread_set others = { 0 };
	cleanup_strings struct strings signals = { 0 };
	hash_each(thread, crashes->threads) {
		if (!faulty.count || idset_contains(&faulty, thread->thread->process))
			continue;
		if (*thread->signal) {
			thread_set_add(&others, thread->innermost->choice, -1);
			strings_add_once(&signals, thread->signal);
		}
		HASH_DEL(crashes->threads, thread);
		crashed_thread_free(thread);
	}
	cleanup_free char *who = thread_set_take_text(&others);
	cleanup_free char *names = strings_join(&signals, ", ");
	if (*who)
		table->footer =
			xasprintf("Also ended, by %s: %s. Choose those with -r or -p to see them.",
				  names, who);
	if (*who)
		table->about = json_pack("{so}", "also_ended", text_to_json(who));
}

static struct error *read_crashes(struct profile *profile, struct crashes *ret, struct table *table)
{
	struct query *query = &profile->query;
	*ret = (struct crashes){ .collector = query->collector };
	query->grouping = (struct grouping){ .code = CODE_FRAME, .who = WHO_THREAD };
	for (size_t i = 0; i < ret->collector->field_count; i++)
		if (ret->collector->fields[i].aggregate == EXPSH_KEY)
			query->grouping.fields |= 1U << i;
	TRY(query_run(profile->scope.store, query, &ret->result));
	TRY(profile_warn_of_gaps(profile, ret->collector));
	array_each(group, ret->result.groups, ret->result.count)
		add_group(ret, *group);
	HASH_SORT(ret->threads, compare_moments);
	drop_bystanders(ret, table);
	return NULL;
}

// Returns the innermost frame that is not the C library's, such as the caller of abort.
static const struct code *find_culprit(const struct code *code)
{
	for (const struct code *frame = code; frame; frame = frame->caller)
		if (!starts_with(frame->object, "libc.so") &&
		    !starts_with(frame->object, "libc-") &&
		    !starts_with(frame->object, "libstdc++") &&
		    !starts_with(frame->object, "libgcc_s"))
			return frame;
	return code;
}

static json_t *make_row(const struct crashed_thread *thread, int64_t first)
{
	const struct group *group = thread->innermost;
	const struct code *code = group->key.code;
	json_t *row = thread_set_describe_member(group->choice, thread->thread->number);
	cleanup_free char *who = thread_set_name_group(group, WHO_THREAD);
	row_set_text(row, "who", who);
	json_object_set_new(row, "time", json_real((double)(thread->moment - first) / SECOND));
	row_set_text(row, "signal", thread->signal);
	row_set_text(row, "address", *thread->address ? thread->address : NULL);
	rows_name_code(row, code, CODE_STACK);
	rows_name_code(row, find_culprit(code), CODE_STATEMENT);
	json_object_set_new(row, "frames", stack_variables_list(code, thread->variables));
	return row;
}

static struct error *make_rows(struct profile *profile, struct table *table)
{
	__attribute__((cleanup(crashes_clear))) struct crashes crashes;
	TRY(read_crashes(profile, &crashes, table));
	table_add_columns(table, "@time who signal address function statement");
	size_t count = 0;
	hash_each(thread, crashes.threads) {
		if (!*thread->signal)
			continue;
		count++;
		table_add_row(table, make_row(thread, crashes.result.first));
	}
	table->has_exact_numbers = true;
	if (count)
		table->title =
			xasprintf("%s: a signal has ended %zu process%s; -v arguments shows all "
				  "stacks",
				  crashes.collector->name, count, count == 1 ? "" : "es");
	else
		table->title = xasprintf("%s: no signal has ended any of these processes",
					 crashes.collector->name);
	return NULL;
}

static const struct code *copy_code(struct codebook *book, const struct code *code)
{
	struct code copy = *code;
	copy.caller = code->caller ? copy_code(book, code->caller) : NULL;
	return codebook_add(book, &copy);
}

static struct error *make_tree(struct profile *profile, struct table *table)
{
	__attribute__((cleanup(crashes_clear))) struct crashes crashes;
	TRY(read_crashes(profile, &crashes, table));
	cleanup_stacks struct stacks stacks;
	stacks_begin(&stacks, true);
	hash_each(thread, crashes.threads)
		stacks_add(&stacks,
			   &(struct thread_stack){
				   .choice = thread->innermost->choice,
				   .number = thread->thread->number,
				   .state = thread->signal,
				   .call = "",
				   .code = copy_code(&stacks.book, thread->innermost->key.code),
				   .variables = thread->variables });
	stacks_fill(&stacks, table);
	return NULL;
}

static bool accepts(const struct profile *profile, const struct shape_arguments *arguments)
{
	(void)profile;
	return !arguments->is_grouped && !arguments->has_metrics;
}

const struct shape shape_crashes = {
	.kinds = KIND(EXPSH_CRASHES),
	.make = make_rows,
	.accepts = accepts,
	.priority = -1,
	.page_tab = "crashes",
};

const struct shape shape_crash_stacks = {
	.modifier = "arguments",
	.summary = "all stacks of the processes that have crashed, with their arguments",
	.kinds = KIND(EXPSH_CRASHES),
	.make = make_tree,
	.page_tab = "crashes",
};
