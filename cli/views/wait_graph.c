// Who waits for whom in a snapshot. A deadlock is a strongly connected component of that graph.
#include "cli/views/wait_graph.h"

#define NO_WAIT SIZE_MAX

enum {
	ANY_TAG = -1
};

struct edge {
	size_t to;
	size_t wait; // its index, or NO_WAIT
	// Ranks within one collective exchange messages in rounds, and may always seem to wait for
	// one another.
	bool is_within_collective;
};

// A thread that waits, a rank, or a collective that some ranks have not entered.
struct vertex {
	char *key;
	size_t index;
	size_t first_wait, wait_count; // of a thread
	struct edge *edges;
	size_t edge_count;
	// For Tarjan's algorithm:
	size_t order, lowest, component;
	bool is_on_stack;
	bool is_deadlocked, is_stuck; // these two are kept in the first vertex of a component
	UT_hash_handle hh;
};

struct graph {
	const struct snapshot *snapshot;
	struct waits waits;
	struct vertex *by_key;
	struct vertex **vertices;
	size_t count;
	struct idset ambiguous_ranks; // that several processes have, as in two jobs
	size_t *stack;
	size_t stack_count, visited;
};

bool wait_has(const struct wait *wait, const char *key)
{
	return json_is_true(json_object_get(wait->content, key));
}

bool wait_is_for(const struct wait *wait, const char *kind)
{
	return !strcmp(snapshot_text(wait->content, "for"), kind);
}

static PRINTF(2, 3) struct vertex *get_vertex(struct graph *graph, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *key = xvasprintf(format, args);
	va_end(args);
	struct vertex *vertex;
	HASH_FIND_STR(graph->by_key, key, vertex);
	if (!vertex) {
		vertex = NEW(struct vertex, .key = take_ptr(key), .index = graph->count);
		HASH_ADD_STR(graph->by_key, key, vertex);
		array_push(graph->vertices, graph->count, vertex);
	}
	return vertex;
}

static struct vertex *thread_vertex(struct graph *graph, const struct snapshot_part *part,
				    int64_t thread)
{
	return get_vertex(graph, "thread %u %jd", part->choice->process.id, thread);
}

static struct vertex *rank_vertex(struct graph *graph, int64_t rank)
{
	return get_vertex(graph, "rank %jd", rank);
}

static void add_edge(struct vertex *from, const struct vertex *to, size_t wait)
{
	array_push(from->edges, from->edge_count, { .to = to->index, .wait = wait });
}

// To wait for a rank is to wait for its threads that are in MPI, or else for its first thread.
static void add_part(struct graph *graph, const struct snapshot_part *part)
{
	int32_t rank = part->choice->process.rank;
	bool is_in_mpi = false;
	size_t i, j;
	json_t *thread, *content;
	json_array_foreach(json_object_get(part->content, "threads"), i, thread) {
		int32_t number = (int32_t)snapshot_number(thread, "thread");
		json_array_foreach(json_object_get(thread, "waits"), j, content) {
			struct vertex *vertex = thread_vertex(graph, part, number);
			if (!vertex->wait_count)
				vertex->first_wait = graph->waits.count;
			vertex->wait_count = graph->waits.count + 1 - vertex->first_wait;
			const struct wait *wait =
				array_push(graph->waits.items, graph->waits.count,
					   { .part = part, .thread = number, .content = content });
			if (j == 0 && rank >= 0 && wait_has(wait, "mpi")) {
				add_edge(rank_vertex(graph, rank), vertex, NO_WAIT);
				is_in_mpi = true;
			}
		}
	}
	if (rank >= 0 && !is_in_mpi && part->has_all_threads)
		add_edge(rank_vertex(graph, rank), thread_vertex(graph, part, 0), NO_WAIT);
}

static bool tags_fit(const struct wait *receive, const struct wait *send)
{
	const json_t *wanted = json_object_get(receive->content, "tag");
	const json_t *sent = json_object_get(send->content, "tag");
	return !json_is_integer(wanted) || !json_is_integer(sent) || json_equal(wanted, sent) ||
	       json_integer_value(wanted) == ANY_TAG;
}

// Whether the one is a send that the other could be receiving.
static bool is_message(const struct wait *send, const struct wait *receive)
{
	bool is_from_sender =
		!wait_is_for(receive, "rank") ||
		snapshot_number(receive->content, "number") == send->part->choice->process.rank;
	bool is_to_receiver =
		!wait_is_for(send, "rank") ||
		snapshot_number(send->content, "number") == receive->part->choice->process.rank;
	return !strcmp(snapshot_text(send->content, "direction"), "sends") &&
	       !strcmp(snapshot_text(receive->content, "direction"), "receives") &&
	       is_from_sender && is_to_receiver && tags_fit(receive, send);
}

static bool is_of_collective(const struct wait *wait)
{
	const char *function = snapshot_text(wait->content, "function");
	return !json_is_integer(json_object_get(wait->content, "tag")) &&
	       !strcasestr(function, "send") && !strcasestr(function, "recv") &&
	       !strcasestr(function, "probe");
}

static void add_wait_for_rank(struct graph *graph, struct vertex *from, size_t index)
{
	struct wait *wait = &graph->waits.items[index];
	int64_t rank = snapshot_number(wait->content, "number");
	idset_add(&wait->ranks, rank & ID_MAX, rank & ID_MAX);
	const struct vertex *peer = rank_vertex(graph, rank);
	bool is_within_collective = false;
	array_each(edge, peer->edges, peer->edge_count) {
		const struct vertex *thread = graph->vertices[edge->to];
		array_each(other, graph->waits.items + thread->first_wait, thread->wait_count) {
			bool is_same_call = !strcmp(snapshot_text(wait->content, "function"),
						    snapshot_text(other->content, "function"));
			is_within_collective |= is_same_call && is_of_collective(wait);
			wait->is_matched |= !is_of_collective(wait) && !is_of_collective(other) &&
					    (is_message(wait, other) || is_message(other, wait));
		}
	}
	if (wait->is_matched || idset_contains(&graph->ambiguous_ranks, rank))
		return;
	add_edge(from, peer, index);
	from->edges[from->edge_count - 1].is_within_collective = is_within_collective;
}

static bool has_entered(const struct snapshot_part *part, const char *function)
{
	size_t i;
	json_t *thread;
	json_array_foreach(json_object_get(part->content, "threads"), i, thread)
		if (!strcmp(snapshot_text(json_array_get(json_object_get(thread, "waits"), 0),
					  "function"),
			    function))
			return true;
	return false;
}

// All ranks in a collective wait for the same others, and so share one vertex that leads to those.
static void add_wait_for_all(struct graph *graph, struct vertex *from, size_t index)
{
	struct wait *wait = &graph->waits.items[index];
	const char *function = snapshot_text(wait->content, "function");
	struct vertex *collective = get_vertex(graph, "collective %s", function);
	if (!collective->wait_count) {
		collective->first_wait = index;
		collective->wait_count = 1;
		array_each(part, graph->snapshot->parts, graph->snapshot->count) {
			int32_t rank = part->choice->process.rank;
			if (rank < 0 || !part->has_all_threads || has_entered(part, function) ||
			    idset_contains(&graph->ambiguous_ranks, rank))
				continue;
			idset_add(&wait->ranks, rank, rank);
			add_edge(collective, rank_vertex(graph, rank), NO_WAIT);
		}
	} else {
		idset_add_all(&wait->ranks, &graph->waits.items[collective->first_wait].ranks);
	}
	wait->is_unknown = !wait->ranks.count;
	add_edge(from, collective, index);
}

static void add_edges(struct graph *graph, size_t index)
{
	struct wait *wait = &graph->waits.items[index];
	struct vertex *from = thread_vertex(graph, wait->part, wait->thread);
	size_t before = from->edge_count;
	wait->is_unknown = wait_is_for(wait, "unknown") || wait_is_for(wait, "any rank");
	if (wait_is_for(wait, "thread"))
		add_edge(from,
			 thread_vertex(graph, wait->part, snapshot_number(wait->content, "number")),
			 index);
	else if (wait_is_for(wait, "rank"))
		add_wait_for_rank(graph, from, index);
	else if (wait_is_for(wait, "all ranks"))
		add_wait_for_all(graph, from, index);
	if (wait_has(wait, "optional") || wait_has(wait, "moved"))
		from->edge_count = before;
}

// Takes the component that begins with the vertex off the stack. All that it leads to is finished.
static void finish_component(struct graph *graph, struct vertex *first)
{
	size_t start = graph->stack_count;
	do {
		struct vertex *member = graph->vertices[graph->stack[--start]];
		member->is_on_stack = false;
		member->component = first->index;
	} while (graph->stack[start] != first->index);

	for (size_t i = start; i < graph->stack_count; i++) {
		const struct vertex *member = graph->vertices[graph->stack[i]];
		array_each(edge, member->edges, member->edge_count) {
			const struct vertex *other =
				graph->vertices[graph->vertices[edge->to]->component];
			first->is_deadlocked |= other == first && edge->wait != NO_WAIT &&
						!edge->is_within_collective;
			first->is_stuck |=
				first->is_deadlocked || (other != first && other->is_stuck);
		}
	}
	graph->stack_count = start;
}

static void visit(struct graph *graph, struct vertex *vertex)
{
	vertex->order = ++graph->visited;
	vertex->lowest = vertex->order;
	vertex->is_on_stack = true;
	array_push(graph->stack, graph->stack_count, vertex->index);
	array_each(edge, vertex->edges, vertex->edge_count) {
		struct vertex *next = graph->vertices[edge->to];
		if (!next->order)
			visit(graph, next);
		if (next->is_on_stack)
			vertex->lowest = MIN(vertex->lowest, next->lowest);
	}
	if (vertex->lowest == vertex->order)
		finish_component(graph, vertex);
}

static void mark_waits(struct graph *graph, const struct vertex *vertex)
{
	array_each(edge, vertex->edges, vertex->edge_count) {
		if (edge->wait == NO_WAIT)
			continue;
		struct wait *wait = &graph->waits.items[edge->wait];
		const struct vertex *awaited =
			graph->vertices[graph->vertices[edge->to]->component];
		wait->is_in_deadlock =
			awaited->index == vertex->component && awaited->is_deadlocked;
		wait->is_behind_deadlock = awaited->is_stuck && !wait->is_in_deadlock;
	}
}

static void vertex_free(struct vertex *vertex)
{
	free(vertex->key);
	free(vertex->edges);
	free(vertex);
}

struct waits wait_graph_analyse(const struct snapshot *snapshot)
{
	struct graph graph = { .snapshot = snapshot };
	cleanup_idset struct idset ranks = { 0 };
	array_each(part, snapshot->parts, snapshot->count) {
		int32_t rank = part->choice->process.rank;
		if (rank >= 0)
			idset_add(idset_contains(&ranks, rank) ? &graph.ambiguous_ranks : &ranks,
				  rank, rank);
		add_part(&graph, part);
	}
	for (size_t i = 0; i < graph.waits.count; i++)
		add_edges(&graph, i);
	array_each(vertex, graph.vertices, graph.count)
		if (!(*vertex)->order)
			visit(&graph, *vertex);
	array_each(vertex, graph.vertices, graph.count)
		mark_waits(&graph, *vertex);

	hash_free(graph.by_key, vertex_free);
	free(graph.vertices);
	free(graph.stack);
	idset_clear(&graph.ambiguous_ranks);
	return graph.waits;
}

bool waits_have_deadlock(const struct waits *waits)
{
	array_each(wait, waits->items, waits->count)
		if (wait->is_in_deadlock)
			return true;
	return false;
}

void waits_clear(struct waits *waits)
{
	array_each(wait, waits->items, waits->count)
		idset_clear(&wait->ranks);
	free(waits->items);
}

// Returns the waits of the part's threads, by the threads' numbers.
static json_t *index_waits(const struct snapshot_part *part)
{
	json_t *by_number = json_object();
	size_t i;
	json_t *thread;
	json_array_foreach(json_object_get(part->content, "threads"), i, thread) {
		cleanup_free char *key = xasprintf("%jd", snapshot_number(thread, "thread"));
		json_object_set(by_number, key, json_object_get(thread, "waits"));
	}
	return by_number;
}

static void mark_part(const struct snapshot_part *part, const struct snapshot_part *later)
{
	json_t *before = index_waits(part);
	json_t *after = later ? index_waits(later) : NULL;
	const char *number;
	json_t *waits, *wait;
	size_t i;
	json_object_foreach(before, number, waits)
		if (!json_equal(waits, json_object_get(after, number)))
			json_array_foreach(waits, i, wait)
				json_object_set_new(wait, "moved", json_true());
	json_decref(before);
	json_decref(after);
}

void wait_graph_mark_moved(struct snapshot *snapshot, const struct snapshot *later)
{
	size_t next = 0;
	array_each(part, snapshot->parts, snapshot->count) {
		// Both have their processes in the order of the choices.
		while (next < later->count && later->parts[next].choice < part->choice)
			next++;
		bool is_there = next < later->count && later->parts[next].choice == part->choice;
		mark_part(part, is_there ? &later->parts[next] : NULL);
	}
}
