// The keeping of an experiment's file.
#include "cli/experiment/storage.h"

#include "cli/experiment/experiment.h"
#include "db/feed.h"

#define COMMIT_INTERVAL (250 * MILLISECOND)
#define RETRY_INTERVAL (2 * SECOND)

struct commit {
	uv_work_t request;
	struct experiment *experiment;
	struct error *error;
};

void storage_init(struct storage *storage)
{
	storage->next_commit = clock_now() + COMMIT_INTERVAL;
	error_free(budget_init(&storage->budget)); // checked when the shell starts
}

void storage_keep_feed(struct storage *storage, struct feed *feed)
{
	array_push(storage->feeds, storage->feed_count, feed);
}

struct closing {
	struct store *store;
	bool discard;
	struct strings *notices;
};

static struct error *close_store(void *argument)
{
	const struct closing *closing = argument;
	return store_close_with_notices(closing->store, closing->discard, closing->notices);
}

static void warn_of_all(struct fleet *fleet, const struct strings *notices)
{
	array_each(notice, notices->items, notices->count)
		fleet_warn_now(fleet, "%s", *notice);
}

struct error *storage_close(struct experiment *experiment, bool discard_unsaved)
{
	struct storage *storage = &experiment->storage;
	struct fleet *fleet = experiment->fleet;
	storage->closing = true;
	while (storage->commit || storage->readers)
		loop_turn(fleet->loop, NEVER);

	cleanup_strings struct strings notices = { 0 };
	struct closing closing = { .store = experiment->store,
				   .discard = discard_unsaved,
				   .notices = &notices };
	struct error *err = loop_work(fleet->loop, "closing the experiment", close_store, &closing);
	warn_of_all(fleet, &notices);

	array_each(feed, storage->feeds, storage->feed_count)
		feed_free(*feed);
	free(storage->feeds);
	free(storage->copy_of);
	free(storage->last_copy);
	return err;
}

static struct error *claim_store(void *store)
{
	return store_claim(store);
}

struct error *experiment_claim(struct experiment *experiment)
{
	if (!experiment->storage.restored)
		return NULL;
	TRY(loop_work(experiment->fleet->loop, "opening the file", claim_store, experiment->store));
	experiment->storage.restored = false;
	record_settings(experiment->store, &experiment->settings);
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if (!streams_any_runs(*node))
			record_silence(experiment->store, (*node)->id);
	return NULL;
}

struct saving {
	struct store *store;
	struct save save;
};

static struct error *save_store(void *argument)
{
	const struct saving *saving = argument;
	return store_save(saving->store, &saving->save);
}

struct error *experiment_save(struct experiment *experiment, const char *path, bool replace,
			      bool move)
{
	struct loop *loop = experiment->fleet->loop;
	struct saving saving = { experiment->store, { path, replace, move, &loop->cancelled } };
	return loop_work(loop, "saving", save_store, &saving);
}

static void do_commit(uv_work_t *request)
{
	struct commit *commit = (struct commit *)request;
	commit->error = store_commit(commit->experiment->store);
}

static const char *remedy_for(const struct error *unwritten)
{
	if (unwritten->code == EBUSY)
		return "End the other program";
	if (unwritten->code == ENOSPC || unwritten->code == EDQUOT)
		return "Make room";
	return "Remove the cause";
}

static void after_commit(uv_work_t *request, int status)
{
	(void)status;
	struct commit *commit = (struct commit *)request;
	struct experiment *experiment = commit->experiment;
	if (commit->error && !experiment->storage.cannot_write)
		fleet_warn_now(experiment->fleet,
			       "%s\n  What was written is safe, and new data waits in memory. %s, "
			       "or move the experiment with expSave -f FILE.",
			       commit->error->message, remedy_for(commit->error));
	experiment->storage.cannot_write = commit->error;
	if (!commit->error)
		experiment->storage.budget.excused = 0;
	experiment->storage.next_commit =
		clock_now() + (commit->error ? RETRY_INTERVAL : COMMIT_INTERVAL);
	experiment->storage.commit = NULL;
	error_free(commit->error);
	free(commit);
}

void storage_tick(struct experiment *experiment)
{
	budget_review(experiment);
	backpressure_review(experiment);
	cleanup_strings struct strings notices = { 0 };
	store_take_notices(experiment->store, &notices);
	warn_of_all(experiment->fleet, &notices);
	if (experiment->storage.commit || clock_now() < experiment->storage.next_commit ||
	    !store_is_pending(experiment->store))
		return;
	nodes_record_clocks(experiment);
	experiment->storage.commit = NEW(struct commit, .experiment = experiment);
	uv_queue_work(&experiment->fleet->loop->uv, &experiment->storage.commit->request, do_commit,
		      after_commit);
}

static struct error *commit_store(void *store)
{
	return store_commit(store);
}

static struct error *as_warning(struct fleet *fleet, struct error *err)
{
	if (!err || err->code == ECANCELED)
		return err;
	strings_addf(&fleet->warnings, "the latest data is missing: %s", err->message);
	error_free(err);
	return NULL;
}

struct error *experiment_commit_surely(struct experiment *experiment)
{
	if (!store_is_pending(experiment->store))
		return NULL;
	nodes_record_clocks(experiment);
	return loop_work(experiment->fleet->loop, "writing", commit_store, experiment->store);
}

struct error *experiment_commit(struct experiment *experiment)
{
	return as_warning(experiment->fleet, experiment_commit_surely(experiment));
}

static struct error *gather(struct experiment *experiment, Wire__Flush *request)
{
	cleanup_fanout struct fanout *fanout =
		experiment_broadcast(experiment, MESSAGE(FLUSH, flush, request));
	fanout->skips_silent = true;
	return as_warning(experiment->fleet, fanout_wait(fanout, "gathering data"));
}

struct error *experiment_await_hosts(struct experiment *experiment)
{
	return gather(experiment, BODY(Flush, flush, .within_budget = true));
}

struct error *experiment_gather(struct experiment *experiment, bool kept_too)
{
	unattended_warn_of_unfetched(experiment);
	return gather(experiment, BODY(Flush, flush, .kept_too = kept_too));
}

static bool is_collecting(const struct experiment *experiment)
{
	return members_count(experiment, MEMBER_ATTACHED) && !experiment->runstate.stop &&
	       !experiment->disabled;
}

static struct error *flush_within_budget(struct experiment *experiment, bool kept_too)
{
	unattended_warn_of_unfetched(experiment);
	TRY(gather(experiment, BODY(Flush, flush, .kept_too = kept_too, .within_budget = true)));
	if (budget_holds_few(experiment))
		TRY(experiment_gather(experiment, false));
	return experiment_commit(experiment);
}

struct error *experiment_flush(struct experiment *experiment)
{
	return flush_within_budget(experiment, false);
}

struct error *experiment_flush_for_view(struct experiment *experiment)
{
	if (!is_collecting(experiment))
		return experiment_flush_all(experiment);
	return flush_within_budget(experiment, true);
}

struct error *experiment_flush_all(struct experiment *experiment)
{
	TRY(experiment_gather(experiment, true));
	return experiment_commit(experiment);
}

bool experiment_has_unsaved_data(const struct experiment *experiment)
{
	return !store_is_saved(experiment->store) && experiment->collector_count &&
	       experiment->members.count;
}

const char *experiment_file(const struct experiment *experiment)
{
	return experiment->storage.copy_of ?: store_path(experiment->store);
}

struct thread_query {
	struct store *store;
	struct threads *result;
};

static struct error *read_threads(void *argument)
{
	const struct thread_query *query = argument;
	return catalog_threads(query->store, query->result);
}

struct error *experiment_threads(struct experiment *experiment, struct threads *ret)
{
	struct thread_query query = { .store = experiment->store, .result = ret };
	return loop_work(experiment->fleet->loop, "reading", read_threads, &query);
}

struct listing_query {
	struct store *store;
	catalog_function *list;
	struct listing *result;
};

static struct error *read_listing(void *argument)
{
	const struct listing_query *query = argument;
	return query->list(query->store, query->result);
}

struct error *experiment_list(struct experiment *experiment, catalog_function *list,
			      struct listing *ret)
{
	struct listing_query query = { .store = experiment->store, .list = list, .result = ret };
	return loop_work(experiment->fleet->loop, "reading", read_listing, &query);
}
