// Reads Open|SpeedShop's databases: their hosts, processes, threads and collectors.
#include "db/openss/openss.h"

#include <string.h>

#include "base/clock.h"
#include "db/openss/samples.h"
#include "db/record.h"

enum {
	NEWEST_SCHEMA = 9
};

struct old_thread {
	int64_t id;
	struct fed_thread fed;
};

struct old_collector {
	int64_t id;
	struct collector *collector;
};

struct contents {
	struct old_thread *threads;
	size_t thread_count;
	struct old_collector *collectors;
	size_t collector_count;
	struct strings left_out;
};

static void read_threads(struct sql *from, struct store *store, struct contents *ret)
{
	sqlite3_stmt *row = sql_query(
		from,
		"SELECT id, host, ifnull(pid, 0), ifnull(mpi_rank, -1), (SELECT path FROM "
		"AddressSpaces JOIN LinkedObjects ON LinkedObjects.id = linked_object "
		"JOIN Files ON Files.id = file WHERE thread = Threads.id AND is_executable) FROM "
		"Threads ORDER BY 2, 3, 1",
		ALONE);
	cleanup_free char *host = NULL;
	struct process process = { .boot_id = "", .ended = true, .status = -1 };
	for (int32_t number = 0; sql_next(from, row); number++) {
		bool is_new_host = !host || strcmp(host, sql_text(row, 1)) != 0;
		if (is_new_host) {
			string_set(&host, sql_text(row, 1));
			record_host(store, ++process.host,
				    &(struct host_facts){
					    .name = host, .hostname = host, .kernel = "" });
		}
		if (is_new_host || process.pid != sql_int(row, 2)) {
			process.id++;
			process.pid = (int32_t)sql_int(row, 2);
			process.rank = (int32_t)sql_int(row, 3);
			process.command = (char *)sql_text(row, 4);
			process.name = (char *)path_base(process.command);
			record_process(store, &process);
			number = 0;
		}
		array_push(ret->threads, ret->thread_count,
			   { sql_int(row, 0),
			     { .process = process.id, .number = number, .name = "" } });
	}
}

static const struct collector *find_model(const struct openss_import *request, const char *name)
{
	array_each(model, request->models, LENGTH(request->models))
		if (!strcmp((*model)->name, name))
			return *model;
	return NULL;
}

static void read_collectors(const struct openss_import *request, struct sql *from,
			    struct store *store, struct contents *ret)
{
	cleanup_strings struct strings names = { 0 };
	sqlite3_stmt *row =
		sql_query(from, "SELECT id, unique_id FROM Collectors ORDER BY id", ALONE);
	while (sql_next(from, row)) {
		const char *name = sql_text(row, 1);
		const struct collector *model = find_model(request, name);
		if (!model) {
			strings_add_once(&ret->left_out, name);
			continue;
		}
		struct collector *collector = collector_copy(model);
		array_push(ret->collectors, ret->collector_count, { sql_int(row, 0), collector });
		collector->id = ret->collector_count;
		cleanup_free char *instance = xasprintf("%s@%u", name, collector->id);
		string_set(&collector->name, strings_contain(&names, name) ? instance : name);
		strings_add(&names, name);
		struct collector described = *collector;
		described.param_count =
			0; // the parameters' values are expsh's defaults, and not the run's
		record_collector(store, &described);
	}
}

static void write_samples(struct conversion *work, const struct contents *contents)
{
	for (size_t i = 0; i < contents->thread_count; i++)
		feed_thread(work->to, work->feed, i + 1, &contents->threads[i].fed);
	samples_begin(work);
	cleanup_free char *others = strings_join(&contents->left_out, ", ");
	cleanup_free char *unread =
		xasprintf("the original also has data of %s, which expsh cannot read", others);
	array_each(old, contents->collectors, contents->collector_count) {
		uint32_t id = old->collector->id;
		work->damaged = 0;
		work->longest = 0;
		for (size_t i = 0; i < contents->thread_count; i++)
			samples_convert(work, old->id, old->collector, contents->threads[i].id,
					i + 1);
		cleanup_free char *longest = duration_format((int64_t)work->longest);
		cleanup_free char *spread =
			xasprintf("Open|SpeedShop kept samples in blocks of up to %s, and they are "
				  "spread evenly over those",
				  longest);
		feed_loss(work->to, &(struct fed_loss){ .collector = id,
							.reason = spread,
							.extent = LOSS_OF_DETAIL });
		if (work->damaged)
			feed_loss(
				work->to,
				&(struct fed_loss){
					.collector = id,
					.reason =
						"blocks of samples were damaged, and are left out",
					.count = (int64_t)work->damaged,
					.extent = LOSS_OF_ALL });
		if (*others)
			feed_loss(work->to, &(struct fed_loss){ .collector = id,
								.reason = unread,
								.extent = LOSS_OF_ALL });
	}
	samples_end(work);
}

struct samples_change {
	struct conversion *work;
	struct contents *contents;
};

static void make_samples(struct sql *sql, void *data)
{
	const struct samples_change *change = data;
	change->work->to = sql;
	write_samples(change->work, change->contents);
}

static struct error *convert(const struct openss_import *request, struct sql *from,
			     struct store *store, struct contents *contents)
{
	struct conversion work = { .from = from, .cancelled = request->cancelled };
	work.origin = (uint64_t)sql_run(from, "SELECT min(time_begin) FROM Data", ALONE) +
		      (UINT64_C(1) << 63);
	record_settings(store, &(struct settings){ .origin = (int64_t)(work.origin & INT64_MAX) });
	read_threads(from, store, contents);
	read_collectors(request, from, store, contents);
	TRY(sql_error(from));
	cleanup_free char *others = strings_join(&contents->left_out, ", ");
	if (!contents->collector_count)
		return error_new(
			"expsh reads Open|SpeedShop's pcsamp and usertime, and this file has %s",
			*others ? others : "no collector");

	// After a failure the store is discarded, so this change is never made again.
	work.feed = feed_new(0);
	store_queue(store, &(struct change){ .make = make_samples,
					     .free = free,
					     .data = NEW(struct samples_change, &work, contents) });
	struct error *err = store_commit(store);
	feed_free(work.feed);
	TRY(error_first(err, sql_error(from)));
	return *request->cancelled ? error_new("interrupted") : NULL;
}

struct error *openss_import(const struct openss_import *request, char **ret)
{
	cleanup_sql struct sql *from = NULL;
	cleanup_error struct error *unread = sql_open_untouched(request->path, &from);
	if (unread)
		return NULL;
	int64_t schema = sql_run(from, "SELECT version FROM \"Open|SpeedShop\"", ALONE);
	if (!schema)
		return NULL;
	if (schema < 1 || schema > NEWEST_SCHEMA)
		return error_new("%s: it has Open|SpeedShop's schema %jd, and expsh reads 1 to %d",
				 request->path, schema, NEWEST_SCHEMA);

	struct store *store;
	struct contents contents = { 0 };
	TRY(store_create(&store));
	struct error *err =
		error_wrap(convert(request, from, store, &contents), "%s", request->path);
	*ret = err ? NULL : xstrdup(store_path(store));
	array_each(old, contents.collectors, contents.collector_count)
		collector_free(old->collector);
	free(contents.collectors);
	free(contents.threads);
	strings_clear(&contents.left_out);
	return error_first(err, store_close(store, err));
}
