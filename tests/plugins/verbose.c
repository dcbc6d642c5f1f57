// At each call of target(N), records a text of N letters and then a character of two bytes.
#include <expsh/collector.h>
#include <string.h>

static const struct expsh_field fields[] = {
	{ "text", "", EXPSH_TEXT, EXPSH_KEY, "a long text" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->hook_function(run, "target", 0);
}

static int on_entry(struct expsh_run *run, const struct expsh_event *event)
{
	static char text[8192];
	size_t letters = event->args[0];
	if (letters > sizeof(text) - sizeof("é"))
		return -1;
	memset(text, 'x', letters);
	memcpy(text + letters, "é", sizeof("é"));
	return run->agent->emit(run, event, (union expsh_value[]){ { .s = text }, { .i = 1 } });
}

EXPSH_COLLECTOR(.name = "verbose", .summary = "long texts", .fields = fields, .start = start,
		.on_entry = on_entry);
