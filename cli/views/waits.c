// The table of expStack -v waits.
#include "cli/views/waits.h"

#include "base/buffer.h"
#include "cli/views/thread_set.h"
#include "cli/views/wait_graph.h"

// Waits that read alike, but for who waits.
struct like_waits {
	char *key;
	json_t *row;
	struct thread_set threads;
	UT_hash_handle hh;
};

static void write_peer(const struct wait *wait, struct buffer *text)
{
	cleanup_free char *ranks = idset_format(&wait->ranks);
	if (wait_is_for(wait, "thread"))
		buffer_printf(text, "thread %jd", snapshot_number(wait->content, "number"));
	else if (*ranks)
		buffer_printf(text, "rank%s %s", strpbrk(ranks, ":,") ? "s" : "", ranks);
	else if (wait_is_for(wait, "nobody"))
		buffer_printf(text, "a thread that has ended or is in another process");
	else
		buffer_printf(text, wait_is_for(wait, "any rank") ? "any rank" : "unknown");
}

static char *describe_awaited(const struct wait *wait)
{
	struct buffer text = { 0 };
	write_peer(wait, &text);
	const char *object = snapshot_text(wait->content, "object");
	const json_t *tag = json_object_get(wait->content, "tag");
	if (*object)
		buffer_printf(&text, wait->is_unknown ? " (%s)" : ", which holds %s", object);
	else if (wait_is_for(wait, "thread"))
		buffer_printf(&text, ", to end");
	else if (wait_is_for(wait, "all ranks") && !wait->is_unknown)
		buffer_printf(&text, ", to enter the call");
	if (json_integer_value(tag) < 0)
		buffer_printf(&text, ", any tag");
	else if (json_is_integer(tag))
		buffer_printf(&text, ", tag %jd", (intmax_t)json_integer_value(tag));
	return buffer_take(&text);
}

static const char *describe_state(const struct wait *wait)
{
	if (wait->is_in_deadlock)
		return "deadlock";
	if (wait->is_behind_deadlock)
		return "behind a deadlock";
	if (wait_has(wait, "moved"))
		return "has gone on since";
	return wait->is_matched ? "the peer's call fits" : "";
}

static json_t *make_row(const struct wait *wait)
{
	const json_t *content = wait->content;
	json_t *row = thread_set_describe_member(wait->part->choice, wait->thread);
	cleanup_free char *awaited = describe_awaited(wait);
	const char *lock = wait_is_for(wait, "thread") || wait_is_for(wait, "nobody")
				   ? snapshot_text(content, "object")
				   : "";
	row_set_text(row, "function", snapshot_text(content, "function"));
	row_set_text(row, "caller", snapshot_text(content, "caller"));
	row_set_text(row, "waits_for", awaited);
	json_object_set(row, "waits_for_thread",
			wait_is_for(wait, "thread") ? json_object_get(content, "number")
						    : json_null());
	json_object_set_new(row, "waits_for_rank",
			    wait->ranks.count ? json_integer(wait->ranks.ranges->first)
					      : json_null());
	json_object_set(row, "tag", json_object_get(content, "tag") ?: json_null());
	row_set_text(row, "lock", *lock ? lock : NULL);
	json_object_set_new(row, "deadlock", json_boolean(wait->is_in_deadlock));
	row_set_text(row, "remark", describe_state(wait));
	return row;
}

static void add_to_like(struct like_waits **table, const struct wait *wait, const json_t *row)
{
	cleanup_free char *key = xasprintf(
		"%s\t%s\t%s\t%s", snapshot_text(row, "function"), snapshot_text(row, "caller"),
		snapshot_text(row, "waits_for"), snapshot_text(row, "remark"));
	struct like_waits *like;
	HASH_FIND_STR(*table, key, like);
	if (!like) {
		like = NEW(struct like_waits, .key = take_ptr(key), .row = json_deep_copy(row));
		HASH_ADD_STR(*table, key, like);
	}
	thread_set_add(&like->threads, wait->part->choice, wait->thread);
}

static void like_waits_free(struct like_waits *like)
{
	free(like->key);
	free(like);
}

static int compare_waits(const void *first, const void *second)
{
	const struct wait *a = first, *b = second;
	const struct process *p = &a->part->choice->process, *q = &b->part->choice->process;
	if (a->is_in_deadlock != b->is_in_deadlock)
		return a->is_in_deadlock ? -1 : 1;
	if (p->id != q->id)
		return COMPARE(p->rank, q->rank) ?: COMPARE(p->id, q->id);
	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(snapshot_number(a->content, "number"),
				  snapshot_number(b->content, "number"));
}

// Counts the threads that wait on a futex which is none of the locks that have a holder.
static size_t count_other_waiters(const struct snapshot *snapshot)
{
	size_t count = 0, i;
	json_t *thread;
	array_each(part, snapshot->parts, snapshot->count)
		json_array_foreach(json_object_get(part->content, "threads"), i, thread)
			count += !json_object_get(thread, "waits") &&
				 !strcmp(snapshot_text(thread, "call"), "futex");
	return count;
}

static bool has_all_threads(const struct snapshot *snapshot)
{
	array_each(part, snapshot->parts, snapshot->count)
		if (!part->has_all_threads)
			return false;
	return true;
}

static void conclude(const struct snapshot *snapshot, const struct waits *waits,
		     struct table *table, struct strings *warnings)
{
	size_t unknown = 0, others = count_other_waiters(snapshot);
	bool has_cycle_in_mpi = false;
	array_each(wait, waits->items, waits->count) {
		unknown += wait->is_unknown;
		has_cycle_in_mpi |= wait->is_in_deadlock && wait_has(wait, "mpi");
	}
	if (waits_have_deadlock(waits))
		table->title = xstrdup("Deadlock: some threads wait for one another in a cycle");
	else if (waits->count)
		table->title = xstrdup("The waits that can be read form no cycle");
	else
		table->title = xstrdup("No thread waits for a lock's holder or in MPI");
	if (unknown)
		strings_addf(
			warnings,
			"the peer of %zu wait%s is unknown, so a deadlock through there cannot be "
			"ruled out",
			unknown, plural(unknown));
	if (!waits_have_deadlock(waits) && !has_all_threads(snapshot))
		strings_add(warnings,
			    "only the chosen threads were read, so a deadlock through the "
			    "others cannot be ruled out");
	if (has_cycle_in_mpi && snapshot->was_paused)
		strings_add(warnings,
			    "the job is paused, and messages that were under way at the pause "
			    "can look like a deadlock\n  After expGo, this command checks that "
			    "the waits last.");
	if (others)
		table->footer =
			xasprintf("%zu more thread%s on a condition, a semaphore or a lock that "
				  "records no holder. expStack shows where.",
				  others, others == 1 ? " waits" : "s wait");
	table->about = json_pack("{sI sI}", "unknown", (json_int_t)unknown, "other_waiters",
				 (json_int_t)others);
}

void waits_fill(const struct snapshot *snapshot, struct table *table, struct strings *warnings)
{
	cleanup_waits struct waits waits = wait_graph_analyse(snapshot);
	array_sort(waits.items, waits.count, sizeof(*waits.items), compare_waits);
	table_add_columns(table, "who function caller waits_for remark");
	struct like_waits *likes = NULL;
	array_each(wait, waits.items, waits.count) {
		json_t *row = make_row(wait);
		struct thread_set one = { 0 };
		thread_set_add(&one, wait->part->choice, wait->thread);
		cleanup_free char *who = thread_set_take_text(&one);
		row_set_text(row, "who", who);
		add_to_like(&likes, wait, row);
		table_add_row(table, row);
	}
	hash_each(like, likes) {
		cleanup_free char *who = thread_set_take_text(&like->threads);
		row_set_text(like->row, "who", who);
		table_add_shown(table, like->row);
	}
	hash_free(likes, like_waits_free);
	conclude(snapshot, &waits, table, warnings);
	table->pages = true;
}
