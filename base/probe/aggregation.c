// A probe's aggregations, and their kinds as text.
#include "base/probe/aggregation.h"

#include <string.h>

char *aggregation_kind_format(const struct aggregation_kind *kind)
{
	const int64_t *settings = kind->buckets.settings;
	return xasprintf("%s %jd %jd %jd %jd %u %s", aggregator_names[kind->buckets.aggregator],
			 settings[0], settings[1], settings[2], settings[3], kind->depth,
			 kind->types);
}

bool aggregation_kind_parse(const char *text, struct aggregation_kind *ret)
{
	char *next = strchrnul(text, ' ');
	*ret = (struct aggregation_kind){ .buckets.aggregator =
						  aggregator_find(text, next - text) };
	array_each(setting, ret->buckets.settings, LENGTH(ret->buckets.settings))
		*setting = strtoll(next, &next, 10);
	ret->depth = strtoul(next, &next, 10);
	if (*next == ' ')
		next++;
	snprintf(ret->types, sizeof(ret->types), "%s", next);

	cleanup_error struct error *err = buckets_check(&ret->buckets);
	return ret->buckets.aggregator != AGGREGATORS && !err;
}

void aggregation_clear(struct aggregation *aggregation)
{
	free(aggregation->name);
	array_each(text, aggregation->key_texts, LENGTH(aggregation->key_texts))
		free(*text);
	free(aggregation->function_text);
}
