// A plugin whose data is events, with its own names for the fields and its own order. At each tick
// of the host's timer it emits event 7 of the class BEAT, on CPU 3, with the data 42.
#include <expsh/collector.h>

#ifndef LOAD
#define LOAD "load", EXPSH_ROLE_DATA
#endif

static const struct expsh_field fields[] = {
	{ "load", "", EXPSH_INT, EXPSH_SUM, "what a beat carries" },
	{ "core", "", EXPSH_INT, EXPSH_KEY, "where it was" },
	{ "spare", "count", EXPSH_INT, EXPSH_SUM, "always 0" },
	{ "beats", "count", EXPSH_INT, EXPSH_SUM, "beats" },
	{ "number", "", EXPSH_INT, EXPSH_KEY, "which one" },
	{ "family", "", EXPSH_TEXT, EXPSH_KEY, "what sort" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "family", EXPSH_ROLE_CLASS },
	{ "number", EXPSH_ROLE_ID },
	{ "core", EXPSH_ROLE_CPU },
	{ "beats", EXPSH_ROLE_WEIGHT },
	{ LOAD },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->every(run, 0.02, EXPSH_ONCE_A_HOST);
}

static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = { { 42 }, { 3 }, { 0 }, { 1 }, { 7 }, { .s = "BEAT" } };
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "beats", .summary = "regular events", .fields = fields, .roles = roles,
		.kind = EXPSH_EVENTS, .for_hosts = 1, .start = start, .on_timer = on_timer);
