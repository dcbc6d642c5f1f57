// expsh-worker: loads one plugin, and passes the agent's events to it. It is the only process in
// which a user's code runs, and the only part of expsh that needs the host's C library.
//
// With --check, it exits with 0 if it can run here at all.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/strings.h"
#include "hostd/collect/worker.h"
#include "protocol/describe.h"
#include "protocol/machines.h"

enum {
	OUTPUT_PIECE = 65536
};

struct plugin {
	struct buffer out; // messages that the agent has yet to be sent
	struct expsh_collector collector;
	struct driver *driver; // between start and stop
};

// Ends the worker if the agent has gone.
static void flush(struct plugin *plugin)
{
	if (file_write_all(PLUGIN_CHANNEL, buffer_text(&plugin->out), plugin->out.size))
		_exit(0);
	buffer_consume(&plugin->out, plugin->out.size);
}

static void send_to_agent(void *context, const Wire__Message *message)
{
	struct plugin *plugin = context;
	frame_pack(&plugin->out, message);
	if (plugin->out.size > OUTPUT_PIECE)
		flush(plugin);
}

// A plugin that was built against an older header has a shorter struct: the rest stays zero.
static struct error *load(struct expsh_collector *ret)
{
	char header[BUFSIZ];
	ssize_t size = pread(PLUGIN_CODE, header, sizeof(header), 0);
	unsigned machine = machine_of_file(header, MAX(size, 0));
	if (machine && machine != machine_own())
		return error_new(
			"it is built for %s, and this host is %s\n  Build it for the host too, "
			"and load that file with loadCollector.",
			machine_name(machine), machine_name(machine_own()));
	cleanup_free char *path = xasprintf("/proc/self/fd/%d", PLUGIN_CODE);
	void *library = dlopen(path, RTLD_NOW);
	if (!library) {
		// That path means nothing to the user, so it is left out of the message.
		const char *why = dlerror();
		if (starts_with(why, path))
			why += strlen(path) + strlen(": ");
		return error_new("it cannot be loaded: %s", why);
	}
	const struct expsh_collector *collector = dlsym(library, "expsh_collector");
	if (!collector)
		return error_new(
			"it lacks the symbol expsh_collector, which EXPSH_COLLECTOR defines");
	if (collector->api > EXPSH_COLLECTOR_API || collector->size > sizeof(*ret))
		return error_new("it was built for a newer interface (%d) than this expsh has (%d)",
				 collector->api, EXPSH_COLLECTOR_API);
	memcpy(ret, collector, collector->size);
	return NULL;
}

static struct error *start(struct plugin *plugin, const Wire__Start *request, Wire__Reply *reply)
{
	TRY(load(&plugin->collector));
	reply->description = describe_collector(&plugin->collector);
	TRY(describe_check(reply->description));
	if (request->only_describes)
		return NULL;
	return driver_start(&plugin->collector, request, send_to_agent, plugin, &reply->wants,
			    &plugin->driver);
}

static void handle(struct plugin *plugin, const Wire__Message *message)
{
	if (message->body_case == WIRE__MESSAGE__BODY_EVENT && plugin->driver)
		driver_deliver(plugin->driver, message->event);
	if (message->body_case == WIRE__MESSAGE__BODY_FORGET && plugin->driver)
		driver_stop(take_ptr(plugin->driver));

	// Only a message with an id wants a reply.
	if (!message->id)
		return;
	cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
	cleanup_error struct error *err = NULL;
	if (message->body_case == WIRE__MESSAGE__BODY_START)
		err = start(plugin, message->start, reply);
	reply->error = xstrdup(err ? err->message : "");
	frame_pack(&plugin->out, MESSAGE(REPLY, reply, reply, .id = message->id));
	flush(plugin);
}

static void handle_all(struct plugin *plugin, struct buffer *in)
{
	while (true) {
		cleanup_message Wire__Message *message = NULL;
		cleanup_error struct error *err = frame_unpack(in, &message);
		if (err || !message)
			return;
		handle(plugin, message);
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--check"))
		return 0;
	prctl(PR_SET_NAME, "expsh-worker");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	// A command that the plugin runs must not keep the channel open, or write to it.
	fcntl(PLUGIN_CHANNEL, F_SETFD, FD_CLOEXEC);
	fcntl(PLUGIN_CODE, F_SETFD, FD_CLOEXEC);

	struct plugin plugin = { 0 };
	struct buffer in = { 0 };
	while (buffer_read(&in, PLUGIN_CHANNEL) > 0) {
		handle_all(&plugin, &in);
		flush(&plugin);
	}
	_exit(0); // the plugin's destructors could hang
}
