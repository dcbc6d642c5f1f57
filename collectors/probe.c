// probe: what setProbe's programs record. The agent runs them itself, in hostd/collect/probing.c.
#define EXPSH_COLLECTOR_SYMBOL collector_probe
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "program", "", "as given to setProbe", 0, 0 },
	{ "max_cost", "25", "the percent of a thread's time at which it switches itself off", 0.01,
	  100 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "hits", "count", EXPSH_INT, EXPSH_SUM, "calls of its functions, and markers passed" },
	{ "cost", "ns", EXPSH_INT, EXPSH_SUM, "estimated cost" },
	{ "aggregation", "", EXPSH_TEXT, EXPSH_KEY, "its name" },
	{ "kind", "", EXPSH_TEXT, EXPSH_KEY, "its function, settings and types of keys" },
	{ "key", "", EXPSH_TEXT, EXPSH_KEY, "its keys, parted by tabs" },
	{ "bucket", "", EXPSH_INT, EXPSH_KEY, "where a histogram's bucket begins" },
	{ "count", "count", EXPSH_INT, EXPSH_SUM, "values aggregated" },
	{ "sum", "", EXPSH_INT, EXPSH_SUM, "their sum" },
	{ "min", "", EXPSH_INT, EXPSH_MIN, "the least" },
	{ "max", "", EXPSH_INT, EXPSH_MAX, "the greatest" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "hits", EXPSH_ROLE_WEIGHT },
	{ "cost", EXPSH_ROLE_DURATION },
	{ "aggregation", EXPSH_ROLE_AGGREGATION },
	{ "kind", EXPSH_ROLE_AGGREGATOR },
	{ "key", EXPSH_ROLE_TUPLE },
	{ "bucket", EXPSH_ROLE_BUCKET },
	{ "count", EXPSH_ROLE_COUNT },
	{ "sum", EXPSH_ROLE_SUM },
	{ "min", EXPSH_ROLE_MIN },
	{ "max", EXPSH_ROLE_MAX },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vProbe", "its aggregations", "aggregations", "hits" },
	{ "vHits", "its hits, by function", "functions", "hits" },
	{ 0 },
};

EXPSH_COLLECTOR(.name = "probe", .summary = "a program of setProbe", .params = params,
		.fields = fields, .views = views, .kind = EXPSH_AGGREGATIONS, .roles = roles);
