// An agent's batches.
#include "cli/experiment/ingest.h"

#include "db/feed.h"

struct delivery {
	Wire__Batch *batch;
	struct feed *feed;
	int64_t origin;
	uint32_t first_text, first_label, first_frame, first_metric;
	int64_t first_single;
	const struct collector **collectors; // of each of the batch's sets of rows
};

static bool is_among(int64_t number, size_t count)
{
	return number > 0 && (uint64_t)number <= count;
}

static bool has_process(const struct experiment *experiment, const struct experiment_node *node,
			uint32_t id)
{
	return is_among(id, experiment->member_count) && experiment->members[id - 1]->node == node;
}

static size_t count_rows(const Wire__Rows *rows)
{
	return rows->n_cells / (FEED_LEADING_CELLS + rows->fields);
}

static bool check_rows(const struct experiment *experiment, struct experiment_node *node,
		       const Wire__Rows *rows)
{
	if (!is_among(rows->collector, experiment->collector_count))
		return false;
	const struct collector *collector = experiment->collectors[rows->collector - 1];
	size_t width = FEED_LEADING_CELLS + collector->field_count;
	if (rows->fields != collector->field_count || rows->n_cells % width ||
	    rows->singly > collector->keeps_events)
		return false;
	node->singles += rows->singly ? count_rows(rows) : 0;
	for (size_t i = 0; i < rows->n_cells; i += width)
		if (rows->cells[i] < 0 || !is_among(rows->cells[i + 1], node->threads) ||
		    (uint64_t)rows->cells[i + 2] > node->frames)
			return false;
	return true;
}

static bool check_readings(const struct experiment *experiment, struct experiment_node *node,
			   const Wire__Batch *batch)
{
	bool fits = batch->n_readings == 3 * batch->n_values;
	node->metrics += batch->n_metrics;
	array_each(metric, batch->metrics, batch->n_metrics)
		fits &= has_process(experiment, node, (*metric)->process) &&
			is_among((*metric)->collector, experiment->collector_count);
	array_each(line, batch->lines, batch->n_lines)
		fits &= has_process(experiment, node, (*line)->process) &&
			is_among((*line)->collector, experiment->collector_count);
	for (size_t i = 0; i < batch->n_readings; i += 3)
		fits &= is_among(batch->readings[i], node->metrics);
	return fits;
}

// Also counts what the batch numbers.
static bool check(const struct experiment *experiment, struct experiment_node *node,
		  const Wire__Batch *batch)
{
	bool fits = true;
	node->texts += batch->n_texts;
	node->labels += batch->n_labels;
	array_each(frame, batch->frames, batch->n_frames)
		fits &= (*frame)->caller <= node->frames++ &&
			MAX(MAX((*frame)->object, (*frame)->function), (*frame)->file) <=
				node->texts;
	array_each(thread, batch->threads, batch->n_threads) {
		node->threads += (*thread)->serial == node->threads + 1;
		fits &= is_among((*thread)->serial, node->threads) &&
			has_process(experiment, node, (*thread)->process);
	}
	array_each(coverage, batch->coverage, batch->n_coverage)
		fits &= is_among((*coverage)->thread, node->threads) &&
			is_among((*coverage)->collector, experiment->collector_count);
	array_each(rows, batch->rows, batch->n_rows)
		fits &= check_rows(experiment, node, *rows);
	array_each(loss, batch->losses, batch->n_losses)
		fits &= has_process(experiment, node, (*loss)->process) &&
			is_among((*loss)->collector, experiment->collector_count);
	return check_readings(experiment, node, batch) && fits;
}

static int64_t since_origin(const struct delivery *delivery, int64_t time)
{
	return (int64_t)((uint64_t)time - delivery->origin);
}

static void write_names(struct sql *sql, const struct delivery *delivery)
{
	const Wire__Batch *batch = delivery->batch;
	for (size_t i = 0; i < batch->n_texts; i++)
		feed_text(sql, delivery->feed, delivery->first_text + i, batch->texts[i]);
	for (size_t i = 0; i < batch->n_labels; i++)
		feed_label(sql, delivery->feed, delivery->first_label + i, batch->labels[i]);
	for (size_t i = 0; i < batch->n_frames; i++) {
		const Wire__Frame *frame = batch->frames[i];
		uint32_t number = delivery->first_frame + i;
		feed_frame(sql, delivery->feed, number,
			   &(struct fed_frame){ frame->caller, frame->object, frame->function,
						frame->file, frame->line, false });
		array_each(inner, frame->inlined, frame->n_inlined)
			feed_frame(sql, delivery->feed, number,
				   &(struct fed_frame){ number, frame->object, (*inner)->function,
							(*inner)->file, (*inner)->line, true });
	}
	array_each(each, batch->threads, batch->n_threads) {
		const Wire__Thread *thread = *each;
		feed_thread(sql, delivery->feed, thread->serial,
			    &(struct fed_thread){ thread->process, thread->number, thread->tid,
						  thread->name,
						  since_origin(delivery, thread->seen),
						  since_origin(delivery, thread->ended),
						  thread->ended != 0, thread->alive_at });
	}
}

static void write_readings(struct sql *sql, const struct delivery *delivery)
{
	const Wire__Batch *batch = delivery->batch;
	for (size_t i = 0; i < batch->n_metrics; i++) {
		const Wire__Metric *metric = batch->metrics[i];
		feed_metric(sql, delivery->feed, delivery->first_metric + i,
			    &(struct fed_metric){ metric->collector, metric->process, metric->name,
						  metric->instance, metric->unit, metric->help,
						  metric->is_counter });
	}
	for (size_t i = 0; i < batch->n_values; i++) {
		const int64_t *cells = batch->readings + 3 * i;
		feed_reading(sql, delivery->feed, cells[0], since_origin(delivery, cells[1]),
			     cells[2], batch->values[i]);
	}
	array_each(line, batch->lines, batch->n_lines)
		feed_line(sql, (*line)->collector, (*line)->process,
			  since_origin(delivery, (*line)->time), (*line)->text);
}

static void write_batch(struct sql *sql, void *data)
{
	const struct delivery *delivery = data;
	const Wire__Batch *batch = delivery->batch;
	write_names(sql, delivery);
	write_readings(sql, delivery);
	array_each(coverage, batch->coverage, batch->n_coverage)
		feed_coverage(sql, delivery->feed, (*coverage)->collector, (*coverage)->thread,
			      since_origin(delivery, (*coverage)->time), (*coverage)->mechanism);
	int64_t serial = delivery->first_single;
	for (size_t i = 0; i < batch->n_rows; i++) {
		const Wire__Rows *rows = batch->rows[i];
		feed_rows(sql, delivery->feed,
			  &(struct fed_rows){ delivery->collectors[i], rows->cells,
					      count_rows(rows), rows->singly, serial });
		serial += rows->singly ? (int64_t)count_rows(rows) : 0;
	}
	array_each(loss, batch->losses, batch->n_losses)
		feed_loss(sql, &(struct fed_loss){ (*loss)->collector, (*loss)->process,
						   (*loss)->reason, (*loss)->count,
						   (*loss)->is_tally ? LOSS_NONE_BUT_A_TALLY
								     : (*loss)->singly });
	feed_heard(sql, delivery->feed, since_origin(delivery, batch->time));
}

static void free_delivery(void *data)
{
	struct delivery *delivery = data;
	message_free(delivery->batch);
	free(delivery->collectors);
	free(delivery);
}

// Names are kept, since later batches refer to them.
static void drop_rows(Wire__Batch *batch)
{
	Wire__Loss **losses = NULL;
	size_t count = 0;
	array_each(loss, batch->losses, batch->n_losses)
		array_push(losses, count, *loss);
	array_each(rows, batch->rows, batch->n_rows) {
		array_push(
			losses, count,
			NEW_BODY(Loss, loss, .collector = (*rows)->collector,
				 .reason = xstrdup(
					 "records were dropped, as the file could not be written"),
				 .count = (int64_t)count_rows(*rows)));
		message_free(*rows);
	}
	array_each(line, batch->lines, batch->n_lines)
		message_free(*line);
	batch->n_lines = batch->n_readings = batch->n_values = 0;
	free(batch->losses);
	batch->losses = losses;
	batch->n_losses = count;
	batch->n_rows = 0;
}

static void queue(struct experiment *experiment, struct delivery *delivery)
{
	const Wire__Batch *batch = delivery->batch;
	size_t count = 0, size = 4 * wire__batch__get_packed_size(batch); // unpacked, roughly
	array_each(rows, batch->rows, batch->n_rows)
		array_push(delivery->collectors, count,
			   experiment->collectors[(*rows)->collector - 1]);
	store_queue(experiment->store,
		    &(struct change){ write_batch, free_delivery,
				      xmemdup(delivery, sizeof(*delivery)), size });
}

struct error *ingest_batch(struct experiment *experiment, struct experiment_node *node,
			   Wire__Batch *batch)
{
	struct delivery delivery = { batch,
				     node->feed,
				     experiment->settings.origin,
				     node->texts + 1,
				     node->labels + 1,
				     node->frames + 1,
				     node->metrics + 1,
				     (int64_t)node->singles,
				     NULL };
	if (!check(experiment, node, batch)) {
		message_free(batch);
		return error_new("the agent misbehaves: its data does not fit together");
	}
	if (store_is_full(experiment->store))
		drop_rows(batch);
	queue(experiment, &delivery);
	return NULL;
}

void ingest_import(struct experiment *experiment, Wire__Batch *batch)
{
	struct feed *feed = *array_push(experiment->feeds, experiment->feed_count, feed_new(0));
	queue(experiment,
	      &(struct delivery){ batch, feed, experiment->settings.origin, 1, 1, 1, 1, 0, NULL });
}
