// The inside of a worker.
#include "hostd/collect/plugin.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/strings.h"
#include "hostd/collect/driver.h"
#include "protocol/describe.h"

enum {
	OUTPUT_PIECE = 65536
};

struct serving {
	struct buffer out;
	struct expsh_collector collector;
	struct driver *driver;
};

static void flush(struct serving *serving)
{
	if (file_write_all(PLUGIN_CHANNEL, buffer_text(&serving->out), serving->out.size))
		_exit(0);
	buffer_consume(&serving->out, serving->out.size);
}

static void send_record(void *context, const Wire__Record *record)
{
	struct serving *serving = context;
	frame_pack(&serving->out, MESSAGE(RECORD, record, (Wire__Record *)record));
	if (serving->out.size > OUTPUT_PIECE)
		flush(serving);
}

// A plugin that was built against an older header has a shorter struct: the rest stays zero.
static struct error *load(struct expsh_collector *ret)
{
	cleanup_free char *path = xasprintf("/proc/self/fd/%d", PLUGIN_CODE);
	void *library = dlopen(path, RTLD_NOW);
	if (!library) {
		const char *why = dlerror();
		return error_new("it cannot be loaded: %s",
				 why + (starts_with(why, path) ? strlen(path) + strlen(": ") : 0));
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

static struct error *start(struct serving *serving, const Wire__Start *request, Wire__Reply *reply)
{
	TRY(load(&serving->collector));
	reply->description = describe_collector(&serving->collector);
	TRY(describe_check(reply->description));
	return !request->only_describes ? driver_start(&serving->collector, request, send_record,
						       serving, &reply->wants, &serving->driver)
					: NULL;
}

static void handle(struct serving *serving, const Wire__Message *message)
{
	if (message->body_case == WIRE__MESSAGE__BODY_EVENT && serving->driver)
		driver_deliver(serving->driver, message->event);
	if (message->body_case == WIRE__MESSAGE__BODY_FORGET && serving->driver)
		driver_stop(take_ptr(serving->driver));
	if (!message->id)
		return;
	cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
	cleanup_error struct error *err = message->body_case == WIRE__MESSAGE__BODY_START
						  ? start(serving, message->start, reply)
						  : NULL;
	reply->error = xstrdup(err ? err->message : "");
	frame_pack(&serving->out, MESSAGE(REPLY, reply, reply, .id = message->id));
	flush(serving);
}

int plugin_serve(void)
{
	prctl(PR_SET_NAME, "expsh-worker");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	struct serving serving = { 0 };
	struct buffer in = { 0 };
	while (buffer_read(&in, PLUGIN_CHANNEL) > 0) {
		for (Wire__Message *message; !frame_unpack(&in, &message) && message;
		     message_free(message))
			handle(&serving, message);
		flush(&serving);
	}
	_exit(0); // the plugin's destructors could hang
}
