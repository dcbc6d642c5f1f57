// The third example, a collector for hosts: how many sockets of each protocol are in use. It needs
// no process: expCreate -h host1,host2 sockets
//
//   cc -shared -fPIC $(pkg-config --cflags expsh) sockets.c -o sockets.so
#include <expsh/collector.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct expsh_param params[] = {
	{ "interval", "1", "seconds between readings", 0.01, 3600 },
	{ 0 },
};

// A key names an instance. A counter in the gauge's place would be shown by its growth.
static const struct expsh_field fields[] = {
	{ "protocol", "", EXPSH_TEXT, EXPSH_KEY, "TCP, UDP and so on" },
	{ "sockets", "count", EXPSH_INT, EXPSH_GAUGE, "sockets in use" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vSockets", "sockets by host and protocol", "hosts,protocol", "sockets" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->every(run, run->agent->number(run, "interval"), EXPSH_ONCE_A_HOST);
}

// The file's lines are like "TCP: inuse 5 orphan 0".
static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	FILE *file = fopen("/proc/net/sockstat", "re");
	if (!file)
		return -1;
	char line[256];
	while (fgets(line, sizeof(line), file)) {
		char *mark = strstr(line, ": inuse ");
		if (!mark)
			continue;
		*mark = '\0';
		long long in_use = strtoll(mark + strlen(": inuse "), NULL, 10);
		const union expsh_value values[] = { { .s = line }, { .i = in_use } };
		run->agent->emit(run, event, values);
	}
	return fclose(file) ? -1 : 0;
}

EXPSH_COLLECTOR(.name = "sockets", .summary = "the host's sockets", .params = params,
		.fields = fields, .views = views, .start = start, .on_timer = on_timer,
		.for_hosts = 1);
