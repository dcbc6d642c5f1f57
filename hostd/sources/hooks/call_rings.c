// The perf events of a hooked thread, and their rings.
#include "hostd/sources/hooks/call_rings.h"

#include "hostd/kernel/access.h"
#include "hostd/sources/hooks/choose.h"
#include "hostd/sources/hooks/hardware_event.h"
#include "hostd/sources/hooks/sites.h"
#include "hostd/sources/hooks/uprobe.h"

// One thread's perf event at one site.
struct call_ring {
	struct ring ring;
	struct hook *hook;
	uint64_t address;
	const struct hook_mechanism *mechanism;
	int64_t cost; // of a hit
};

// Views count the threads that could not be hooked. The user hears of the first at once.
static void report_unhooked(struct hooks *hooks, struct hook *hook, int code)
{
	cleanup_free char *why = NULL;
	const char *advice = "";
	if (code == ENOSPC) {
		why = xstrdup("a thread's hardware breakpoints are all in use");
		advice = "\n  A thread has four. Clear a probe or a breakpoint and try again, or "
			 "name all the places in one probe, which then stops threads at each hit.";
	} else {
		why = access_explain_perf(code);
	}
	cleanup_free char *reason =
		xasprintf("threads could not be hooked, and their calls are missing: %s", why);
	source_note_loss(&hooks->source, reason, 1);

	if (hook->warned_of_threads)
		return;
	hook->warned_of_threads = true;
	source_warn(&hooks->source,
		    "%s will not count the calls of %s in some or all threads: %s%s",
		    hooks->source.subscription->wanted->name, hook_name(hook), why, advice);
}

// Sets ring->mechanism, and returns its perf event; or -1, and sets errno.
static int open_event(const struct hooks *hooks, pid_t tid, const Wire__Site *site,
		      struct call_ring *ring)
{
	ring->mechanism = hooks_choose(hooks, site);
	int fd = ring->mechanism->open_event(hooks, tid, site);
	if (fd >= 0 || ring->mechanism != &uprobe_mechanism)
		return fd;
	ring->mechanism = &hardware_event_mechanism;
	return ring->mechanism->open_event(hooks, tid, site);
}

// Returns 0 or an errno. Near the limit of locked memory, the ring is smaller than is wanted.
static int open_ring(const struct hooks *hooks, pid_t tid, const Wire__Site *site,
		     struct call_ring *ring)
{
	cleanup_close int fd = open_event(hooks, tid, site, ring);
	if (fd < 0)
		return errno;
	int code = ENOMEM;
	for (size_t pages = ring->mechanism->ring_pages(hooks); pages && code == ENOMEM; pages /= 2)
		code = ring_map(&ring->ring, fd, pages);
	ring->ring.has_calls = true;
	ring->ring.has_stacks = site->n_operands > 0; // which is how all registers are recorded
	ring->cost = ring->mechanism->cost();
	return code;
}

static void hook_site(struct hooks *hooks, struct hook *hook, const Wire__Site *site,
		      struct thread *thread)
{
	struct call_ring ring = { .hook = hook, .address = site->address };
	int code = open_ring(hooks, thread->tid, site, &ring);
	if (code == ESRCH) // the thread has ended
		return;
	if (code) {
		report_unhooked(hooks, hook, code);
		return;
	}
	struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	array_push(hooked->rings, hooked->ring_count, ring);
	hooks->source.process->facilities->call_ring_bytes += ring.ring.size;
	hooked->mechanism = ring.mechanism;
	bool is_uprobe = ring.mechanism == &uprobe_mechanism;
	if (is_uprobe)
		hooks->uprobe_count++;

	if (!site->semaphore || hook->needs_semaphores)
		return;
	if (!is_uprobe || !uprobe_has_raised_semaphore(hooks, site))
		sites_raise_semaphores(hooks, hook);
}

void call_rings_open(struct hooks *hooks, struct thread *thread)
{
	array_each(hook, hooks->items, hooks->count)
		array_each(site, hook->located->sites, hook->located->n_sites)
			hook_site(hooks, hook, *site, thread);
}

void call_rings_close(struct hooks *hooks, struct thread *thread)
{
	struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	array_each(ring, hooked->rings, hooked->ring_count) {
		if (ring->mechanism == &uprobe_mechanism)
			hooks->uprobe_count--;
		hooks->source.process->facilities->call_ring_bytes -= ring->ring.size;
		ring_unmap(&ring->ring);
	}
	free(take_ptr(hooked->rings));
	hooked->ring_count = 0;
}

void call_rings_drain(struct hooks *hooks, struct thread *thread, struct records *ret)
{
	struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	for (size_t i = 0; i < hooked->ring_count; i++)
		ring_drain(&hooked->rings[i].ring, &hooks->source, (int)i, ret);
}

void call_rings_on_record(struct hooks *hooks, struct thread *thread, const struct record *record,
			  int64_t time)
{
	const struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	if ((size_t)record->ring >= hooked->ring_count) // it has been closed since the drain
		return;
	const struct call_ring *ring = &hooked->rings[record->ring];
	int64_t args[LENGTH(record->args)];
	memcpy(args, record->args, sizeof(args));
	Wire__Event *hit = BODY(Event, event, .kind = WIRE__EVENT__KIND__ENTRY,
				.stamp = BODY(Stamp, stamp, .time = time), .address = ring->address,
				.caller = record->caller, .cpu_time = ring->cost, .args = args,
				.n_args = LENGTH(args));
	// A record with all registers has the return address in its copy of the stack.
	if (record->snapshot && record->snapshot->stack.len == sizeof(hit->caller))
		memcpy(&hit->caller, record->snapshot->stack.data, sizeof(hit->caller));
	sites_emit_hit(hooks, ring->hook, thread, hit, record->snapshot);
}
