// The checksum of a closed experiment.
#include "db/checksum.h"

#include <endian.h>
#include <zlib.h>

#include "db/schema.h"

// See https://sqlite.org/fileformat2.html#the_database_header
enum {
	HEADER_SIZE = 100,
	CHANGE_COUNTER_OFFSET = 24
};

static int64_t read_change_counter(int fd)
{
	uint32_t counter;
	if (pread(fd, &counter, sizeof(counter), CHANGE_COUNTER_OFFSET) != sizeof(counter))
		return -1;
	return be32toh(counter);
}

// Returns the number of the page that holds the checksum, or 0 if the file has no such table.
static int64_t find_own_page(struct sql *sql)
{
	return sql_run(sql, "SELECT rootpage FROM sqlite_master WHERE name = 'checksum'", ALONE);
}

// Returns the CRC-32 of all that storing it leaves unchanged, or -1 if a page cannot be read.
static int64_t compute(struct sql *sql, int fd)
{
	int64_t own_page = find_own_page(sql);
	int64_t pages = sql_run(sql, "PRAGMA page_count", ALONE);
	int64_t size = sql_run(sql, "PRAGMA page_size", ALONE);
	if (sql->error)
		return -1;
	cleanup_free unsigned char *bytes = xcalloc(size, 1);
	uLong crc = 0;
	for (int64_t page = 1; page <= pages; page++) {
		if (page == own_page)
			continue;
		if (pread(fd, bytes, size, (page - 1) * size) != size)
			return -1;
		size_t skipped = page == 1 ? HEADER_SIZE : 0;
		crc = crc32(crc, bytes + skipped, size - skipped);
	}
	return (int64_t)crc;
}

void checksum_write(struct sql *sql, int fd)
{
	if (schema_is_checked_whole(sql)) {
		sql_script(sql, "CREATE TABLE IF NOT EXISTS checksum(id INTEGER PRIMARY KEY, "
				"change_counter INTEGER, crc32 INTEGER)");
		sql_script(sql, "BEGIN IMMEDIATE");
		int64_t crc = compute(sql, fd);
		// The commit below is itself one change.
		if (crc >= 0)
			sql_run(sql, "REPLACE INTO checksum VALUES(1, ?, ?)",
				WITH(INT(read_change_counter(fd) + 1), INT(crc)));
	}
	error_free(sql_end_transaction(sql));
}

struct error *checksum_verify(struct sql *sql, int fd)
{
	bool differs = false;
	sql_script(sql, "BEGIN");
	if (find_own_page(sql)) {
		sqlite3_stmt *row = sql_query(
			sql, "SELECT crc32 FROM checksum WHERE change_counter = ? LIMIT 1",
			WITH(INT(read_change_counter(fd))));
		while (sql_next(sql, row))
			differs = sql_int(row, 0) != compute(sql, fd);
	}
	TRY(sql_end_transaction(sql));
	return differs ? error_new("the file is damaged (its checksum does not match)") : NULL;
}
