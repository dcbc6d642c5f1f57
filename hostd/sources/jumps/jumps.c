// One experiment's use of jumps in one process, and the agent's answer to doorbells.
#include <stdatomic.h>
#include <utlist.h>

#include "hostd/code/stub_sites.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"
#include "hostd/sources/jumps/state.h"

#define REMINDER_INTERVAL (5 * MILLISECOND)
// How long the agent waits for the tracer to report an announced exec, before it warns of a gap.
#define LONGEST_EXEC (5 * SECOND)
// After this long, a thread that cannot be traced goes on without the agent.
#define LONGEST_REFUSAL (300 * MILLISECOND)

enum {
	MOST_SLACK_SITES = 4
};

static struct process_jumps *state_of(struct process *process)
{
	if (!process->jumps)
		process->jumps = NEW(struct process_jumps, 0);
	return process->jumps;
}

// Experiments that have the same process share its segment.
static struct error *get_shared(struct process *process, struct shared **ret)
{
	struct facilities *facilities = process->facilities;
	array_each(other, facilities->processes, facilities->process_count) {
		const struct process_jumps *theirs = (*other)->jumps;
		if (theirs && theirs->shared && (*other)->pid == process->pid &&
		    (*other)->start == process->start) {
			theirs->shared->references++;
			*ret = theirs->shared;
			return NULL;
		}
	}
	TRY(shared_open(process, ret));
	LL_PREPEND(facilities->segments, *ret);
	return NULL;
}

struct error *jumps_open(struct process *process, struct shared **ret)
{
	struct process_jumps *jumps = state_of(process);
	if (jumps->refusal && jumps->was_trusted != process->wanted->trusts_seccomp)
		free(take_ptr(jumps->refusal));
	if (jumps->refusal)
		return error_new("%s", jumps->refusal);
	// Another tool may trace a process for a while, which does not disturb its jumps.
	TRY(eligibility_check(process, !jumps->is_in_use));
	if (!jumps->shared) {
		TRY(get_shared(process, &jumps->shared));
		struct error *err = stops_compile(jumps);
		if (err) {
			jumps->refusal = xstrdup(err->message);
			return err;
		}
	}
	*ret = jumps->shared;
	return NULL;
}

const char *jumps_failure_at(const struct process *process, uint64_t address)
{
	struct point_failure *failure;
	HASH_FIND(hh, process->jumps->failures, &address, sizeof(address), failure);
	return failure ? failure->reason : NULL;
}

void jumps_add_point(struct source_plan *plan, Wire__Site *site, uint32_t action)
{
	site->action = action;
	array_push(plan->points.items, plan->points.count, site);
}

void jumps_offer_detour(struct process *process, Wire__Site *site)
{
	Wire__Site *point = NULL;
	cleanup_error struct error *err =
		points_at(&process->facilities->layouts, &process->space, site->address, &point);
	if (err)
		site->jump_failure = xstrdup(err->message);
	else
		site->detour = take_ptr(point->detour);
	message_free(point);
}

static void refuse(struct process *process, const char *why)
{
	string_set(&process->jumps->refusal, why);
	process->jumps->was_trusted = process->wanted->trusts_seccomp;
}

static bool has_entered_sandbox(const struct process_jumps *jumps)
{
	return LOAD(jumps->shared->segment->stops_seen) & WAIT_AT_SANDBOX;
}

void jumps_begin_plan(struct process *process)
{
	struct process_jumps *jumps = process->jumps;
	if (!jumps || !jumps->shared)
		return;
	if (has_entered_sandbox(jumps) && !jumps->refusal)
		refuse(process, "it has restricted its own system calls or its clock since");
	if (LOAD(jumps->shared->segment->stops_seen) & WAIT_AT_EXEC)
		jumps->expects_exec = true;
}

static void add_slack(const struct space *space, Wire__Jumps *request)
{
	array_each(region, space->regions, space->count) {
		uint64_t address = stub_site_after_code(region);
		if (!address || request->n_slack == MOST_SLACK_SITES)
			continue;
		array_push(request->slack, request->n_slack,
			   NEW_BODY(Site, site, .address = address, .inode = region->inode,
				    .offset = region_offset(region, address)));
	}
}

// Returns false if the loader's function can have no jump.
static bool add_loader_points(struct process *process, struct source_plan *plan,
			      const struct sites *loaders)
{
	array_each(site, loaders->items, loaders->count)
		if (!(*site)->detour || jumps_failure_at(process, (*site)->address))
			return false;
	array_each(site, loaders->items, loaders->count)
		jumps_add_point(plan, message_copy(*site), process->jumps->stops.libraries);
	return true;
}

// Whether the plan is sure to put a jump in the process. An unconditional breakpoint needs one only
// if it gets no hardware breakpoint.
static bool expects_jumps(const struct source_plan *plan)
{
	array_each(breakpoint, plan->plan->breakpoints, plan->plan->n_breakpoints)
		if ((*breakpoint)->prefers_jump)
			return true;
	return plan->has_jumps || (plan->plan->n_breakpoints && !perf_allows_breakpoints());
}

// The guards must be in place before the program runs, so the loader is watched until it has
// brought the C library.
static void add_guards(struct process *process, struct source_plan *plan, struct sites *loaders)
{
	if (!stops_add_guards(process, plan) && !loaders->count)
		locate_loader(&process->space, loaders);
}

static bool has_breakpoints_in_code(const Wire__Plan *plan)
{
	array_each(breakpoint, plan->breakpoints, plan->n_breakpoints)
		if ((*breakpoint)->hook || *(*breakpoint)->location)
			return true;
	return false;
}

void jumps_finish_plan(struct process *process, struct source_plan *plan, struct sites *loaders)
{
	struct shared *shared = NULL;
	cleanup_error struct error *err = NULL;
	if (plan->has_jumps || has_breakpoints_in_code(plan->plan) || loaders->count ||
	    plan->waits.count)
		err = jumps_open(process, &shared);
	struct process_jumps *jumps = state_of(process);
	jumps->is_in_use = shared && plan->has_jumps;
	if (err && process->wanted->hooking <= WIRE__HOOKING__JUMP && !process->wanted->nopatch)
		plan->plan->jump_refusal = xstrdup(err->message);
	if (!shared) {
		jumps_plan_nothing(process);
		return;
	}
	stops_plan_breakpoints(process, plan->plan);
	if (expects_jumps(plan))
		add_guards(process, plan, loaders);
	array_each(site, loaders->items, loaders->count)
		jumps_offer_detour(process, *site);
	array_each(site, plan->waits.items, plan->waits.count)
		jumps_offer_detour(process, *site);
	// With only jumps, the process need not stay traced.
	if (plan->has_jumps && add_loader_points(process, plan, loaders))
		sites_clear(loaders);

	Wire__Jumps *request =
		NEW_BODY(Jumps, jumps, .segment = shared->id, .lease = shared->lease,
			 .thread_count = shared->thread_count, .always_stop = jumps->stops.always,
			 .trusts_seccomp = process->wanted->trusts_seccomp,
			 .consults = plan->points.count > 0, .points = take_ptr(plan->points.items),
			 .n_points = plan->points.count);
	plan->points.count = 0;
	if (!jumps->is_in_use)
		jumps->segment_seen_at = 0;
	add_slack(&process->space, request);
	STORE(shared->segment->clock, locate_in_vdso(&process->space, ARCH_VDSO_CLOCK));
	STORE(shared->segment->counter_scale, counter_scale());
	shared_describe_python(shared, &process->space);
	plan->plan->jumps = request;
	plan->plan->births |= jumps->expects_exec;
}

void jumps_plan_nothing(struct process *process)
{
	if (!process->jumps)
		return;
	process->jumps->is_in_use = false;
	stops_plan_breakpoints(process, BODY(Plan, plan));
}

bool jumps_on_placed(struct process *process, const Wire__Placed *placed)
{
	struct process_jumps *jumps = process->jumps;
	if (!jumps || !jumps->shared)
		return false;
	bool is_news = *placed->jump_refusal && !jumps->refusal;
	if (is_news)
		refuse(process, placed->jump_refusal);
	array_each(each, placed->failures, placed->n_failures) {
		if (jumps_failure_at(process, (*each)->address))
			continue;
		struct point_failure *failure =
			NEW(struct point_failure, .address = (*each)->address,
			    .reason = xstrdup((*each)->reason));
		HASH_ADD(hh, jumps->failures, address, sizeof(failure->address), failure);
		is_news = true;
	}
	return is_news;
}

static void failure_free(struct point_failure *failure)
{
	free(failure->reason);
	free(failure);
}

void jumps_on_exec(struct process *process)
{
	struct process_jumps *jumps = process->jumps;
	if (!jumps)
		return;
	hash_free(jumps->failures, failure_free);
	jumps->expects_exec = false;
	jumps->segment_seen_at = 0;
	if (!jumps->shared)
		return;
	__atomic_and_fetch(&jumps->shared->segment->stops_seen, ~WAIT_AT_EXEC, __ATOMIC_ACQ_REL);
	// The new program needs its jumps, even if its plan is the same as the old one's.
	message_free(take_ptr(process->plan));
}

static bool has_segment(const struct process *process)
{
	const struct segment *segment = process->jumps->shared->segment;
	struct segment_identity there;
	return memory_read(task_find_alive(process->pid), segment->address, &there,
			   sizeof(there)) == sizeof(there) &&
	       !memcmp(&there, &segment->identity, sizeof(there));
}

const char *jumps_review(struct process *process)
{
	struct process_jumps *jumps = process->jumps;
	if (!jumps || !jumps->is_in_use || jumps->refusal)
		return NULL;
	if (LOAD(jumps->shared->segment->is_silenced))
		return "hits may be missing from just after the process entered a sandbox";
	if (has_segment(process)) {
		jumps->segment_seen_at = clock_now();
		return NULL;
	}
	if (!jumps->segment_seen_at || !task_find_alive(process->pid))
		return NULL;
	// The tracer reports an exec that it has been told of, but only once the program is loaded.
	if (jumps->expects_exec && clock_now() - jumps->segment_seen_at < LONGEST_EXEC)
		return NULL;
	space_refresh(&process->space);
	jumps_on_exec(process);
	return "hits may be missing from just after an exec";
}

// Returns whether any thread waits.
static bool remind_tracer(struct shared *shared, struct channel *tracer)
{
	bool is_anyone_waiting = false;
	int64_t now = clock_now();
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		const struct thread_area *area = &shared->segment->threads[i];
		struct area_watch *watch = &shared->watches[i];
		pid_t tid = LOAD(shared->segment->owners[i]);
		if (tid <= 0 || !LOAD(area->stop))
			continue;
		is_anyone_waiting = true;
		if (area->stop_count != watch->stop_count) {
			watch->stop_count = area->stop_count;
			watch->stopped_since = now;
		} else if (now < shared->next_reminder) {
			continue;
		}
		Wire__Waiting *waiting =
			BODY(Waiting, waiting, .pid = shared->pid, .tid = tid,
			     .is_last_try = now - watch->stopped_since > LONGEST_REFUSAL);
		channel_send(tracer, MESSAGE(WAITING, waiting, waiting));
	}
	return is_anyone_waiting;
}

static bool does_anyone_need_room(const struct shared *shared)
{
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		const struct thread_area *area = &shared->segment->threads[i];
		if (!LOAD(shared->segment->owners[i]))
			continue;
		if (LOAD(area->is_waiting) || LOAD(area->tables[!(area->table & 1)].used) ||
		    LOAD(area->ring_head) != area->ring_tail)
			return true;
	}
	return LOAD(shared->segment->wants_sweep);
}

int64_t jumps_work(struct facilities *facilities)
{
	int64_t wake = NEVER;
	for (struct shared *shared = facilities->segments; shared; shared = shared->next) {
		bool is_rung = atomic_exchange(&shared->is_rung, false);
		bool is_due =
			shared->next_reminder != NEVER && clock_now() >= shared->next_reminder;
		if (is_rung || is_due) {
			if (!remind_tracer(shared, facilities->tracer))
				shared->next_reminder = NEVER;
			else if (is_due || shared->next_reminder == NEVER)
				shared->next_reminder = clock_now() + REMINDER_INTERVAL;
		}
		if (is_rung && does_anyone_need_room(shared))
			shared_drain(shared, LOAD(shared->segment->wants_sweep));
		wake = MIN(wake, shared->next_reminder);
	}
	return wake;
}

void jumps_release(struct process *process)
{
	cleanup_free struct process_jumps *jumps = take_ptr(process->jumps);
	if (!jumps)
		return;
	stops_clear(jumps);
	hash_free(jumps->failures, failure_free);
	free(jumps->refusal);
	if (!jumps->shared || --jumps->shared->references)
		return;
	LL_DELETE(process->facilities->segments, jumps->shared);
	shared_close(jumps->shared);
}
