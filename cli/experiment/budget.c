// Divides the rows that the writer is given in a second among an experiment's hosts.
#include "cli/experiment/budget.h"

#include "cli/experiment/experiment.h"
#include "db/feed.h"

#define REVIEW_INTERVAL SECOND
// A shorter lag is no more than that of the data on its way to the file.
#define NOTABLE_LAG SECOND

enum {
	// About a third of what the writer can take, which leaves room for views and single events.
	DEFAULT_TOTAL = 100000,
	MOST_EXCUSED = 1 << 30
};

struct error *budget_init(struct budget *budget)
{
	*budget = (struct budget){ .total = DEFAULT_TOTAL, .reviewed_at = clock_now() };
	const char *text = getenv("EXPSH_ROW_BUDGET");
	if (text && *text && !id_parse(text, &budget->total))
		return error_new("$EXPSH_ROW_BUDGET: '%s' is not a number of rows a second", text);
	return NULL;
}

static uint32_t divide(double rows_a_second, size_t hosts)
{
	return (uint32_t)MAX(rows_a_second / (double)MAX(hosts, 1), 1);
}

// A change of less than a tenth is not worth a message.
static void set_share(const struct experiment *experiment, struct experiment_node *node,
		      uint32_t share)
{
	uint64_t larger = MAX(node->budget.share, share);
	uint64_t smaller = MIN(node->budget.share, share);
	if (10 * larger <= 11 * smaller)
		return;
	node->budget.share = share;
	host_send(node->host,
		  MESSAGE(ROW_BUDGET, row_budget, share, .experiment = experiment->wire_id));
}

static size_t count_connected(const struct experiment *experiment)
{
	size_t count = 0;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->host)
			count++;
	return count;
}

static bool is_busy(const struct experiment_node *node, double equal_rows)
{
	return node->budget.held_since || (double)node->budget.recent_rows > equal_rows;
}

// Quiet hosts keep an equal share, so that they cannot flood the writer by all getting busy at
// once.
static void share_out(struct experiment *experiment, double seconds)
{
	uint32_t total = experiment->storage.budget.total;
	uint32_t equal_share = divide(total, count_connected(experiment));
	double equal_rows = equal_share * seconds;
	double left = total;
	size_t busy_count = 0;
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		if (!(*node)->host)
			continue;
		if (is_busy(*node, equal_rows))
			busy_count++;
		else
			left -= (double)(*node)->budget.recent_rows / seconds;
	}
	uint32_t busy_share = divide(left, busy_count);
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		if (!(*node)->host)
			continue;
		set_share(experiment, *node, is_busy(*node, equal_rows) ? busy_share : equal_share);
		(*node)->budget.recent_rows = 0;
	}
}

void budget_review(struct experiment *experiment)
{
	struct budget *budget = &experiment->storage.budget;
	int64_t elapsed = clock_now() - budget->reviewed_at;
	if (!budget->total || elapsed < REVIEW_INTERVAL)
		return;
	budget->reviewed_at += elapsed;
	share_out(experiment, (double)elapsed / SECOND);
}

void budget_tell_host(struct experiment *experiment, struct experiment_node *node)
{
	uint32_t total = experiment->storage.budget.total;
	node->budget = (struct host_budget){ 0 };
	// Hosts that join together are all in the fleet before the first is in the experiment.
	if (total)
		set_share(experiment, node, divide(total, HASH_COUNT(experiment->fleet->hosts)));
}

// Rounds up to one of a few figures, so that a grain which creeps up is not recorded each time.
static int64_t round_grain(int64_t grain)
{
	static const int seconds[] = { 1, 2, 5, 10, 20, 30 };
	const int64_t half_minute = 30 * SECOND;
	array_each(step, seconds, LENGTH(seconds))
		if (grain <= *step * SECOND)
			return *step * SECOND;
	return MIN((grain - 1) / half_minute + 1, NEVER / half_minute) * half_minute;
}

static void record_grain(struct experiment *experiment, int64_t grain)
{
	struct budget *budget = &experiment->storage.budget;
	if (grain <= budget->coarsest)
		return;
	budget->coarsest = round_grain(grain);
	cleanup_free char *detail = xasprintf("%jds", budget->coarsest / SECOND);
	experiment_note(experiment, "grain", NULL, detail);
}

void budget_on_batch(struct experiment *experiment, struct experiment_node *node,
		     const Wire__Batch *batch)
{
	node->budget.held_since = MAX(batch->held_since, 0);
	node->budget.held_rows = batch->held_rows;
	array_each(rows, batch->rows, batch->n_rows)
		if (!(*rows)->singly)
			node->budget.recent_rows +=
				(*rows)->n_cells / (FEED_LEADING_CELLS + (size_t)(*rows)->fields);
	record_grain(experiment, batch->grain);
}

bool budget_excuses(struct budget *budget, const Wire__Batch *batch, size_t size)
{
	bool has_data = batch->n_rows || batch->n_readings || batch->n_lines;
	if (has_data && !batch->is_over_budget)
		return false;
	if (budget->excused + size > MOST_EXCUSED)
		return false;
	budget->excused += size;
	return true;
}

bool budget_holds_few(const struct experiment *experiment)
{
	size_t count = 0;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->host)
			count += (*node)->budget.held_rows;
	return count > 0 && count <= experiment->storage.budget.total;
}

char *budget_describe_lag(const struct experiment *experiment, const struct idset *hosts)
{
	int64_t now = fleet_now(experiment->fleet);
	int64_t longest = 0;
	size_t count = 0;
	array_each(each, experiment->nodes.items, experiment->nodes.count) {
		const struct experiment_node *node = *each;
		bool is_meant = !hosts || idset_contains(hosts, node->id);
		if (!is_meant || !node->host || !node->budget.held_since)
			continue;
		longest = MAX(longest, now - node->budget.held_since);
		count++;
	}
	if (longest < NOTABLE_LAG)
		return NULL;
	return xasprintf("this lacks up to the last %jds of %zu busy host%s\n"
			 "  Each sums its data for a while before it sends it. After expPause, "
			 "expView has all of it.",
			 longest / SECOND + 1, count, plural(count));
}
