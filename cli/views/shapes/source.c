// -v source: a function's lines with their figures. source_text.c adds the text of the lines.
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/rows.h"
#include "cli/views/view.h"

// Chooses the largest function that has source lines, for when -f names none.
static struct error *choose_function(struct profile *profile)
{
	struct query query = profile->query;
	query.filter = NULL;
	query.grouping = (struct grouping){ .code = CODE_FUNCTION };
	cleanup_result struct result functions = { 0 };
	TRY(query_run(profile->scope.store, &query, &functions));
	query.grouping.code = CODE_STATEMENT;
	cleanup_result struct result lines = { 0 };
	TRY(query_run(profile->scope.store, &query, &lines));
	array_each(function, functions.groups, functions.count) {
		array_each(line, lines.groups, lines.count) {
			const struct code *code = (*line)->key.code;
			const struct code *largest = (*function)->key.code;
			if (*code->file && !strcmp(code->function, largest->function) &&
			    !strcmp(code->object, largest->object)) {
				strings_addf(&profile->query.functions, "%s:%s", code->object,
					     code->function);
				return NULL;
			}
		}
	}
	return error_new("%s has no data with source lines\n  They need a program that was built "
			 "with -g, or expSetParam debug_path=FOLDER.",
			 query.collector->name);
}

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	bool with_inclusive = result->has_stacks || profile->figures.wants_inclusive;
	figures_add_columns(profile, with_inclusive ? FIGURES_TREE : FIGURES_OWN, result, table);
	table_add_columns(table, "#line text");

	array_each(group, result->groups, result->count)
		table_add_row(table, rows_make(query, result, *group, with_inclusive));
}

static struct error *make(struct profile *profile, struct table *table)
{
	if (!profile->query.functions.count)
		TRY(choose_function(profile));
	return view_show_query(profile, fill, table);
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	profile->query.grouping.code = CODE_STATEMENT;
	TRY(grouping_check_only_code(profile));
	return grouping_set_steps(profile, arguments);
}

const struct shape shape_source = {
	.modifier = "source",
	.summary = "a function's source, with each line's figures",
	.kinds = ANY_KIND,
	.make = make,
	.hides_interpreter = true,
	.prepare = prepare,
	.needs_source_text = true,
	.page_tab = "source",
};
