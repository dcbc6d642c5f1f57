// The names and frames that a query has come across.
#include "db/query/codebook.h"

#include <fnmatch.h>

#include "base/hash.h"
#include "db/programs.h"

// No agent sends a stack this deep. The limit guards the recursion against a damaged file.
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

// Returns the book's one copy of a text.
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
	struct code interned = *code;
	interned.function = intern_name(book, code->function);
	interned.file = intern_name(book, code->file);
	interned.object = intern_name(book, path_base(code->path));
	interned.path = intern_name(book, code->path);
	return intern_code(book, &interned);
}

const struct code *codebook_call(struct codebook *book, const struct code *caller,
				 const struct code *code)
{
	struct code called = *code;
	called.caller = caller;
	return intern_code(book, &called);
}

// Takes the id of an object's path.
static const char *find_program(struct codebook *book, struct sql *sql, int64_t id)
{
	struct known_text *known;
	HASH_FIND(hh, book->programs, &id, sizeof(id), known);
	if (known)
		return known->name;
	cleanup_free char *name = programs_find(sql, codebook_text(book, sql, id));
	known = xcalloc(1, sizeof(*known));
	known->id = id;
	known->name = name ? intern_name(book, name) : NULL;
	HASH_ADD(hh, book->programs, id, sizeof(id), known);
	return known->name;
}

static const struct code *load_frame(struct codebook *book, struct sql *sql, int64_t id, int depth)
{
	struct known_frame *known;
	HASH_FIND(hh, book->frames, &id, sizeof(id), known);
	if (known)
		return known->code;

	enum {
		CALLER,
		FUNCTION,
		SOURCE,
		OBJECT,
		LINE,
		INLINED,
		COLUMNS
	};
	int64_t columns[COLUMNS] = { 0 };
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT caller, function, file, object, line, inlined FROM frames WHERE id = ?",
		WITH(INT(id)));
	while (sql_next(sql, row))
		for (size_t i = 0; i < LENGTH(columns); i++)
			columns[i] = sql_int(row, (int)i);
	const char *path = codebook_text(book, sql, columns[OBJECT]);
	struct code code = {
		.function = codebook_text(book, sql, columns[FUNCTION]),
		.file = codebook_text(book, sql, columns[SOURCE]),
		.object = intern_name(book, path_base(path)),
		.line = columns[SOURCE] ? columns[LINE] : 0,
		.inlined = columns[INLINED] != 0,
		.path = path,
		.program = find_program(book, sql, columns[OBJECT]),
	};
	if (id == 0)
		code.function = intern_name(book, book->is_sampled ? UNSAMPLED : NOWHERE);
	// A caller is always stored before its callees, so a later one could only form a cycle.
	if (columns[CALLER] > 0 && columns[CALLER] < id && depth < DEEPEST)
		code.caller = load_frame(book, sql, columns[CALLER], depth + 1);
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
	struct code kept = { .function = none,
			     .file = none,
			     .object = code->object,
			     .path = code->path,
			     .program = code->program };
	if (level == CODE_FUNCTION || level == CODE_STACK || !*code->object)
		kept.function = code->function;
	if (level == CODE_STATEMENT || level == CODE_FILE)
		kept.file = code->file;
	if (level == CODE_STATEMENT) {
		kept.function = code_physical(code)->function;
		kept.line = code->line;
	}
	if (level == CODE_STACK) {
		if (code->caller && depth < DEEPEST)
			kept.caller = reduce(book, code->caller, level, depth + 1);
		kept.inlined = code->inlined;
	}
	*reduced = intern_code(book, &kept);
	return *reduced;
}

const struct code *codebook_reduce(struct codebook *book, const struct code *code,
				   enum code_level level)
{
	if (level == CODE_NONE)
		return NULL;
	if (level == CODE_FRAME)
		return code;
	return reduce(book, code, level, 0);
}

void codebook_clear(struct codebook *book)
{
	hash_free(book->texts, free);
	hash_free(book->names, free);
	hash_free(book->programs, free);
	hash_free(book->frames, free);
	hash_free(book->codes, free);
}

// Whether a function is called `name`, apart from its namespace, return type and parameters.
static bool has_bare_name(const char *function, const char *name)
{
	const char *found = strstr(function, name);
	if (!found)
		return false;
	bool begins_word = found == function || found[-1] == ':' || found[-1] == ' ';
	char next = found[strlen(name)];
	return begins_word && (!next || next == '(' || next == '<');
}

// Whether the text is OBJECT:FUNCTION, with both names whole and letter for letter.
static bool is_exact_name(const struct code *code, const char *text)
{
	size_t length = strlen(code->object);
	return starts_with(text, code->object) && text[length] == ':' &&
	       !strcmp(text + length + 1, code->function);
}

bool code_is_named(const struct code *code, const struct strings *patterns)
{
	array_each(pattern, patterns->items, patterns->count)
		if (is_exact_name(code, *pattern) || has_bare_name(code->function, *pattern) ||
		    !fnmatch(*pattern, code->function, 0))
			return true;
	return !patterns->count;
}
