// The plain view, which needs no modifier: a row for each group.
#include "cli/views/rows.h"

#include "base/buffer.h"
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/listed_figures.h"
#include "cli/views/row_picker.h"
#include "cli/views/thread_set.h"
#include "cli/views/view.h"

#define NO_LINES "[no lines]"
// A row with a smaller share reads 0.0%, and is hidden from people.
#define LEAST_PERCENT 0.05
// Such rows are shown after all if together they have this share.
#define MOST_PERCENT_HIDDEN 10.0

static void set_holder(json_t *row, const char *key, const struct group *holder,
		       enum who_level level)
{
	json_object_set_new(row, key, rows_name_owner(holder, level));
	cleanup_free char *label = thread_set_name_group(holder, level);
	row_show(row, key, "%s", label);
}

// Adds the least, mean and most of the row's figure among threads or ranks, and who has the
// extremes.
static void add_spread(json_t *row, const struct query *query, const struct spread *spread)
{
	if (!spread->count)
		return;
	json_object_update_new(row,
			       json_pack("{sf sf sf sI}", "min", spread->least, "max", spread->most,
					 "mean", spread->sum / (double)spread->count, "across",
					 (json_int_t)spread->count));
	set_holder(row, "min_at", spread->lowest, query->grouping.across);
	set_holder(row, "max_at", spread->highest, query->grouping.across);
}

static void add_summary(const struct query *query, const struct result *result, struct table *table)
{
	int64_t sums[EXPSH_MAX_FIELDS] = { 0 };
	bool is_first = true;
	array_each(group, result->groups, result->count) {
		if (!(*group)->has_own)
			continue;
		collector_combine(query->collector, sums, is_first, (*group)->values);
		is_first = false;
	}
	json_t *row = json_pack("{sb}", "summary", true);
	figures_set(row, query, result, sums, NULL);
	// The first column of text has the label, and others without a figure are blank.
	bool has_label = false;
	array_each(column, table->columns, table->column_count) {
		if (json_object_get(row, column->key))
			continue;
		if (column->kind == COLUMN_TEXT && !has_label) {
			row_show(row, column->key, "[total]");
			has_label = true;
		} else {
			row_show(row, column->key, "%s", "");
		}
	}
	table_add_row(table, row);
}

// Says in the row why a statement is missing, or which one called the row's function. Returns
// whether the row has no line at all.
static bool show_statement(json_t *row, const struct code *code)
{
	if (*code->file || !*code->object)
		return false;
	if (code->caller)
		row_show(row, "statement", "from %s:%jd", path_base(code->caller->file),
			 code->caller->line);
	else
		row_show(row, "statement", NO_LINES);
	return !code->caller;
}

// Puts the share of the group's largest part after the last of that part's keys, if the group has
// other parts too. Returns whether it has.
static bool show_largest_share(json_t *row, const struct query *query, const struct group *group)
{
	double whole = group_figure(query, group);
	double part = group_figure(query, group->largest);
	if (!figures_have_shares(query) || part >= whole)
		return false;
	const struct collector *collector = query->collector;
	const char *key = NULL;
	cleanup_free char *label = NULL;
	for (size_t i = 0; i < collector->field_count; i++) {
		if (!(query->grouping.typical >> i & 1))
			continue;
		cleanup_free char *text = rows_key_label(query, group, i);
		if (*text || !key) {
			key = collector->fields[i].name;
			string_set(&label, *text ? text : "-");
		}
	}
	row_show(row, key, "%s (%.0f%%)", label, MIN(100 * part / whole, 99));
	return true;
}

static void explain_largest(const struct query *query, struct buffer *footer)
{
	const struct collector *collector = query->collector;
	cleanup_buffer struct buffer keys = { 0 };
	for (size_t i = 0; i < collector->field_count; i++)
		if (query->grouping.typical >> i & 1)
			buffer_join(&keys, ",", collector->fields[i].name);
	cleanup_free char *line =
		xasprintf("(%%) marks the largest %s of several; -v functions,%s shows each",
			  buffer_text(&keys), buffer_text(&keys));
	buffer_join(footer, "\n", line);
}

// The rows of a view of the top code that are worth reading: all but a tail that reads 0.0%.
static size_t count_notable(const struct profile *profile, const struct result *result)
{
	const struct query *query = &profile->query;
	const struct grouping *grouping = &query->grouping;
	bool is_top_list = profile->display.limit && grouping->code && !grouping->steps &&
			   !grouping->fields && figures_have_shares(query);
	bool are_chosen = query->filter || query->functions.count ||
			  profile->figures.wants_inclusive != query->by_inclusive;
	if (!profile->display.is_for_people || !is_top_list || are_chosen)
		return result->count;
	size_t count = result->count;
	double tail = 0;
	for (; count > 1; count--) {
		const struct group *last = result->groups[count - 1];
		bool is_inclusive = query->by_inclusive && last->has_inclusive;
		if (result_share(query, result, is_inclusive ? last->inclusive : last->values) >=
		    LEAST_PERCENT)
			break;
		tail += result_share(query, result, last->values);
	}
	// In a flat profile, the small rows are what there is to see.
	return tail >= MOST_PERCENT_HIDDEN ? result->count : count;
}

static void describe_rest(const struct query *query, const struct result *result, size_t shown,
			  struct buffer *footer)
{
	const char *name = query->collector->name;
	if (shown == result->count) {
		if (result->has_more)
			buffer_printf(footer, "More follow; %s0 shows all, and -I a span", name);
		return;
	}
	double rest = 0;
	for (size_t i = shown; i < result->count; i++)
		rest += result_share(query, result, result->groups[i]->values);
	buffer_printf(footer, "%zu more row%s", result->count - shown,
		      plural(result->count - shown));
	if (figures_have_shares(query))
		buffer_printf(footer, " with %.1f%%", rest);
	buffer_printf(footer, "; %s0 shows all", name);
}

// Whether rows get the remarks that only people need, at the prompt or in the page.
static bool has_remarks(const struct profile *profile)
{
	return profile->display.is_for_people || profile->display.is_for_page;
}

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	const struct grouping *grouping = &query->grouping;
	bool is_by_stack = grouping->code == CODE_STACK || grouping->code == CODE_FRAME;
	bool can_have_callees = result->has_stacks && !grouping->singly && !is_by_stack &&
				(grouping->code || query->functions.count);
	bool with_inclusive = profile->figures.wants_inclusive || can_have_callees;
	if (grouping->steps || grouping->singly)
		table_add_columns(table, "@time");
	// A view that leaves out mere callers has no use for a column of inclusive figures.
	bool shows_inclusive = with_inclusive && !query->needed_fields;
	figures_add_columns(profile, shows_inclusive ? FIGURES_BOTH : FIGURES_OWN, result, table);
	listed_figures_add_columns(profile, result, table);
	rows_add_name_columns(query, table);
	rows_add_program_column(result, table);

	struct row_picker picker = { .display = &profile->display, .table = table };
	size_t shown = result->count;
	if (!row_picker_is_needed(&profile->display))
		shown = MIN(count_notable(profile, result), profile->display.limit ?: SIZE_MAX);
	bool lacks_lines = false, has_several = false;
	for (size_t i = 0; i < shown && !*query->cancelled; i++) {
		const struct group *group = result->groups[i];
		json_t *row = rows_make(query, result, group, with_inclusive);
		listed_figures_set(row, profile, group->values);
		if (grouping->across)
			add_spread(row, query, group->spread);
		if (has_remarks(profile) && grouping->code == CODE_STATEMENT)
			lacks_lines |= show_statement(row, group->key.code);
		if (has_remarks(profile) && grouping->typical)
			has_several |= show_largest_share(row, query, group);
		row_picker_offer(&picker, row);
	}
	row_picker_finish(&picker);
	if (profile->display.has_summary)
		add_summary(query, result, table);

	cleanup_buffer struct buffer footer = { 0 };
	describe_rest(query, result, shown, &footer);
	if (has_several)
		explain_largest(query, &footer);
	if (lacks_lines)
		buffer_join(&footer, "\n",
			    NO_LINES " is code built without -g, or whose debug file is missing");
	if (footer.size)
		table_add_to_footer(table, "%s", buffer_text(&footer));
}

static struct error *make(struct profile *profile, struct table *table)
{
	// A collector that does not sample mostly finds a library's function innermost, and that
	// has no lines. People are shown the line that called it.
	struct grouping *grouping = &profile->query.grouping;
	grouping->by_call_site = has_remarks(profile) && grouping->code == CODE_STATEMENT &&
				 !grouping->singly && !profile->query.collector->is_sampled;
	return view_show_query(profile, fill, table);
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	if (shapes_have_modifier(arguments, "fullstack"))
		TRY(grouping_by_stacks(&profile->query));
	if (shapes_have_modifier(arguments, "trace"))
		grouping_as_trace(&profile->query);
	return grouping_set_steps(profile, arguments);
}

const struct shape shape_rows = {
	.kinds = ANY_KIND,
	.make = make,
	.priority = -3,
	.prepare = prepare,
	.has_plain_rows = true,
	.takes_search = true,
	.takes_sort = true,
	.is_comparable = true,
};
