// Requests that go to many hosts at once.
#include "cli/fleet/fanout.h"

#include <utlist.h>

#include "cli/fleet/folded.h"

// A host that is gone is noticed sooner, by its heartbeat. This is for one that is merely stuck.
#define REPLY_TIMEOUT (120 * SECOND)

struct fanout *fanout_new(struct fleet *fleet)
{
	return NEW(struct fanout, .fleet = fleet);
}

void fanout_free(struct fanout *fanout)
{
	array_each(each, fanout->calls, fanout->count) {
		struct call *call = *each;
		if (call->pending)
			DL_DELETE(call->host->calls, call);
		message_free(call->reply);
		free(call);
	}
	free(fanout->calls);
	free(fanout);
}

void fanout_send(struct fanout *fanout, struct host *host, const Wire__Message *request,
		 void *subject)
{
	struct call *call =
		NEW(struct call, .fanout = fanout, .host = host, .id = ++host->last_call,
		    .subject = subject, .pending = host->state == HOST_UP);
	array_push(fanout->calls, fanout->count, call);
	if (!call->pending)
		return;
	fanout->pending++;
	DL_APPEND(host->calls, call);
	Wire__Message numbered = *request;
	numbered.id = call->id;
	host_send(host, &numbered);
}

static void finish(struct call *call, Wire__Reply *reply)
{
	struct fanout *fanout = call->fanout;
	DL_DELETE(call->host->calls, call);
	call->pending = false;
	call->reply = reply;
	fanout->pending--;
	if (!fanout->pending && fanout->then)
		fanout->then(fanout);
}

void fanout_on_reply(struct host *host, uint64_t id, Wire__Reply *reply)
{
	struct call *call;
	DL_SEARCH_SCALAR(host->calls, call, id, id);
	if (call)
		finish(call, reply);
	else
		message_free(reply); // its command was interrupted
}

void fanout_host_lost(struct host *host)
{
	while (host->calls)
		finish(host->calls, NULL);
}

void fanout_then(struct fanout *fanout, void (*then)(struct fanout *), void *context)
{
	fanout->then = then;
	fanout->context = context;
	if (!fanout->pending)
		then(fanout);
}

static void add_message(struct folded *messages, const struct host *host, const char *text)
{
	cleanup_free char *with_ranks = rank_names_insert(&host->ranks, text);
	folded_add(messages, host->name, with_ranks);
}

struct error *fanout_outcome(const struct fanout *fanout, struct strings *warnings)
{
	struct folded errors = { 0 };
	struct folded remarks = { 0 };
	array_each(each, fanout->calls, fanout->count) {
		const struct call *call = *each;
		const char *host = call->host->name;
		if (call->pending) {
			folded_add(&errors, host, "the agent has not replied in time");
		} else if (!call->reply) {
			if (!fanout->bears_losses)
				folded_add(&errors, host,
					   call->host->failure ?: "the host is lost");
		} else {
			if (*call->reply->error)
				add_message(&errors, call->host, call->reply->error);
			array_each(warning, call->reply->warnings, call->reply->n_warnings)
				add_message(&remarks, call->host, *warning);
		}
	}
	folded_take(&remarks, warnings);
	return folded_error(&errors);
}

static bool is_awaited(const struct call *call)
{
	if (call->fanout->skips_silent && host_is_silent(call->host))
		return false;
	return call->pending;
}

struct error *fanout_wait(struct fanout *fanout, const char *label)
{
	struct loop *loop = fanout->fleet->loop;
	int64_t deadline = fanout->fleet->replies_due ?: clock_now() + REPLY_TIMEOUT;
	for (size_t i = 0; i < fanout->count; i++) {
		const struct call *call = fanout->calls[i];
		while (is_awaited(call) && clock_now() < deadline) {
			TRY(loop_check(loop));
			loop_progress(loop, "%s: waiting for %s", label, call->host->name);
			loop_turn(loop, deadline);
		}
	}
	return fanout_outcome(fanout, &fanout->fleet->warnings);
}

struct error *fanout_ask(struct host *host, const Wire__Message *request, const char *label,
			 Wire__Reply **ret)
{
	cleanup_fanout struct fanout *fanout = fanout_new(host->fleet);
	fanout_send(fanout, host, request, NULL);
	TRY(fanout_wait(fanout, label));
	*ret = take_ptr(fanout->calls[0]->reply);
	return NULL;
}
