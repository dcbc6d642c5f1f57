// The names and frames that a query has come across.
#include "db/query/codebook.h"

#include <fnmatch.h>

#include "base/hash.h"

// Above what an agent sends: only a damaged file is cut by this.
enum {
	DEEPEST = 8192
};

struct known_text {
	int64_t id;
	const char *name;
	UT_hash_handle hh;
	char text[];
};

struct known_frame {
	int64_t id;
	const struct code *code;
	UT_hash_handle hh;
};

struct known_code {
	struct code code;
	const struct code *reduced[CODE_FRAME];
	UT_hash_handle hh;
};

static const char *intern_name(struct codebook *book, const char *text)
{
	struct known_text *known;
	size_t length = strlen(text);
	HASH_FIND(hh, book->names, text, length, known);
	if (!known) {
		known = xcalloc(1, sizeof(*known) + length + 1);
		memcpy(known->text, text, length + 1);
		HASH_ADD(hh, book->names, text, length, known);
	}
	return known->text;
}

const char *codebook_text(struct codebook *book, struct sql *sql, int64_t id)
{
	struct known_text *known;
	HASH_FIND(hh, book->texts, &id, sizeof(id), known);
	if (known)
		return known->name;
	known = xcalloc(1, sizeof(*known));
	known->id = id;
	known->name = intern_name(book, "");
	sqlite3_stmt *row = sql_query(sql, "SELECT text FROM texts WHERE id = ?", WITH(INT(id)));
	while (sql_next(sql, row))
		known->name = intern_name(book, sql_text(row, 0));
	HASH_ADD(hh, book->texts, id, sizeof(id), known);
	return known->name;
}

static const struct code *intern_code(struct codebook *book, const struct code *code)
{
	struct known_code *known;
	HASH_FIND(hh, book->codes, code, offsetof(struct code, path), known);
	if (!known) {
		known = NEW(struct known_code, .code = *code);
		HASH_ADD(hh, book->codes, code, offsetof(struct code, path), known);
	}
	return &known->code;
}

const struct code *codebook_add(struct codebook *book, const struct code *code)
{
	return intern_code(book,
			   &(struct code){ code->caller, intern_name(book, code->function),
					   intern_name(book, code->file),
					   intern_name(book, path_base(code->path)), code->line,
					   code->inlined, intern_name(book, code->path) });
}

static const struct code *load_frame(struct codebook *book, struct sql *sql, int64_t id, int depth)
{
	struct known_frame *known;
	HASH_FIND(hh, book->frames, &id, sizeof(id), known);
	if (known)
		return known->code;

	int64_t columns[6] = { 0 };
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT caller, function, file, object, line, inlined FROM frames WHERE id = ?",
		WITH(INT(id)));
	while (sql_next(sql, row))
		for (size_t i = 0; i < LENGTH(columns); i++)
			columns[i] = sql_int(row, (int)i);
	const char *path = codebook_text(book, sql, columns[3]);
	struct code code = {
		.caller = columns[0] > 0 && columns[0] < id && depth < DEEPEST
				  ? load_frame(book, sql, columns[0], depth + 1)
				  : NULL,
		.function = id ? codebook_text(book, sql, columns[1])
			       : intern_name(book, book->is_sampled ? UNSAMPLED : NOWHERE),
		.file = codebook_text(book, sql, columns[2]),
		.object = intern_name(book, path_base(path)),
		.line = columns[2] ? columns[4] : 0,
		.inlined = columns[5] != 0,
		.path = path,
	};
	known = NEW(struct known_frame, .id = id, .code = intern_code(book, &code));
	HASH_ADD(hh, book->frames, id, sizeof(id), known);
	return known->code;
}

const struct code *codebook_frame(struct codebook *book, struct sql *sql, int64_t id)
{
	return load_frame(book, sql, id, 0);
}

static const struct code *reduce(struct codebook *book, const struct code *code,
				 enum code_level level, int depth)
{
	const struct code **reduced = &((struct known_code *)code)->reduced[level];
	if (*reduced)
		return *reduced;
	const char *none = intern_name(book, "");
	struct code kept = { NULL, none, none, code->object, 0, false, code->path };
	if (level == CODE_FUNCTION || level == CODE_STACK || !*code->object)
		kept.function = code->function;
	if (level == CODE_STATEMENT || level == CODE_FILE)
		kept.file = code->file;
	if (level == CODE_STATEMENT) {
		kept.function = code_physical(code)->function;
		kept.line = code->line;
	}
	if (level == CODE_STACK) {
		kept.caller = code->caller && depth < DEEPEST
				      ? reduce(book, code->caller, level, depth + 1)
				      : NULL;
		kept.inlined = code->inlined;
	}
	return *reduced = intern_code(book, &kept);
}

const struct code *codebook_reduce(struct codebook *book, const struct code *code,
				   enum code_level level)
{
	return level == CODE_NONE    ? NULL
	       : level == CODE_FRAME ? code
				     : reduce(book, code, level, 0);
}

void codebook_clear(struct codebook *book)
{
	hash_free(book->texts, free);
	hash_free(book->names, free);
	hash_free(book->frames, free);
	hash_free(book->codes, free);
}

bool code_is_named(const struct code *code, const struct strings *patterns)
{
	array_each(pattern, patterns->items, patterns->count) {
		const char *found = strstr(code->function, *pattern),
			   *end = found ? found + strlen(*pattern) : NULL;
		if ((found && (found == code->function || strchr(": ", found[-1])) &&
		     (!*end || *end == '(' || *end == '<')) ||
		    !fnmatch(*pattern, code->function, 0))
			return true;
	}
	return !patterns->count;
}
