// Checks an agent's batches, and writes them to the experiment's file.
#include "cli/experiment/ingest.h"

#include "db/feed.h"
#include "db/programs.h"

// A batch on its way to the writer's thread, with the numbers that its first items get.
struct delivery {
	Wire__Batch *batch;
	struct feed *feed;
	int64_t origin;
	uint32_t first_text, first_label, first_frame, first_metric;
	int64_t first_single;
	const struct collector **collectors; // of each of the batch's sets of rows
	struct checkpoint *checkpoint;
};

static bool is_among(int64_t number, size_t count)
{
	return number > 0 && (uint64_t)number <= count;
}

// Returns whether the id is that of one of the stream's processes. If the agent has adopted the
// process, and so calls it by its pid, this puts the experiment's id in its place.
static bool take_process(const struct experiment *experiment, const struct stream *stream,
			 uint32_t *id)
{
	if (*id & ADOPTED_PROCESS) {
		const struct member *member =
			members_find_latest(stream->node, (int32_t)(*id & ~ADOPTED_PROCESS));
		*id = member ? member->process.id : 0;
	}
	return is_among(*id, experiment->members.count) &&
	       experiment->members.items[*id - 1]->node == stream->node;
}

static size_t count_rows(const Wire__Rows *rows)
{
	return rows->n_cells / (FEED_LEADING_CELLS + rows->fields);
}

static bool check_rows(const struct experiment *experiment, struct stream *stream,
		       const Wire__Rows *rows)
{
	struct feed_counts *counts = &stream->state.counts;
	if (!is_among(rows->collector, experiment->collector_count))
		return false;
	const struct collector *collector = experiment->collectors[rows->collector - 1];
	size_t width = FEED_LEADING_CELLS + collector->field_count;
	if (rows->fields != collector->field_count || rows->n_cells % width ||
	    (rows->singly && !collector->keeps_events))
		return false;
	if (rows->singly)
		stream->state.singles += count_rows(rows);
	for (size_t i = 0; i < rows->n_cells; i += width) {
		int64_t time = rows->cells[i];
		int64_t thread = rows->cells[i + 1];
		uint64_t frame = rows->cells[i + 2];
		if (time < 0 || !is_among(thread, counts->threads) || frame > counts->frames)
			return false;
	}
	return true;
}

static bool check_readings(const struct experiment *experiment, struct stream *stream,
			   const Wire__Batch *batch)
{
	struct feed_counts *counts = &stream->state.counts;
	bool fits = batch->n_readings == 3 * batch->n_values;
	counts->metrics += batch->n_metrics;
	array_each(metric, batch->metrics, batch->n_metrics)
		fits &= take_process(experiment, stream, &(*metric)->process) &&
			is_among((*metric)->collector, experiment->collector_count);
	array_each(line, batch->lines, batch->n_lines)
		fits &= take_process(experiment, stream, &(*line)->process) &&
			is_among((*line)->collector, experiment->collector_count);
	for (size_t i = 0; i < batch->n_readings; i += 3)
		fits &= is_among(batch->readings[i], counts->metrics);
	return fits;
}

// Whether the batch refers only to what the agent has sent. Adds its new items to the stream's
// counts.
static bool check(const struct experiment *experiment, struct stream *stream,
		  const Wire__Batch *batch)
{
	struct feed_counts *counts = &stream->state.counts;
	bool fits = true;
	counts->texts += batch->n_texts;
	counts->labels += batch->n_labels;
	array_each(each, batch->frames, batch->n_frames) {
		const Wire__Frame *frame = *each;
		fits &= frame->caller <= counts->frames && frame->object <= counts->texts &&
			frame->function <= counts->texts && frame->file <= counts->texts;
		counts->frames++;
	}
	array_each(thread, batch->threads, batch->n_threads) {
		if ((*thread)->serial == counts->threads + 1)
			counts->threads++;
		fits &= is_among((*thread)->serial, counts->threads) &&
			take_process(experiment, stream, &(*thread)->process);
	}
	array_each(coverage, batch->coverage, batch->n_coverage)
		fits &= is_among((*coverage)->thread, counts->threads) &&
			is_among((*coverage)->collector, experiment->collector_count);
	array_each(rows, batch->rows, batch->n_rows)
		fits &= check_rows(experiment, stream, *rows);
	array_each(loss, batch->losses, batch->n_losses)
		fits &= take_process(experiment, stream, &(*loss)->process) &&
			is_among((*loss)->collector, experiment->collector_count);
	return check_readings(experiment, stream, batch) && fits;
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
	array_each(link, batch->links, batch->n_links)
		programs_record(sql, (*link)->object, (*link)->name);
	for (size_t i = 0; i < batch->n_labels; i++)
		feed_label(sql, delivery->feed, delivery->first_label + i, batch->labels[i]);
	for (size_t i = 0; i < batch->n_frames; i++) {
		const Wire__Frame *frame = batch->frames[i];
		uint32_t number = delivery->first_frame + i;
		feed_frame(sql, delivery->feed, number,
			   &(struct fed_frame){ .caller = frame->caller,
						.object = frame->object,
						.function = frame->function,
						.file = frame->file,
						.line = frame->line });
		array_each(inner, frame->inlined, frame->n_inlined)
			feed_frame(sql, delivery->feed, number,
				   &(struct fed_frame){ .caller = number,
							.object = frame->object,
							.function = (*inner)->function,
							.file = (*inner)->file,
							.line = (*inner)->line,
							.inlined = true });
	}
	array_each(each, batch->threads, batch->n_threads) {
		const Wire__Thread *thread = *each;
		struct fed_thread fed = {
			.process = thread->process,
			.number = thread->number,
			.tid = thread->tid,
			.name = thread->name,
			.seen = since_origin(delivery, thread->seen),
			.ended = since_origin(delivery, thread->ended),
			.has_ended = thread->ended != 0,
			.alive_at = thread->alive_at,
		};
		feed_thread(sql, delivery->feed, thread->serial, &fed);
	}
}

static void write_readings(struct sql *sql, const struct delivery *delivery)
{
	const Wire__Batch *batch = delivery->batch;
	for (size_t i = 0; i < batch->n_metrics; i++) {
		const Wire__Metric *metric = batch->metrics[i];
		struct fed_metric fed = {
			.collector = metric->collector,
			.process = metric->process,
			.name = metric->name,
			.instance = metric->instance,
			.unit = metric->unit,
			.help = metric->help,
			.is_counter = metric->is_counter,
		};
		feed_metric(sql, delivery->feed, delivery->first_metric + i, &fed);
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

static void write_loss(struct sql *sql, const Wire__Loss *loss)
{
	struct fed_loss fed = {
		.collector = loss->collector,
		.process = loss->process,
		.reason = loss->reason,
		.count = loss->count,
		.extent = LOSS_OF_ALL,
	};
	if (loss->is_tally)
		fed.extent = LOSS_NONE_BUT_A_TALLY;
	else if (loss->singly)
		fed.extent = LOSS_OF_DETAIL;
	feed_loss(sql, &fed);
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
		struct fed_rows fed = {
			.collector = delivery->collectors[i],
			.cells = rows->cells,
			.count = count_rows(rows),
			.singly = rows->singly,
			.first_serial = serial,
		};
		feed_rows(sql, delivery->feed, &fed);
		if (rows->singly)
			serial += (int64_t)count_rows(rows);
	}
	array_each(loss, batch->losses, batch->n_losses)
		write_loss(sql, *loss);
	feed_heard(sql, delivery->feed, since_origin(delivery, batch->held_since ?: batch->time));
	checkpoint_write(sql, delivery->checkpoint);
}

static void free_delivery(void *data)
{
	struct delivery *delivery = data;
	message_free(delivery->batch);
	checkpoint_free(delivery->checkpoint);
	free(delivery->collectors);
	free(delivery);
}

// Replaces the batch's records with a count of losses. Names stay: later batches refer to them.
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
	size_t count = 0;
	size_t size = 4 * wire__batch__get_packed_size(batch); // unpacked, roughly
	if (budget_excuses(&experiment->storage.budget, batch, size))
		size = 0;
	array_each(rows, batch->rows, batch->n_rows)
		array_push(delivery->collectors, count,
			   experiment->collectors[(*rows)->collector - 1]);
	store_queue(experiment->store,
		    &(struct change){ write_batch, free_delivery,
				      xmemdup(delivery, sizeof(*delivery)), size });
}

struct error *ingest_batch(struct experiment *experiment, struct stream *stream, Wire__Batch *batch)
{
	const struct stream_record before = stream->state;
	struct delivery delivery = {
		.batch = batch,
		.feed = before.feed,
		.origin = experiment->settings.origin,
		.first_text = before.counts.texts + 1,
		.first_label = before.counts.labels + 1,
		.first_frame = before.counts.frames + 1,
		.first_metric = before.counts.metrics + 1,
		.first_single = (int64_t)before.singles,
	};
	if (!check(experiment, stream, batch)) {
		stream->state = before;
		message_free(batch);
		return error_new("the agent misbehaves: its data does not fit together");
	}
	if (store_is_full(experiment->store))
		drop_rows(batch);
	delivery.checkpoint = checkpoint_new(stream);
	queue(experiment, &delivery);
	return NULL;
}

void ingest_import(struct experiment *experiment, Wire__Batch *batch)
{
	struct feed *feed = feed_new(0);
	storage_keep_feed(&experiment->storage, feed);
	struct delivery delivery = {
		.batch = batch,
		.feed = feed,
		.origin = experiment->settings.origin,
		.first_text = 1,
		.first_label = 1,
		.first_frame = 1,
		.first_metric = 1,
	};
	queue(experiment, &delivery);
}
