// Names an Open|SpeedShop file's samples, and writes them into an experiment's.
#include "db/openss/samples.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/hash.h"
#include "base/strings.h"
#include "db/kinds.h"
#include "db/openss/blob.h"

#define LONGEST_RUN (SECOND * 3600 * 24 * 366)
#define GOLDEN_RATIO 0.6180339887498949

struct known_place {
	struct {
		int64_t caller, object;
		uint64_t offset;
	} key;
	uint32_t number;
	UT_hash_handle hh;
};

struct mapped {
	uint64_t begin, end;
	int64_t object;
	char *path;
};

struct space {
	struct mapped *items;
	size_t count;
};

void samples_begin(struct conversion *work)
{
	bool has_ranges =
		sql_run(work->from,
			"SELECT count(*) FROM sqlite_master WHERE name = 'FunctionRanges'", ALONE);
	// Of several names for one address, the plainest comes last, and is found first.
	ranges_load(&work->functions, work->from,
		    has_ranges ? "SELECT linked_object, r.addr_begin, r.addr_end, name, 0, "
				 "valid_bitmap FROM Functions JOIN FunctionRanges AS r ON function "
				 "= id ORDER BY 1, 2, length(name) DESC"
			       : "SELECT linked_object, addr_begin, addr_end, name, 0, NULL FROM "
				 "Functions ORDER BY 1, 2, length(name) DESC");
	ranges_load(&work->statements, work->from,
		    "SELECT linked_object, addr_begin, addr_end, path, line, valid_bitmap FROM "
		    "Statements JOIN StatementRanges ON statement = Statements.id JOIN Files ON "
		    "Files.id = file ORDER BY 1, 2");
}

void samples_end(struct conversion *work)
{
	ranges_clear(&work->functions);
	ranges_clear(&work->statements);
	hash_free(work->places, free);
}

// The feed gives a text that it is told of twice the same id.
static uint32_t add_text(struct conversion *work, const char *text)
{
	feed_text(work->to, work->feed, ++work->texts, text);
	return work->texts;
}

static char *name_function(struct conversion *work, const struct mapped *mapped, uint64_t offset)
{
	if (!mapped)
		return xstrdup("[unknown]");
	const struct range *function = ranges_find(&work->functions, mapped->object, offset);
	if (!function)
		return xasprintf("%s+0x%jx", path_base(mapped->path), (uintmax_t)offset);
	return demangle(function->text, true) ?: xstrdup(function->text);
}

static void write_frame(struct conversion *work, const struct mapped *mapped,
			const struct known_place *place)
{
	cleanup_free char *function = name_function(work, mapped, place->key.offset);
	struct fed_frame frame = { .caller = place->key.caller };
	frame.object = add_text(work, mapped ? mapped->path : function);
	frame.function = add_text(work, function);
	const struct range *statement = NULL;
	if (mapped)
		statement = ranges_find(&work->statements, mapped->object, place->key.offset);
	if (statement) {
		frame.file = add_text(work, statement->text);
		frame.line = statement->line;
	}
	feed_frame(work->to, work->feed, place->number, &frame);
}

static uint32_t add_frame(struct conversion *work, const struct space *space, uint32_t caller,
			  uint64_t address)
{
	const struct mapped *mapped = NULL;
	array_each(item, space->items, space->count)
		if (address >= item->begin && address < item->end)
			mapped = item;
	struct known_place like = { .key = { .caller = caller, .object = -1 } };
	if (mapped) {
		like.key.object = mapped->object;
		like.key.offset = address - mapped->begin;
	}
	struct known_place *place;
	HASH_FIND(hh, work->places, &like.key, sizeof(like.key), place);
	if (!place) {
		place = NEW(struct known_place, .key = like.key,
			    .number = HASH_COUNT(work->places) + 1);
		HASH_ADD(hh, work->places, key, sizeof(place->key), place);
		write_frame(work, mapped, place);
	}
	return place->number;
}

static void load_space(struct conversion *work, int64_t thread, sqlite3_stmt *block,
		       struct space *ret)
{
	sqlite3_stmt *row = sql_query(
		work->from,
		"SELECT a.addr_begin, a.addr_end, linked_object, path FROM AddressSpaces AS a JOIN "
		"LinkedObjects ON LinkedObjects.id = linked_object JOIN Files ON Files.id = file "
		"WHERE thread = ? AND time_end > ? AND time_begin <= ? ORDER BY time_begin",
		WITH(INT(thread), INT(sql_int(block, 0)), INT(sql_int(block, 1))));
	while (sql_next(work->from, row))
		array_push(ret->items, ret->count,
			   { openss_unsigned(row, 0), openss_unsigned(row, 1), sql_int(row, 2),
			     xstrdup(sql_text(row, 3)) });
}

// A block says when it began and ended, but not when each sample was taken: they are spread evenly.
static void convert_block(struct conversion *work, const struct collector *collector,
			  uint32_t serial, const struct blob *blob, const struct space *space,
			  uint64_t begin, uint64_t end)
{
	cleanup_free int64_t *cells = NULL;
	size_t count = 0;
	size_t width = FEED_LEADING_CELLS + collector->field_count;
	int samples_field = kinds_field(collector, EXPSH_ROLE_SAMPLES);
	int duration_field = kinds_field(collector, EXPSH_ROLE_DURATION);
	int64_t microseconds = (int64_t)((blob->interval + MICROSECOND / 2) / MICROSECOND);
	for (size_t first = 0, next; first < blob->count; first = next) {
		// The addresses from `first` up to `next` are one stack, innermost first.
		next = first + 1;
		while (collector->keeps_stacks && next < blob->count && !blob_count(blob, next))
			next++;
		uint32_t frame = 0;
		for (size_t i = next; i-- > first;)
			if (blob_address(blob, i) || i == first)
				frame = add_frame(work, space, frame, blob_address(blob, i));
		unsigned samples = blob_count(blob, first);
		for (unsigned i = 0; i < samples; i++) {
			// Each stack gets another phase, so that rare ones do not all fall at the
			// start.
			double share = (i + fmod((double)first * GOLDEN_RATIO, 1)) / samples;
			int64_t time = (int64_t)((double)begin + share * (double)(end - begin));
			int64_t row[FEED_LEADING_CELLS + EXPSH_MAX_FIELDS] = { time / SLICE, serial,
									       frame };
			row[FEED_LEADING_CELLS + samples_field] = 1;
			row[FEED_LEADING_CELLS + duration_field] = microseconds;
			array_each(cell, row, width)
				array_push(cells, count, *cell);
		}
	}
	feed_rows(work->to, work->feed,
		  &(struct fed_rows){
			  .collector = collector, .cells = cells, .count = count / width });
}

void samples_convert(struct conversion *work, int64_t old_collector,
		     const struct collector *collector, int64_t old_thread, uint32_t serial)
{
	sqlite3_stmt *row = sql_query(work->from,
				      "SELECT time_begin, time_end, data FROM Data WHERE collector "
				      "= ? AND thread = ? ORDER BY 1",
				      WITH(INT(old_collector), INT(old_thread)));
	uint64_t last = 0;
	while (sql_next(work->from, row)) {
		uint64_t begin = openss_unsigned(row, 0) - work->origin;
		uint64_t end = openss_unsigned(row, 1) - work->origin;
		struct blob blob;
		const void *bytes = sqlite3_column_blob(row, 2);
		if (*work->cancelled || !blob_parse(bytes, sqlite3_column_bytes(row, 2), &blob) ||
		    end < begin || end > LONGEST_RUN) {
			work->damaged++;
			continue;
		}
		if (!last)
			feed_coverage(work->to, work->feed, collector->id, serial, (int64_t)begin,
				      "Open|SpeedShop");
		last = MAX(last, end + 1);
		work->longest = MAX(work->longest, end - begin);
		struct space space = { 0 };
		load_space(work, old_thread, row, &space);
		convert_block(work, collector, serial, &blob, &space, begin, end);
		array_each(item, space.items, space.count)
			free(item->path);
		free(space.items);
	}
	if (last)
		feed_coverage(work->to, work->feed, collector->id, serial, (int64_t)last, "");
}
