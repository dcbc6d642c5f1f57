// What a later shell needs in order to carry on with unattended collection.
#include "db/unattended.h"

#define CREATE_TERMS                                                                               \
	"CREATE TABLE IF NOT EXISTS unattended(id INTEGER PRIMARY KEY, key INT, wire_id INT, "     \
	"duration INT, spool_dir TEXT, spool_size INT, hooks INT, trusts_seccomp INT)"
#define CREATE_STREAMS                                                                             \
	"CREATE TABLE IF NOT EXISTS streams(id INTEGER PRIMARY KEY, host INT, boot_id TEXT, "      \
	"sequence INT, heard INT, is_running INT, singles INT)"
#define CREATE_NUMBERS                                                                             \
	"CREATE TABLE IF NOT EXISTS stream_numbers(stream INT, kind INT, number INT, id INT, "     \
	"PRIMARY KEY(stream, kind, number)) WITHOUT ROWID"
#define CREATE_JOBS                                                                                \
	"CREATE TABLE IF NOT EXISTS jobs(id INTEGER PRIMARY KEY, job TEXT, login TEXT, "           \
	"hosts TEXT, names TEXT, ranks TEXT, since INT, is_over INT)"
#define CREATE_JOB_RULES                                                                           \
	"CREATE TABLE IF NOT EXISTS job_rules(job INT, position INT, collector INT, is_on INT, "   \
	"threads TEXT, PRIMARY KEY(job, position)) WITHOUT ROWID"

void job_record_clear(struct job_record *job)
{
	free(job->job);
	free(job->login);
	strings_clear(&job->hosts);
	strings_clear(&job->names);
	idset_clear(&job->ranks);
	rules_clear(&job->rules);
}

void unattended_record(struct store *store, const struct unattended_record *record)
{
	const struct unattended_terms *terms = &record->terms;
	store_queue_sql(store, CREATE_STREAMS, ALONE);
	store_queue_sql(store, CREATE_NUMBERS, ALONE);
	store_queue_sql(store, CREATE_TERMS, ALONE);
	store_queue_sql(store, "REPLACE INTO unattended VALUES(1, ?, ?, ?, ?, ?, ?, ?)",
			WITH(INT(record->key), INT(record->wire_id), INT(terms->duration),
			     TEXT(terms->spool_dir), INT(terms->spool_size), INT(record->hooks),
			     INT(record->trusts_seccomp)));
}

void unattended_record_end(struct store *store)
{
	store_queue_sql(store, "DELETE FROM unattended", ALONE);
	store_queue_sql(store, "DELETE FROM streams", ALONE);
	store_queue_sql(store, "DELETE FROM stream_numbers", ALONE);
}

void unattended_record_job(struct store *store, size_t position, const struct job_record *job)
{
	struct value id = INT(position + 1);
	store_queue_sql(store, CREATE_JOB_RULES, ALONE);
	store_queue_sql(store, CREATE_JOBS, ALONE);
	if (!job) {
		store_queue_sql(store, "DELETE FROM jobs WHERE id >= ?", WITH(id));
		store_queue_sql(store, "DELETE FROM job_rules WHERE job >= ?", WITH(id));
		return;
	}
	cleanup_free char *hosts = strings_join(&job->hosts, "\n");
	cleanup_free char *names = strings_join(&job->names, "\n");
	cleanup_free char *ranks = idset_format(&job->ranks);
	store_queue_sql(store, "REPLACE INTO jobs VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
			WITH(id, TEXT(job->job), TEXT(job->login), TEXT(hosts), TEXT(names),
			     TEXT(ranks), INT(job->since), INT(job->is_over)));
	for (size_t i = 0; i < job->rules.count; i++) {
		const struct rule *rule = &job->rules.items[i];
		store_queue_sql(
			store, "REPLACE INTO job_rules VALUES(?, ?, ?, ?, ?)",
			WITH(id, INT(i), INT(rule->collector), INT(rule->on), TEXT(rule->threads)));
	}
	store_queue_sql(store, "DELETE FROM job_rules WHERE job = ? AND position >= ?",
			WITH(id, INT(job->rules.count)));
}

void unattended_write_stream(struct sql *sql, const struct stream_record *stream,
			     const struct feed_counts *recorded)
{
	sql_run(sql, "REPLACE INTO streams VALUES(?, ?, ?, ?, ?, ?, ?)",
		WITH(INT(stream->id), INT(stream->host), TEXT(stream->boot_id),
		     INT(stream->sequence), INT(stream->heard), INT(stream->is_running),
		     INT(stream->singles)));
	for (enum feed_kind kind = 0; kind < FEED_KINDS; kind++) {
		uint32_t last = feed_count_of(&stream->counts, kind);
		for (uint32_t number = feed_count_of(recorded, kind) + 1; number <= last; number++)
			sql_run(sql, "REPLACE INTO stream_numbers VALUES(?, ?, ?, ?)",
				WITH(INT(stream->id), INT(kind), INT(number),
				     INT(feed_get_id(stream->feed, kind, number))));
	}
}

// Each load_* function returns whether what it has read fits together.
static bool load_record(struct sql *sql, struct unattended_record *ret)
{
	sqlite3_stmt *row =
		sql_query(sql,
			  "SELECT key, wire_id, duration, spool_dir, spool_size, hooks, "
			  "trusts_seccomp FROM unattended WHERE id = 1",
			  ALONE);
	while (sql_next(sql, row))
		*ret = (struct unattended_record){ .key = sql_int(row, 0),
						   .wire_id = sql_int(row, 1),
						   .terms.duration = sql_int(row, 2),
						   .terms.spool_dir = xstrdup(sql_text(row, 3)),
						   .terms.spool_size = sql_int(row, 4),
						   .hooks = (int)sql_int(row, 5),
						   .trusts_seccomp = sql_int(row, 6) };
	return !ret->key || (ret->wire_id && ret->terms.duration > 0 && ret->terms.spool_size > 0);
}

static bool load_numbers(struct sql *sql, struct stream_record *stream, enum feed_kind kind,
			 uint32_t *count)
{
	bool fits = true;
	*count = 0;
	sqlite3_stmt *row = sql_query(sql,
				      "SELECT number, id FROM stream_numbers WHERE stream = ? AND "
				      "kind = ? ORDER BY number",
				      WITH(INT(stream->id), INT(kind)));
	while (sql_next(sql, row)) {
		(*count)++;
		fits &= sql_int(row, 0) == *count;
		feed_set_id(stream->feed, kind, *count, sql_int(row, 1));
	}
	return fits;
}

static bool load_streams(struct sql *sql, size_t host_count, struct unattended_state *ret)
{
	bool fits = true;
	sqlite3_stmt *row = sql_query(
		sql, "SELECT id, host, boot_id, sequence, heard, is_running, singles FROM streams",
		ALONE);
	while (sql_next(sql, row)) {
		struct stream_record stream = { .id = sql_int(row, 0),
						.host = sql_int(row, 1),
						.boot_id = xstrdup(sql_text(row, 2)),
						.sequence = sql_int(row, 3),
						.heard = sql_int(row, 4),
						.is_running = sql_int(row, 5),
						.singles = sql_int(row, 6),
						.feed = feed_new(sql_int(row, 1)) };
		struct feed_counts *counts = &stream.counts;
		uint32_t processes;
		fits &= stream.id > 0 && stream.host >= 1 && stream.host <= host_count;
		fits &= load_numbers(sql, &stream, FEED_TEXTS, &counts->texts);
		fits &= load_numbers(sql, &stream, FEED_LABELS, &counts->labels);
		fits &= load_numbers(sql, &stream, FEED_FRAMES, &counts->frames);
		fits &= load_numbers(sql, &stream, FEED_THREADS, &counts->threads);
		fits &= load_numbers(sql, &stream, FEED_PROCESSES, &processes);
		fits &= load_numbers(sql, &stream, FEED_METRICS, &counts->metrics);
		fits &= processes == counts->threads;
		array_push(ret->streams, ret->stream_count, stream);
	}
	return fits;
}

static struct strings split(const char *text, const char *separator)
{
	struct strings items = { 0 };
	cleanup_free char *copy = xstrdup(text);
	for (char *rest = *copy ? copy : NULL; rest;)
		strings_add(&items, strsep(&rest, separator));
	return items;
}

static bool load_job_rules(struct sql *sql, int64_t id, size_t collector_count, struct rules *ret)
{
	bool fits = true;
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT collector, is_on, threads FROM job_rules WHERE job = ? ORDER BY position",
		WITH(INT(id)));
	while (sql_next(sql, row)) {
		struct rule rule = { .collector = sql_int(row, 0),
				     .on = sql_int(row, 1),
				     .threads = xstrdup(sql_text(row, 2)) };
		fits &= rule.collector >= 1 && rule.collector <= collector_count;
		array_push(ret->items, ret->count, rule);
	}
	return fits;
}

static bool load_jobs(struct sql *sql, size_t collector_count, struct unattended_state *ret)
{
	bool fits = true;
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT id, job, login, hosts, names, ranks, since, is_over FROM jobs ORDER BY id",
		ALONE);
	while (sql_next(sql, row)) {
		struct job_record job = { .job = xstrdup(sql_text(row, 1)),
					  .login = xstrdup(sql_text(row, 2)),
					  .hosts = split(sql_text(row, 3), "\n"),
					  .names = split(sql_text(row, 4), "\n"),
					  .since = sql_int(row, 6),
					  .is_over = sql_int(row, 7) };
		cleanup_strings struct strings ranks = split(sql_text(row, 5), ",");
		array_each(item, ranks.items, ranks.count) {
			cleanup_error struct error *err = idset_parse(&job.ranks, *item);
			fits &= !err;
		}
		fits &= *job.login &&
			load_job_rules(sql, sql_int(row, 0), collector_count, &job.rules);
		array_push(ret->jobs, ret->job_count, job);
	}
	return fits;
}

struct error *unattended_load(struct store *store, const struct definition *definition,
			      struct unattended_state *ret)
{
	struct sql *sql = store_lock(store);
	bool fits = true;
	if (sql_has_table(sql, "unattended"))
		fits &= load_record(sql, &ret->record);
	if (ret->record.key)
		fits &= load_streams(sql, definition->hosts.count, ret);
	if (sql_has_table(sql, "jobs"))
		fits &= load_jobs(sql, definition->collector_count, ret);
	TRY(store_unlock(store));
	if (!fits)
		return error_new("%s: the file is damaged: its tables do not fit together",
				 store_path(store));
	return NULL;
}

void unattended_state_clear(struct unattended_state *state)
{
	free(state->record.terms.spool_dir);
	array_each(job, state->jobs, state->job_count)
		job_record_clear(job);
	array_each(stream, state->streams, state->stream_count) {
		free(stream->boot_id);
		feed_free(stream->feed);
	}
	free(state->jobs);
	free(state->streams);
}
