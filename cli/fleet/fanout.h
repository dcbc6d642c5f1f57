// Requests that go to many hosts at once, and the wait for their replies.
#pragma once

#include "cli/fleet/host.h"

struct call {
	struct fanout *fanout;
	struct host *host;
	uint64_t id;
	void *subject;	    // whatever the sender wants to find again with the reply
	Wire__Reply *reply; // NULL until it has come, and for a host that was lost
	bool pending;
	struct call *prev, *next; // in the host's list, while pending
};

struct fanout {
	struct fleet *fleet;
	struct call **calls;
	size_t count, pending;
	// A lost host is no error: its loss has been reported already, and the others' work stands.
	bool bears_losses;
	bool skips_silent; // hosts that have stopped answering are not waited for
	void (*then)(struct fanout *fanout);
	void *context;
};

struct fanout *fanout_new(struct fleet *fleet);
void fanout_free(struct fanout *fanout);

DEFINE_CLEANUP(struct fanout *, fanout_free)
#define cleanup_fanout CLEANUP(fanout_free)

void fanout_send(struct fanout *fanout, struct host *host, const Wire__Message *request,
		 void *subject);
// Waits for all replies. Their warnings join the fleet's, and their errors are folded into one.
struct error *fanout_wait(struct fanout *fanout, const char *label);
// Calls back when all replies have come, which may be at once. The callback owns the fanout.
void fanout_then(struct fanout *fanout, void (*then)(struct fanout *), void *context);
// Adds the replies' warnings to the list, and returns their errors folded into one.
struct error *fanout_outcome(const struct fanout *fanout, struct strings *warnings);
// One request to one host. The reply is the caller's to free.
struct error *fanout_ask(struct host *host, const Wire__Message *request, const char *label,
			 Wire__Reply **ret);

// Called by host.c. The fanout takes over the reply.
void fanout_on_reply(struct host *host, uint64_t id, Wire__Reply *reply);
void fanout_host_lost(struct host *host);
