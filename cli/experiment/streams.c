// The agents' streams.
#include "cli/experiment/streams.h"

#include "cli/experiment/experiment.h"

struct checkpoint {
	struct stream *stream;
	struct stream_record state;
	struct feed_counts recorded;
};

static struct stream *add(struct experiment *experiment, const struct stream_record *record)
{
	struct experiment_node *node = experiment->nodes.items[record->host - 1];
	struct stream *stream =
		NEW(struct stream, .state = *record, .node = node, .next_of_node = node->streams);
	node->streams = stream;
	array_push(experiment->streams.items, experiment->streams.count, stream);
	storage_keep_feed(&experiment->storage, record->feed);
	return stream;
}

struct stream *streams_add(struct experiment *experiment, struct experiment_node *node,
			   const char *boot_id)
{
	return add(experiment, &(struct stream_record){ .host = node->id,
							.boot_id = xstrdup(boot_id),
							.feed = feed_new(node->id) });
}

void streams_add_known(struct experiment *experiment, const struct stream_record *record)
{
	struct stream *stream = add(experiment, record);
	stream->recorded = record->counts;
	stream->stored = record->sequence;
	streams_set_id(experiment, stream, record->id);
}

void streams_set_id(struct experiment *experiment, struct stream *stream, int64_t id)
{
	stream->state.id = id;
	HASH_ADD(hh, experiment->streams.by_id, state.id, sizeof(id), stream);
}

struct stream *streams_find(const struct experiment *experiment, uint64_t id)
{
	struct stream *stream;
	HASH_FIND(hh, experiment->streams.by_id, &id, sizeof(id), stream);
	return stream;
}

void streams_drop_ids(struct experiment *experiment)
{
	HASH_CLEAR(hh, experiment->streams.by_id);
	array_each(each, experiment->streams.items, experiment->streams.count) {
		struct stream *stream = *each;
		stream->state.id = 0;
		stream->state.sequence = 0;
		stream->state.is_running = false;
		stream->recorded = (struct feed_counts){ 0 };
		stream->stored = 0;
		stream->confirmed = 0;
	}
}

void streams_clear(struct stream_table *streams)
{
	HASH_CLEAR(hh, streams->by_id);
	array_each(stream, streams->items, streams->count) {
		free((*stream)->state.boot_id);
		free(*stream);
	}
	free(streams->items);
}

// A node has one agent at a time, and its spools are read in order. So a stream that is opened has
// outlived all earlier ones.
static struct stream *open_stream(struct experiment *experiment, const Wire__Message *message)
{
	const Wire__Hello *hello = message->opened->hello;
	if (!hello || !*message->opened->node)
		return NULL;
	struct experiment_node *node = experiment_get_node(experiment, message->opened->node);
	struct stream *stream = streams_find(experiment, message->stream);
	streams_cut_short(experiment, node, stream);
	if (stream)
		return stream;
	nodes_record(experiment, node, hello);
	stream = streams_add(experiment, node, hello->boot_id);
	streams_set_id(experiment, stream, (int64_t)message->stream);
	return stream;
}

struct stream *streams_admit(struct experiment *experiment, const Wire__Message *message)
{
	if (!experiment->unattended.record.key)
		return NULL;
	struct stream *stream = streams_find(experiment, message->stream);
	uint64_t last = stream ? stream->state.sequence : 0;
	if (message->sequence != last + 1 || (stream && stream->is_broken))
		return NULL;
	if (message->body_case == WIRE__MESSAGE__BODY_OPENED && !last)
		stream = open_stream(experiment, message);
	if (!stream)
		return NULL;
	experiment->streams.admitted++;
	stream->state.sequence = message->sequence;
	stream->state.is_running = true;
	int64_t time = message->time;
	if (message->body_case == WIRE__MESSAGE__BODY_BATCH && message->batch->held_since)
		time = message->batch->held_since;
	stream->state.heard = experiment_time_of(experiment, time);
	return stream;
}

struct checkpoint *checkpoint_new(struct stream *stream)
{
	if (!stream->state.sequence)
		return NULL;
	struct checkpoint *checkpoint = NEW(struct checkpoint, .stream = stream,
					    .state = stream->state, .recorded = stream->recorded);
	stream->recorded = stream->state.counts;
	return checkpoint;
}

void checkpoint_write(struct sql *sql, void *checkpoint)
{
	const struct checkpoint *point = checkpoint;
	if (point)
		unattended_write_stream(sql, &point->state, &point->recorded);
}

// The store frees a change when it has been committed.
void checkpoint_free(void *checkpoint)
{
	struct checkpoint *point = checkpoint;
	if (point)
		point->stream->stored = point->state.sequence;
	free(point);
}

void streams_record(struct experiment *experiment, struct stream *stream)
{
	store_queue(experiment->store, &(struct change){ .make = checkpoint_write,
							 .free = checkpoint_free,
							 .data = checkpoint_new(stream) });
}

bool streams_any_runs(const struct experiment_node *node)
{
	for (const struct stream *stream = node->streams; stream; stream = stream->next_of_node)
		if (stream->state.is_running)
			return true;
	return false;
}

// Returns how many of the node's members were being collected from.
static size_t lose_members(struct experiment *experiment, const struct experiment_node *node)
{
	size_t count = 0;
	hash_each(member, node->by_pid) {
		if (member->state != MEMBER_ATTACHED && member->state != MEMBER_LOST)
			continue;
		members_lose(experiment, member);
		count += !process_is_host(&member->process) || !node->job;
	}
	return count;
}

void streams_stop(struct experiment *experiment, struct stream *stream, const char *reason,
		  bool is_early)
{
	struct experiment_node *node = stream->node;
	stream->state.is_running = false;
	record_silence(experiment->store, node->id);
	if (lose_members(experiment, node) || is_early) {
		record_event(experiment->store, &(struct event){ .time = stream->state.heard,
								 .kind = "stopped",
								 .detail = reason,
								 .host = node->id });
		cleanup_free char *text =
			xasprintf(": collection stopped %.0f s into the experiment: %s\n"
				  "  The data until then is whole.",
				  (double)stream->state.heard / SECOND, reason);
		fleet_warn_of(experiment->fleet, node->name, text);
	}
	runstate_review(experiment);
}

void streams_cut_short(struct experiment *experiment, struct experiment_node *node,
		       const struct stream *except)
{
	for (struct stream *stream = node->streams; stream; stream = stream->next_of_node) {
		if (stream == except || !stream->state.is_running)
			continue;
		streams_stop(experiment, stream,
			     "its agent was killed, or the end of its spool is torn or missing",
			     true);
		streams_record(experiment, stream);
	}
}
