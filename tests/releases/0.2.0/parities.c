// A plugin whose program runs inside the process: it adds up the calls of visit by their argument.
#include <expsh/collector.h>

static const struct expsh_field fields[] = {
	{ "parity", "", EXPSH_TEXT, EXPSH_KEY, "of the argument" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls" },
	{ "spent", "ns", EXPSH_INT, EXPSH_SUM, "time in the calls" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	const struct expsh_calls calls = { .size = sizeof(calls), .functions = "visit", .level = 1 };
	const struct expsh_step steps[] = {
		{ EXPSH_AT_ENTRY },
		{ EXPSH_SET, .variable = "self->is_odd", .value = "arg0 & 1" },
		{ EXPSH_AT_RETURN, .value = "retval > 0" },
		{ EXPSH_ADD_UP, .value = "duration", .keys = { "self->is_odd" } },
	};
	return run->agent->hook_calls(run, &calls) || run->agent->hook_program(run, steps, 4);
}

static int on_sums(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = { { .s = event->keys[0] ? "odd" : "even" },
					     { .i = event->count },
					     { .i = event->sum } };
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "parities", .summary = "calls of visit", .fields = fields, .start = start,
		.on_sums = on_sums);
