// Declares a program for malloc and free: bytes by size, sampled by weight, and those not yet
// freed.
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "interval", "1", "bytes for each sample", 1, 1e9 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "what", "", EXPSH_TEXT, EXPSH_KEY, "taken, given back or reported" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls" },
	{ "bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	const struct expsh_step taking[] = {
		{ EXPSH_AT_RETURN, .value = "retval && arg0 >= 1000" },
		{ EXPSH_SAMPLE, .value = "arg0", .variable = "self->weight",
		  .settings = { (int64_t)agent->number(run, "interval") } },
		{ EXPSH_REMEMBER, .value = "self->weight", .keys = { "retval" } },
		{ EXPSH_ADD_UP, .value = "self->weight", .keys = { "1" } },
		{ EXPSH_AT_ENTRY, .value = "arg0 == 1007" },
		{ EXPSH_REPORT, .value = "arg0" },
	};
	const struct expsh_step giving[] = {
		{ EXPSH_AT_ENTRY, .value = "arg0" },
		{ EXPSH_RECALL, .variable = "self->weight", .keys = { "arg0" } },
		{ EXPSH_ADD_UP, .value = "self->weight", .keys = { "0" } },
	};
	return agent->hook_function(run, "take", EXPSH_WITH_RETURN) ||
	       agent->hook_program(run, taking, 6) || agent->hook_function(run, "give", 0) ||
	       agent->hook_program(run, giving, 3);
}

static int on_sums(struct expsh_run *run, const struct expsh_event *event)
{
	if (event->step < 0)
		return 0;
	const union expsh_value values[] = { { .s = event->keys[0] ? "taken" : "given" },
					     { .i = event->count },
					     { .i = event->sum } };
	return run->agent->emit(run, event, values);
}

static int on_entry(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = { { .s = "reported" }, { .i = 1 }, { .i = event->sum } };
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "declared", .summary = "blocks", .params = params, .fields = fields,
		.start = start, .on_entry = on_entry, .on_sums = on_sums);
