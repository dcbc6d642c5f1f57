// mpit: every MPI call, with its count, bytes, time and partners, by call site.
#define EXPSH_COLLECTOR_SYMBOL collector_mpit
#include <ctype.h>
#include <expsh/collector.h>
#include <strings.h>

#include "base/clock.h"
#include "base/idset.h"
#include "collectors/mpit/calls.h"
#include "collectors/mpit/communicators.h"
#include "collectors/mpit/programs.h"

static const struct expsh_param params[] = {
	{ "stacks", "0", "1 records the whole stack of each call", 0, 1 },
	{ "polls", "1", "0 leaves out MPI_Test, MPI_Iprobe and their kin", 0, 1 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "caller", "", EXPSH_TEXT, EXPSH_KEY, "the function that made the call" },
	{ "partners", "", EXPSH_TEXT, EXPSH_KEY, "the other ranks, in MPI_COMM_WORLD" },
	{ "peer", "rank", EXPSH_INT, EXPSH_KEY, "one of the partners" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls that have returned" },
	{ "bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes sent" },
	{ "seconds", "ns", EXPSH_INT, EXPSH_SUM, "time in MPI" },
	{ "messages", "count", EXPSH_INT, EXPSH_SUM, "messages to each partner" },
	{ "message_bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes for each partner" },
	{ "wall_seconds", "ns", EXPSH_INT, EXPSH_SUM, "wall time" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "partners", EXPSH_ROLE_PARTNERS },
	{ "peer", EXPSH_ROLE_PEER },
	{ "bytes", EXPSH_ROLE_BYTES },
	{ "messages", EXPSH_ROLE_MESSAGES },
	{ "message_bytes", EXPSH_ROLE_MESSAGE_BYTES },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vCalls", "MPI's calls by their callers", "functions,caller;seconds,calls,bytes",
	  "seconds" },
	{ "mpitRanks", "each rank's share of wall time in MPI",
	  "ranks;seconds,wall_seconds,mpi_percent=100*seconds/wall_seconds,calls,bytes",
	  "seconds" },
	{ "mpiMatrix", "who sends to whom", "ranks,peer;bytes,messages", "bytes" },
	{ 0 },
};

struct mpit {
	struct communicators communicators;
	struct idset calling_threads; // by their numbers
	int64_t quiet_time;	      // of the first thread, before any call was seen
};

// What one record has besides its place.
struct traffic {
	const char *partners;
	int64_t calls, bytes, time, messages, message_bytes;
};

static int start(struct expsh_run *run)
{
	if (mpit_hook(run))
		return -1;
	if (!run->agent->number(run, "polls"))
		run->agent->note_loss(
			run, "with polls=0, MPI_Test, MPI_Iprobe and their kin are not counted", 0);
	run->state = NEW(struct mpit, 0);
	return 0;
}

static void stop(struct expsh_run *run)
{
	struct mpit *mpit = run->state;
	communicators_clear(&mpit->communicators);
	idset_clear(&mpit->calling_threads);
	free(mpit);
}

static void cut_suffix(char *name, const char *suffix)
{
	if (ends_with(name, suffix))
		name[strlen(name) - strlen(suffix)] = '\0';
}

// Returns the standard's name for any binding's symbol: MPI_Send for pmpi_send_f08ts_.
static char *name_function(const char *symbol)
{
	const char *rest = strchr(symbol, '_');
	char *name = xasprintf("MPI_%s", rest ? rest + 1 : symbol);
	static const char *const suffixes[] = { "_", "_", "_large", "_f08ts", "_f08" };
	array_each(suffix, suffixes, LENGTH(suffixes))
		cut_suffix(name, *suffix);
	name[strlen("MPI_")] = (char)toupper((unsigned char)name[strlen("MPI_")]);
	return name;
}

static void record(struct expsh_run *run, const struct expsh_event *event,
		   const struct traffic *traffic)
{
	cleanup_free char *function = name_function(event->name);
	struct expsh_origin origin = *event->origin;
	origin.callee = event->address;
	origin.callee_name = function;
	uint32_t peer;
	const union expsh_value values[] = {
		{ .s = event->caller_name },
		{ .s = traffic->partners },
		{ .i = id_parse(traffic->partners, &peer) ? (int64_t)peer : -1 },
		{ .i = traffic->calls },
		{ .i = traffic->bytes },
		{ .i = traffic->time },
		{ .i = traffic->messages },
		{ .i = traffic->message_bytes },
		{ .i = 0 },
	};
	run->agent->emit_at(run, &origin, values);
}

// A list of ranks that is too long for one text has further records, with only their messages.
static void record_collective(struct expsh_run *run, const struct expsh_event *event,
			      const struct strings *lists, struct traffic traffic)
{
	if (!lists->count)
		record(run, event,
		       &(struct traffic){ "", traffic.calls, traffic.bytes, traffic.time, 0, 0 });
	array_each(list, lists->items, lists->count) {
		traffic.partners = *list;
		record(run, event, &traffic);
		traffic = (struct traffic){ .messages = traffic.messages,
					    .message_bytes = traffic.message_bytes };
	}
}

// A negative index is MPI_PROC_NULL for a send, and MPI_ANY_SOURCE for a receive.
static void record_with_one(struct expsh_run *run, const struct expsh_event *event,
			    const struct communicator *communicator, struct traffic traffic)
{
	enum route_kind kind = event->keys[KEY_ROUTE] & (ROUTE_KINDS - 1);
	int64_t index = (event->keys[KEY_ROUTE] - kind) / ROUTE_KINDS;
	int64_t rank = communicator_rank(communicator, index);
	cleanup_free char *number = xasprintf("%jd", (intmax_t)rank);
	traffic.partners = number;
	if (index < 0) {
		traffic.partners = kind == ROUTE_FROM ? "unknown" : "";
		traffic.bytes = 0;
	} else if (rank < 0) {
		traffic.partners = "another world";
	}
	bool is_own_share = kind == ROUTE_SHARE && index == communicator->own_index;
	if (kind == ROUTE_FROM || rank < 0 || is_own_share) {
		traffic.messages = 0;
		traffic.message_bytes = 0;
	}
	record(run, event, &traffic);
}

// The traffic comes with the messages that it would have if each partner got all its bytes.
static void take_call(struct expsh_run *run, const struct expsh_event *event,
		      struct traffic traffic)
{
	struct mpit *mpit = run->state;
	if (event->thread >= 0)
		idset_add(&mpit->calling_threads, event->thread, event->thread);
	enum route_kind kind = event->keys[KEY_ROUTE] & (ROUTE_KINDS - 1);
	struct communicator *communicator =
		communicators_find(&mpit->communicators, event->keys[KEY_COMMUNICATOR]);
	if (kind == ROUTE_NONE || kind == ROUTE_UNKNOWN || !communicator) {
		if (kind != ROUTE_NONE && traffic.calls)
			run->agent->note_loss(
				run,
				"calls may have sent something that is in neither the "
				"bytes nor the matrix; their partners are \"unknown\"",
				traffic.calls);
		record(run, event,
		       &(struct traffic){ .partners = kind == ROUTE_NONE ? "" : "unknown",
					  .calls = traffic.calls,
					  .time = traffic.time });
		return;
	}
	if (kind < ROUTE_TO_ALL || kind > ROUTE_WITH_ALL) {
		record_with_one(run, event, communicator, traffic);
		return;
	}
	if (kind == ROUTE_SPLIT)
		traffic.message_bytes /= MAX(communicator->size, 1);
	if (kind == ROUTE_WITH_ALL) {
		traffic.messages = 0;
		traffic.message_bytes = 0;
	}
	record_collective(run, event, communicator_partners(communicator, kind == ROUTE_TO_LATER),
			  traffic);
}

static int on_sums(struct expsh_run *run, const struct expsh_event *event)
{
	enum route_kind kind = event->keys[KEY_ROUTE] & (ROUTE_KINDS - 1);
	if (kind == ROUTE_UNKNOWN_REQUESTS) {
		run->agent->note_loss(
			run,
			"persistent requests were started that are collectives or older "
			"than the attach; what they sent is not counted",
			event->sum);
		return 0;
	}
	bool is_part = kind == ROUTE_SHARE || kind == ROUTE_STARTED;
	take_call(run, event,
		  (struct traffic){ .calls = is_part ? 0 : event->count,
				    .bytes = event->bytes,
				    .time = event->sum,
				    .messages = event->count,
				    .message_bytes = event->bytes });
	return 0;
}

static int on_return(struct expsh_run *run, const struct expsh_event *event)
{
	int64_t bytes = event->keys[KEY_BYTES];
	take_call(run, event,
		  (struct traffic){ .calls = 1,
				    .bytes = bytes,
				    .time = event->sum,
				    .messages = 1,
				    .message_bytes = bytes });
	return 0;
}

static int on_open_call(struct expsh_run *run, const struct expsh_event *event)
{
	if (!event->is_nested)
		take_call(run, event, (struct traffic){ .time = event->duration });
	return 0;
}

static int on_entry(struct expsh_run *run, const struct expsh_event *event)
{
	struct mpit *mpit = run->state;
	communicators_take(&mpit->communicators, event);
	return 0;
}

static void note_quiet_start(struct expsh_run *run, int64_t duration)
{
	struct mpit *mpit = run->state;
	if (mpit->calling_threads.count || mpit->quiet_time >= SECOND)
		return;
	mpit->quiet_time += duration;
	if (mpit->quiet_time >= SECOND)
		run->agent->note_loss(
			run,
			"processes began no MPI call in their first second; a call that "
			"is older than the attach is not counted, but expStack shows it",
			1);
}

// The wall time is that of the first thread, and of each other one from its first call on.
static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	struct mpit *mpit = run->state;
	bool is_first_thread = event->tid == event->pid;
	if (is_first_thread)
		note_quiet_start(run, event->duration);
	if (!is_first_thread && !idset_contains(&mpit->calling_threads, event->thread))
		return 0;
	const union expsh_value values[] = {
		{ .s = "" }, { .s = "" }, { .i = -1 },
		{ .i = 0 },  { .i = 0 },  { .i = 0 },
		{ .i = 0 },  { .i = 0 },  { .i = event->duration },
	};
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "mpit", .summary = "every MPI call, with its bytes, time and partners",
		.params = params, .on_return = on_return, .fields = fields, .roles = roles,
		.views = views, .start = start, .stop = stop, .on_sums = on_sums,
		.on_open_call = on_open_call, .on_entry = on_entry, .on_timer = on_timer);
