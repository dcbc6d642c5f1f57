// A plugin that counts the kind of event that its parameter names, by name and copied memory.
#include <expsh/collector.h>
#include <string.h>

static const struct expsh_param params[] = {
	{ "on", "entry", "entry, argument, result, syscalls or samples", 0, 0 },
	{ "function", "visit", "", 0, 0 },
	{ 0 }
};
static const struct expsh_field fields[] = {
	{ "what", "", EXPSH_TEXT, EXPSH_KEY, "" },
	{ "events", "count", EXPSH_INT, EXPSH_SUM, "" },
	{ "arguments", "", EXPSH_INT, EXPSH_SUM, "" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	const char *on = agent->param(run, "on");
	if (*on == 's')
		return on[1] == 'y' ? agent->watch_syscalls(run) : agent->sample(run, 200);
	if (agent->hook_function(run, agent->param(run, "function"),
				 *on == 'r' ? EXPSH_WITH_RETURN : 0))
		return -1;
	return *on == 'e' ? 0
			  : agent->copy_memory(run, *on == 'r' ? EXPSH_RESULT : 1, EXPSH_STRING);
}

static int record(struct expsh_run *run, const struct expsh_event *event)
{
	const char *what = event->memory_size ? event->memory : event->name;
	return run->agent->emit(run, event,
				(union expsh_value[]){ { .s = what }, { 1 }, { event->args[0] } });
}

EXPSH_COLLECTOR(.name = "witness", .summary = "counts events", .params = params, .fields = fields,
		.start = start, .on_sample = record, .on_syscall = record, .on_entry = record,
		.on_return = record);
