// The keys that the agent translates for a collector: addresses, and the tids of threads.
#include "hostd/collect/translations.h"

#include <expsh/collector.h>

#include "hostd/symbols/variables.h"

// Libraries come and go, so a name is looked up again after this long.
#define NAME_LIFETIME SECOND

enum {
	MOST_NAMES = 10000
};

struct named_address {
	uint64_t address;
	char *name; // NULL if it has none
	int64_t found_at;
	UT_hash_handle hh;
};

static void named_address_free(struct named_address *named)
{
	free(named->name);
	free(named);
}

static const char *find_name(struct translations *translations, const struct space *space,
			     uint64_t address)
{
	struct named_address *named;
	HASH_FIND(hh, translations->names, &address, sizeof(address), named);
	if (!named) {
		if (HASH_COUNT(translations->names) == MOST_NAMES)
			translations_clear(translations);
		named = NEW(struct named_address, .address = address, .found_at = -NAME_LIFETIME);
		HASH_ADD(hh, translations->names, address, sizeof(address), named);
	}
	int64_t now = clock_now();
	if (now - named->found_at >= NAME_LIFETIME) {
		free(named->name);
		named->name = variables_name_address(space, address);
		named->found_at = now;
	}
	return named->name;
}

const char *translations_of_text(struct translations *translations, const struct process *process,
				 const Wire__Field *field, const char *text)
{
	if (!starts_with(text, "0x") || strcmp(field->unit, "address") != 0)
		return text;
	char *end;
	uint64_t address = strtoull(text, &end, 16);
	const char *name = *end ? NULL : find_name(translations, &process->space, address);
	return name ? name : text;
}

int64_t translations_of_number(const struct process *process, const Wire__Field *field,
			       int64_t value)
{
	if (field->aggregate != EXPSH_KEY || strcmp(field->unit, "thread") != 0)
		return value;
	bool may_be_tid = value > 0 && value <= INT32_MAX;
	const struct thread *thread =
		may_be_tid ? process_find_thread(process, (pid_t)value) : NULL;
	return thread ? thread->number : -1;
}

void translations_clear(struct translations *translations)
{
	hash_free(translations->names, named_address_free);
}
