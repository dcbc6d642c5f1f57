// The hosts that this shell is connected to.
#include "cli/fleet/fleet.h"

#include <sys/resource.h>

#include "cli/fleet/folded.h"
#include "cli/fleet/host.h"

#define GOODBYE_TIME (7 * SECOND)

enum {
	TICK_MILLISECONDS = 50,
	DESCRIPTORS_A_HOST = 8
};

static void tell_digest(void *fleet, const char *text, bool is_warning)
{
	const struct listener *listener = &((struct fleet *)fleet)->listener;
	listener->on_event(listener->context, NULL, text, is_warning);
}

void fleet_sum_up(struct fleet *fleet)
{
	digest_flush(&fleet->digest, true, tell_digest, fleet);
}

static void on_tick(uv_timer_t *timer)
{
	struct fleet *fleet = timer->data;
	digest_flush(&fleet->digest, false, tell_digest, fleet);
	hash_each(host, fleet->hosts)
		host_tick(host);
	fleet->handlers.on_tick(fleet->handlers.context);
}

static void on_connected(uv_async_t *async)
{
	const struct fleet *fleet = async->data;
	hash_each(host, fleet->hosts)
		host_take_connection(host);
}

void fleet_init(struct fleet *fleet)
{
	transport_init(&fleet->transport);
	fleet->epoch = clock_read(CLOCK_REALTIME) - clock_now();
	uv_timer_init(&fleet->loop->uv, &fleet->tick);
	uv_async_init(&fleet->loop->uv, &fleet->connected, on_connected);
	fleet->tick.data = fleet->connected.data = fleet;
	uv_timer_start(&fleet->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
}

static void say_goodbye(struct fleet *fleet)
{
	hash_each(host, fleet->hosts)
		host_say_goodbye(host);
	int64_t deadline = clock_now() + GOODBYE_TIME;
	hash_each(host, fleet->hosts)
		while (host_is_leaving(host) && clock_now() < deadline)
			loop_turn(fleet->loop, deadline);
}

void fleet_disconnect(struct fleet *fleet)
{
	say_goodbye(fleet);
	hash_each(host, fleet->hosts)
		host_reset(host);
}

void fleet_close(struct fleet *fleet)
{
	uv_close((uv_handle_t *)&fleet->tick, NULL);
	say_goodbye(fleet);
	fleet_sum_up(fleet);
	hash_free(fleet->hosts, host_free);
	uv_close((uv_handle_t *)&fleet->connected, NULL);
	strings_clear(&fleet->warnings);
	strings_clear(&fleet->transport.launcher);
}

int64_t fleet_now(const struct fleet *fleet)
{
	return clock_now() + fleet->epoch;
}

struct host *fleet_find_host(const struct fleet *fleet, const char *name)
{
	struct host *host;
	HASH_FIND_STR(fleet->hosts, name, host);
	return host;
}

struct host *fleet_get_host(struct fleet *fleet, const char *name)
{
	struct host *host = fleet_find_host(fleet, name);
	if (!host) {
		host = host_new(fleet, name);
		HASH_ADD_STR(fleet->hosts, name, host);
	}
	return host;
}

void fleet_note_job(struct fleet *fleet, const char *name, const char *job, const char *login)
{
	cleanup_free char *whole = xstrndup(job, strspn(job, "0123456789+"));
	if (!*whole)
		return;
	struct host *host = fleet_get_host(fleet, name);
	char *noted = login ? xasprintf("%s@%s", whole, login)
			    : xasprintf("%s%s", whole, strchrnul(host->job ?: "", '@'));
	free(host->job);
	host->job = noted;
}

void fleet_forget_job(struct fleet *fleet, const char *name)
{
	string_set(&fleet_get_host(fleet, name)->job, NULL);
}

// Raises the limit on open files, but only as far as needed: programs launched here inherit it.
static void make_room_for(size_t hosts)
{
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur =
		MIN(MAX(files.rlim_cur, (hosts + 16) * DESCRIPTORS_A_HOST), files.rlim_max);
	setrlimit(RLIMIT_NOFILE, &files);
}

void fleet_connect_in_background(struct fleet *fleet, const char *name)
{
	make_room_for(HASH_COUNT(fleet->hosts) + 1);
	host_connect(fleet_get_host(fleet, name), true);
}

static bool is_on_its_way(const struct host *host)
{
	return host->state == HOST_CONNECTING || host->state == HOST_GREETING;
}

struct error *fleet_connect(struct fleet *fleet, const struct strings *names)
{
	make_room_for(HASH_COUNT(fleet->hosts) + names->count);
	array_each(name, names->items, names->count)
		host_connect(fleet_get_host(fleet, *name), false);
	struct folded failures = { 0 };
	for (size_t i = 0; i < names->count; i++) {
		struct host *host = fleet_find_host(fleet, names->items[i]);
		while (is_on_its_way(host) && !fleet->loop->cancelled) {
			loop_progress(fleet->loop, "connecting to %s (%zu of %zu)", host->name,
				      i + 1, names->count);
			loop_turn(fleet->loop, NEVER);
		}
		if (is_on_its_way(host))
			host_cancel(host);
		else if (host->state != HOST_UP)
			folded_add(&failures, host->name, host->failure);
	}
	return error_first(loop_check(fleet->loop), folded_error(&failures));
}

struct error *fleet_reach(struct fleet *fleet, const struct strings *names)
{
	cleanup_error struct error *err = fleet_connect(fleet, names);
	bool is_any_up = false;
	bool is_any_refused = false;
	array_each(name, names->items, names->count) {
		const struct host *host = fleet_find_host(fleet, *name);
		is_any_up |= host->state == HOST_UP;
		is_any_refused |= host->state != HOST_UP && host->is_refused;
	}
	if (!err || err->code == ECANCELED || !is_any_up || is_any_refused)
		return take_ptr(err);
	strings_addf(&fleet->warnings, "%s\n  The other hosts go on.", err->message);
	return NULL;
}

static void tell(struct fleet *fleet, json_t *event, const char *text, bool is_warning)
{
	const char *host_name = json_string_value(json_object_get(event, "host"));
	const struct host *host = host_name ? fleet_find_host(fleet, host_name) : NULL;
	cleanup_free char *with_ranks = NULL;
	if (host && text) {
		with_ranks = rank_names_insert(&host->ranks, text);
		text = with_ranks;
	}
	bool is_told = text && digest_admits(&fleet->digest, host_name, text, is_warning);
	fleet->listener.on_event(fleet->listener.context, event, is_told ? text : NULL, is_warning);
	json_decref(event);
}

void fleet_event(struct fleet *fleet, json_t *event, const char *text)
{
	tell(fleet, event, text, false);
}

void fleet_warning_event(struct fleet *fleet, json_t *event, const char *text)
{
	tell(fleet, event, text, true);
}

void fleet_warn_now(struct fleet *fleet, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	tell(fleet, json_pack("{ss so}", "event", "warning", "message", text_to_json(text)), text,
	     true);
}

void fleet_warn_of(struct fleet *fleet, const char *host, const char *text)
{
	cleanup_free char *whole = xasprintf("%s%s", host, text);
	tell(fleet,
	     json_pack("{ss so so}", "event", "warning", "message", text_to_json(whole), "host",
		       text_to_json(host)),
	     whole, true);
}
