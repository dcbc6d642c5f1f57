// A plugin that works until the file /tmp/misbehave exists, and then does what its parameter says.
#include <expsh/collector.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct expsh_param params[] = { { "fault", "none", "what goes wrong", 0, 0 }, { 0 } };
static const struct expsh_field fields[] = { { "id", "", EXPSH_INT, EXPSH_KEY, "" },
					     { "ticks", "count", EXPSH_INT, EXPSH_SUM, "" },
					     { 0 } };

static int is(struct expsh_run *run, const char *fault)
{
	return !strcmp(run->agent->param(run, "fault"), fault) && !access("/tmp/misbehave", F_OK);
}

static int start(struct expsh_run *run)
{
	return is(run, "start") ? -1 : run->agent->every(run, 0.02, EXPSH_ONCE_A_HOST);
}

void nowhere(void);

static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
#ifdef UNRESOLVED
	nowhere();
#endif
	if (is(run, "crash") && signal(SIGSEGV, SIG_DFL) != SIG_ERR) // not a sanitizer's business
		raise(SIGSEGV);
	if (is(run, "exit"))
		exit(3);
	while (is(run, "hang"))
		pause();
	for (int64_t i = 0; is(run, "flood"); i++)
		run->agent->emit(run, event, (union expsh_value[]){ { i }, { 0 } });
	if (is(run, "burst")) // faster than "flood", which looks for the file each time
		for (int64_t i = 0; i < 600000; i++)
			run->agent->emit(run, event, (union expsh_value[]){ { i }, { 0 } });
	if (is(run, "leak"))
		run->state = memset(malloc(100 << 20), 1, 100 << 20);
	if (is(run, "print"))
		puts("{\"ok\":false}");
	if (is(run, "scribble") && write(3, "\xff\xff\xff\xffnonsense", 12) < 0)
		return -1;
	return run->agent->emit(run, event, (union expsh_value[]){ { 0 }, { 1 } });
}

#ifdef NEWER
#undef EXPSH_COLLECTOR_API
#define EXPSH_COLLECTOR_API 99
#endif
EXPSH_COLLECTOR(.name = "faulty", .summary = "goes wrong", .params = params, .fields = fields,
		.start = start, .on_timer = on_timer);
