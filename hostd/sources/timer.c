// The source of timer events: one at each interval for each covered thread, or one for the host.
#include "hostd/sources/source.h"

struct timer {
	struct source source;
	int64_t next;
};

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->interval != 0;
}

static struct error *open_timer(struct source *source)
{
	source->mechanism = "a timer";
	return NULL;
}

static void emit(struct source *source, struct thread *thread, Wire__Stamp *stamp)
{
	stamp->time = clock_now();
	source_emit(source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__TIMER, .stamp = stamp));
}

static void open_thread(struct source *source, struct thread *thread)
{
	if (!source->wants->once_a_host && !thread->ended)
		emit(source, thread, BODY(Stamp, stamp, .first = true));
}

static void close_thread(struct source *source, struct thread *thread)
{
	if (!source->wants->once_a_host && !thread->ended)
		emit(source, thread, BODY(Stamp, stamp, .last = true));
}

// Of an experiment's processes on this host that have the collector, the first speaks for the host.
static bool speaks_for_host(const struct source *source)
{
	source_each_peer(peer, source) {
		if (peer->process->journal == source->process->journal &&
		    peer->subscription->wanted->id == source->subscription->wanted->id)
			return peer == source;
	}
	return false;
}

static void fire(struct source *source)
{
	if (source->wants->once_a_host) {
		if (speaks_for_host(source))
			emit(source, &source->process->host, BODY(Stamp, stamp));
		return;
	}
	hash_each(thread, source->process->threads)
		if (source_covers(source, thread))
			emit(source, thread, BODY(Stamp, stamp));
}

static int64_t poll_timer(struct source *source, bool exact)
{
	(void)exact;
	struct timer *timer = (struct timer *)source;
	int64_t interval = source->wants->interval;
	int64_t now = clock_now();
	if (now >= timer->next) {
		// Ticks that were missed are not made up for.
		timer->next = MAX(timer->next, now - interval / 2) + interval;
		fire(source);
	}
	return timer->next;
}

const struct source_type timer_source = {
	.position = 10,
	.size = sizeof(struct timer),
	.serves_hosts = true,
	.is_wanted = is_wanted,
	.open = open_timer,
	.open_thread = open_thread,
	.close_thread = close_thread,
	.poll = poll_timer,
};
