// The SQL views in an experiment's file.
#include "db/sqlviews.h"

#include <fnmatch.h>

#include "db/sql.h"

// clang-format off
const char sqlviews_common[] =
	"CREATE VIEW all_threads AS SELECT threads.id, hosts.name AS host, pid, rank,\n"
	"  processes.name AS program, CASE WHEN number >= 0 THEN number END AS thread,\n"
	"  CASE WHEN number >= 0 THEN tid END AS tid, threads.name AS thread_name\n"
	"  FROM threads JOIN processes ON processes.id = process\n"
	"  JOIN hosts ON hosts.id = processes.host;\n"
	"CREATE VIEW all_frames AS SELECT id AS frame, nullif(caller, 0) AS caller,\n"
	"  (SELECT text FROM texts WHERE id = function) AS function,\n"
	"  (SELECT text FROM texts WHERE id = object) AS object,\n"
	"  (SELECT text FROM texts WHERE id = file) AS file, nullif(line, 0) AS line,\n"
	"  nullif(inlined, 0) AS inlined_into FROM frames;\n"
	"CREATE VIEW all_stacks AS WITH RECURSIVE chain(frame, depth, member) AS (\n"
	"  SELECT id, 0, id FROM frames UNION ALL SELECT frame, depth + 1, caller\n"
	"  FROM chain JOIN frames ON id = member WHERE caller > 0 AND caller < id)\n"
	"  SELECT chain.frame, depth, function, object, file, line\n"
	"  FROM chain JOIN all_frames ON all_frames.frame = member;\n"
	"CREATE VIEW all_events AS SELECT time / 1e9 AS time, kind, hosts.name AS host, pid, thread,\n"
	"  breakpoint, detail FROM events LEFT JOIN hosts ON hosts.id = events.host\n"
	"  LEFT JOIN processes ON processes.id = process;\n"
	"CREATE VIEW all_readings AS SELECT time / 1e9 AS time, hosts.name AS host,\n"
	"  m.name AS metric, instance, value,\n"
	"  unit || CASE WHEN is_counter THEN '/s' ELSE '' END AS unit,\n"
	"  span / 1e9 AS span, collectors.name AS collector\n"
	"  FROM readings JOIN metric_names AS m ON m.id = readings.metric\n"
	"  JOIN collectors ON collectors.id = m.collector JOIN processes ON processes.id = process\n"
	"  JOIN hosts ON hosts.id = processes.host;\n"
	"CREATE VIEW all_lines AS SELECT time / 1e9 AS time, hosts.name AS host, text,\n"
	"  collectors.name AS collector FROM log_lines AS l\n"
	"  JOIN collectors ON collectors.id = l.collector JOIN processes ON processes.id = process\n"
	"  JOIN hosts ON hosts.id = processes.host;\n"
	"CREATE VIEW all_coverage AS SELECT collectors.name AS collector, host, pid, rank,\n"
	"  all_threads.thread, began / 1e9 AS began,\n"
	"  ifnull(ended, (SELECT heard FROM hosts WHERE name = host)) / 1e9 AS ended,\n"
	"  (SELECT text FROM texts WHERE id = mechanism) AS mechanism\n"
	"  FROM coverage JOIN collectors ON collectors.id = collector\n"
	"  JOIN all_threads ON all_threads.id = coverage.thread;\n";
// clang-format on

// Whether the file has, or may come to have, a table of this name.
static bool is_taken(const char *name)
{
	static const char *const globs[] = {
		"all_*",      "sqlite_*",	 "*_[0-9]*",	 "*_trace",	 "experiment",
		"hosts",      "clock_offsets",	 "processes",	 "threads",	 "texts",
		"frames",     "collectors",	 "fields",	 "views",	 "params",
		"rules",      "coverage",	 "losses",	 "saved_views",	 "lanes",
		"styles",     "breakpoints",	 "events",	 "metric_names", "readings",
		"log_lines*", "stack_snapshots", "program_names"
	};
	array_each(glob, globs, LENGTH(globs))
		if (!fnmatch(*glob, name, FNM_CASEFOLD))
			return true;
	return false;
}

bool sqlviews_is_name_of_table(const char *name)
{
	bool may_be_view = name[0] == '@' || !fnmatch("all_*", name, FNM_CASEFOLD) ||
			   !fnmatch("*_trace", name, FNM_CASEFOLD);
	return !may_be_view && is_taken(name);
}

static void add_field(sqlite3_str *text, const struct collector *collector, int index)
{
	const struct field *field = &collector->fields[index];
	if (field->is_text)
		sqlite3_str_appendf(text, ", ifnull((SELECT text FROM texts WHERE id = v%d), '')",
				    index);
	else
		sqlite3_str_appendf(text, ", v%d", index);
	if (!field_is_whole(field))
		sqlite3_str_appendf(text, " / %.1f", field_units_a_second(field) ?: 1);
	if (field->aggregate == EXPSH_GAUGE)
		sqlite3_str_appendf(text, " / v%d", (int)collector_gauge_readings(collector));
	sqlite3_str_appendf(text, " AS \"%w\"", field->name);
}

// The fields come before the common columns. If a name occurs twice, SQLite renames the later one.
static void add_records(sqlite3_str *text, const struct collector *collector, bool singly)
{
	sqlite3_str_appendf(text, "%s AS time", singly ? "time / 1e9" : "slice / 10.0");
	for (int i = 0; i < (int)collector->field_count; i++)
		add_field(text, collector, i);
	sqlite3_str_appendf(
		text,
		", host, pid, rank, t.thread, tid, thread_name, r.frame,\n"
		"  ifnull(p.function, %Q) AS function, p.object, f.file AS source, f.line\n"
		"  FROM %s_%u AS r JOIN all_threads AS t ON t.id = r.thread\n"
		"  LEFT JOIN all_frames AS f ON f.frame = r.frame\n"
		"  LEFT JOIN all_frames AS p ON p.frame = ifnull(f.inlined_into, f.frame)",
		collector->is_sampled ? UNSAMPLED : NULL, singly ? "singles" : "records",
		collector->id);
}

char *sqlviews_create(const struct collector *collector, enum data_table table)
{
	bool singly = table == TABLE_SINGLES;
	sqlite3_str *text = sqlite3_str_new(NULL);
	sqlite3_str_appendf(text, "CREATE VIEW IF NOT EXISTS \"%s%w%s\" AS SELECT ",
			    is_taken(collector->name) ? "@" : "", collector->name,
			    singly ? "_trace" : "");
	if (collector_has_readings(collector))
		sqlite3_str_appendf(text, "* FROM all_%s WHERE collector = %Q",
				    collector->kind == EXPSH_LINES ? "lines" : "readings",
				    collector->name);
	else
		add_records(text, collector, singly);
	char *made = xstrdup(sqlite3_str_value(text) ?: "");
	sqlite3_free(sqlite3_str_finish(text));
	return made;
}
