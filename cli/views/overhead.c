// Tells people when the durations in a view include the cost of measuring them.
#include "cli/views/overhead.h"

#include <string.h>

#include "db/query/catalog.h"
#include "protocol/mechanisms.h"

#define NOTE                                                                                       \
	"Durations include ptrace's stops at each call, often tens of microseconds: most of a "    \
	"quick call's time."

static bool records_times(const struct collector *collector)
{
	array_each(field, collector->fields, collector->field_count)
		if (field_units_a_second(field) > 0)
			return true;
	return false;
}

static bool is_chosen(const struct query *query, int64_t host)
{
	array_each(choice, query->choices, query->choice_count)
		if (choice->process.host == host)
			return true;
	return false;
}

struct error *overhead_describe(const struct profile *profile, struct table *table)
{
	const struct query *query = &profile->query;
	if (!records_times(query->collector))
		return NULL;
	cleanup_listing struct listing mechanisms = { 0 };
	TRY(catalog_mechanisms(profile->scope.store, &mechanisms));
	array_each(mechanism, mechanisms.items, mechanisms.count) {
		int64_t collector = mechanism->number[0], host = mechanism->number[1];
		if (collector != query->collector->id ||
		    strcmp(mechanism->text[0], MECHANISM_CALL_STOPS) != 0 ||
		    !is_chosen(query, host))
			continue;
		table_add_to_footer(table, NOTE);
		break;
	}
	return NULL;
}
