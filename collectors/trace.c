// trace: the events of a program's own trace points. The agent reads them itself, in hostd/trace/.
#define EXPSH_COLLECTOR_SYMBOL collector_trace
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "classes", "*",
	  "names, or * for all of the program's; SCHED adds the scheduler's switches", 0, 0 },
	{ "buffer", "100000", "events", 1, 1000000 },
	{ "mode", "streaming", "streaming; fixed, which stops when it is full; or circular", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "class", "", EXPSH_TEXT, EXPSH_KEY, "the point's class" },
	{ "id", "", EXPSH_INT, EXPSH_KEY, "its id" },
	{ "pcpu", "", EXPSH_INT, EXPSH_KEY, "the CPU" },
	{ "events", "count", EXPSH_INT, EXPSH_SUM, "events" },
	{ "data", "", EXPSH_INT, EXPSH_SUM, "their data" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "class", EXPSH_ROLE_CLASS },	 { "id", EXPSH_ROLE_ID },     { "pcpu", EXPSH_ROLE_CPU },
	{ "events", EXPSH_ROLE_WEIGHT }, { "data", EXPSH_ROLE_DATA }, { 0 },
};

static const struct expsh_view views[] = {
	{ "vEvents", "events by class and id", "class,id", "events" },
	{ 0 },
};

EXPSH_COLLECTOR(.name = "trace", .summary = "the program's own trace points", .params = params,
		.fields = fields, .views = views, .kind = EXPSH_EVENTS, .roles = roles);
