// sql: a user's own query.
#include "cli/actions/show_view.h"
#include "cli/common/text.h"
#include "cli/shell/shell.h"
#include "db/query/adhoc.h"

// A name that comes twice gets its column's number appended.
static void add_columns(struct table *table, const struct value *headings, size_t count)
{
	cleanup_strings struct strings names = { 0 };
	for (size_t i = 0; i < count; i++) {
		cleanup_free char *name = text_for_file(headings[i].text, false);
		if (strings_contain(&names, name))
			strings_addf(&names, "%s:%zu", name, i + 1);
		else
			strings_add(&names, name);
		table_add_column(table, names.items[i], COLUMN_EXACT);
	}
}

static json_t *value_to_json(const struct value *value)
{
	if (value->kind == VALUE_INT)
		return json_integer(value->integer);
	if (value->kind == VALUE_REAL)
		return json_real(value->real) ?: json_null(); // JSON has no infinity
	return text_to_json(value->text);
}

// The query's first row holds the names of its columns.
static void take(void *context, const struct value *values, size_t count)
{
	struct table *table = context;
	if (!table->column_count) {
		add_columns(table, values, count);
		return;
	}
	json_t *row = json_object();
	for (size_t i = 0; i < count; i++) {
		if (values[i].kind == VALUE_TEXT)
			table->columns[i].kind = COLUMN_TEXT;
		json_object_set_new(row, table->columns[i].key, value_to_json(&values[i]));
	}
	table_add_row(table, row);
}

static void start_over(void *context)
{
	struct table *table = context;
	bool as_csv = table->as_csv;
	table_clear(table);
	table->as_csv = as_csv;
}

static struct error *query(void *argument)
{
	struct invocation *call = argument;
	return adhoc_run(call->experiment->store,
			 &(struct adhoc){ call->operands.items->text, &call->shell->loop.cancelled,
					  take, start_over, &call->table });
}

static struct error *run(struct invocation *call)
{
	if (call->operands.count != 1)
		return error_new("sql needs one statement, in quotes\n  For example: %s",
				 call->command->example);
	TRY(show_view_format(call, &call->table));
	TRY(experiment_flush_all(call->experiment));
	TRY(loop_work(&call->shell->loop, "querying", query, call));
	call->table.pages = true;
	if (!call->table.rows)
		call->table.footer = xstrdup("(no rows)");
	return NULL;
}

const struct command cmd_sql = {
	.name = "sql",
	.position = 260,
	.usage = "[-x ID] [-F csv] \"SELECT ...\"",
	.summary = "query the experiment with SQL",
	.details = "It can only read. Each collector has a view of its own name, with time, its "
		   "fields, host, pid, rank, thread, tid, thread_name, frame, function, object, "
		   "source and line; NAME_trace has its single events. The others are all_threads, "
		   "all_frames, all_stacks, all_events and all_coverage. The sqlite3 program finds "
		   "the same views in a saved file.",
	.example = "sql \"SELECT function, sum(seconds) FROM pcsamp GROUP BY 1 ORDER BY 2 DESC "
		   "LIMIT 5\"",
	.takes = TAKES_EXPERIMENT,
	.options = "F",
	.most_operands = ANY_NUMBER,
	.run = run,
};
