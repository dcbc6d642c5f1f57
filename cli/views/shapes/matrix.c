// -v matrix: what each rank has sent to each other. With many ranks, a cell is the sum for a block
// of senders and a block of receivers.
#include <sys/param.h>

#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/view.h"
#include "db/kinds.h"

enum {
	DEFAULT_BLOCKS = 64,
	MOST_BLOCKS = 1024
};

struct rank_range {
	int64_t first, last;
};

static void widen(struct rank_range *range, int64_t rank)
{
	range->first = MIN(range->first, rank);
	range->last = MAX(range->last, rank);
}

static int64_t sender_of(const struct group *group)
{
	return group->choice->process.rank;
}

static int64_t receiver_of(const struct query *query, const struct group *group)
{
	return kinds_value(query->collector, group->values, EXPSH_ROLE_PEER);
}

static bool is_between_ranks(const struct query *query, const struct group *group)
{
	return sender_of(group) >= 0 && receiver_of(query, group) >= 0;
}

// Returns the row for the senders from `first` on, with their figure for each block of receivers.
static json_t *make_row(const struct query *query, int64_t first, int64_t last, const double *cells,
			size_t count)
{
	json_t *values = json_array();
	double total = 0;
	array_each(cell, cells, count) {
		json_array_append_new(values, json_real(*cell));
		total += *cell;
	}
	json_t *row =
		json_pack("{sI sI sf so}", "rank", (json_int_t)first, "last_rank", (json_int_t)last,
			  query->collector->fields[query->order].name, total, "peers", values);
	if (last > first)
		row_show(row, "rank", "%jd:%jd", first, last);
	return row;
}

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	struct rank_range senders = { INT64_MAX, -1 }, receivers = { INT64_MAX, -1 };
	array_each(group, result->groups, result->count) {
		if (!is_between_ranks(query, *group))
			continue;
		widen(&senders, sender_of(*group));
		widen(&receivers, receiver_of(query, *group));
	}
	if (senders.last < 0)
		return;
	int64_t longest = MAX(senders.last - senders.first, receivers.last - receivers.first);
	int64_t block = longest / (int64_t)profile->display.steps + 1;
	size_t height = (senders.last - senders.first) / block + 1;
	size_t width = (receivers.last - receivers.first) / block + 1;

	cleanup_free double *cells = xcalloc(height * width, sizeof(*cells));
	array_each(group, result->groups, result->count) {
		if (!is_between_ranks(query, *group))
			continue;
		size_t y = (sender_of(*group) - senders.first) / block;
		size_t x = (receiver_of(query, *group) - receivers.first) / block;
		cells[y * width + x] += group_figure(query, *group);
	}
	for (size_t y = 0; y < height; y++) {
		int64_t first = senders.first + (int64_t)y * block;
		int64_t last = MIN(first + block - 1, senders.last);
		table_add_row(table, make_row(query, first, last, cells + y * width, width));
	}

	const struct field *field = &query->collector->fields[query->order];
	table_add_columns(table, "#rank");
	table_add_column(table, field->name, rows_kind(field));
	table_add_column(table, "peers", COLUMN_SPARK)->label =
		xasprintf("to ranks %jd:%jd, %jd a cell", receivers.first, receivers.last, block);
	json_object_update_new(table->about, json_pack("{sI sI sI}", "block", (json_int_t)block,
						       "first_peer", (json_int_t)receivers.first,
						       "last_peer", (json_int_t)receivers.last));
}

static struct error *make(struct profile *profile, struct table *table)
{
	const struct query *query = &profile->query;
	if (!figures_have_shares(query))
		return error_new("-v matrix needs figures that add up, and %s does not",
				 query->collector->fields[query->order].name);
	return view_show_query(profile, fill, table);
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	struct query *query = &profile->query;
	int peer = kinds_field(query->collector, EXPSH_ROLE_PEER);
	if (peer == NO_FIELD)
		return error_new("-v matrix needs messages between ranks, and %s records none",
				 query->collector->name);
	if (arguments->is_grouped)
		return error_new("-v matrix takes no other grouping\n  Narrow it with targets, -I "
				 "or where.");
	if (arguments->steps > MOST_BLOCKS)
		return error_new("-v matrix takes up to %d steps", MOST_BLOCKS);
	query->grouping = (struct grouping){ .who = WHO_RANK, .fields = 1U << peer };
	query->order = kinds_field(query->collector, EXPSH_ROLE_BYTES);
	profile->display.steps = arguments->steps ?: DEFAULT_BLOCKS;
	return NULL;
}

const struct shape shape_matrix = {
	.modifier = "matrix",
	.summary = "of messages: what each rank has sent to each other",
	.kinds = KIND(EXPSH_RECORDS),
	.make = make,
	.prepare = prepare,
	.page_tab = "matrix",
};
