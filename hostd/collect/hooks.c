// Gets runs the calls of functions.
#include "hostd/collect/hooks.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "hostd/arch/arch.h"
#include "hostd/collect/hookcost.h"
#include "hostd/collect/semaphores.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/perf.h"
#include "hostd/symbols/image.h"
#include "hostd/symbols/locate.h"
#include "hostd/symbols/operand.h"

enum {
	// The kernel takes tens of milliseconds to remove each uprobe.
	MOST_UPROBES = 8,
	MOST_RING_PAGES = 128,
	UPROBE_RING_PAGES = 2048, // they can come a million a second
	HOOK_BIT = 1U << 30,	  // sets their ids apart from the user's breakpoints
};

struct hook {
	Wire__Breakpoint *located;
	uint64_t missed;
	bool warned;
	bool warned_of_threads;
	bool needs_semaphores; // the kernel does not raise them for all of its events
	struct semaphores raised;
};

// One thread's event at one site.
struct probe {
	struct ring ring;
	size_t hook;
	uint64_t address;
	bool is_uprobe;
	int64_t cost;
};

static uint32_t id_of(const struct run *run, size_t index)
{
	return HOOK_BIT | (run->wanted->id * HOOKS_A_COLLECTOR + index);
}

static struct error *relocate(struct run *run, size_t index, bool *may_change)
{
	struct sites sites = { 0 };
	struct error *err = locate_hook(&run->process->space, run->wants->hooks[index], &sites);
	message_free(run->hooks[index].located);
	run->hooks[index].located = NEW_BODY(Breakpoint, breakpoint, .id = id_of(run, index),
					     .sites = sites.items, .n_sites = sites.count);
	*may_change |= sites.may_change;
	return err;
}

static const char *hook_name(const Wire__Hook *hook)
{
	return hook->is_probe && *hook->marker ? hook->marker : hook->function;
}

static void warn_of_pending(struct run *run, const Wire__Hook *hook)
{
	bool is_marker = hook->is_probe && *hook->marker;
	cleanup_buffer struct buffer text = { 0 };
	buffer_printf(&text, "%s: no code that is loaded has %s%s; ", run->description->name,
		      is_marker ? "the marker " : "", hook_name(hook));
	if (run->process->wanted->nostop)
		buffer_printf(&text, "its calls will not be counted, as -v nostop forbids waiting "
				     "for a library");
	else
		buffer_printf(&text,
			      "it is hooked if a library brings it\n  Each load of a library "
			      "now waits for a search of the symbols. That can add seconds "
			      "to the start of a program with many, such as an MPI job.");
	if (hook->is_probe && !*hook->library && !run->process->wanted->nostop)
		buffer_printf(&text, " Naming the library in the probe shortens the search.");
	if (is_marker)
		buffer_printf(&text, "\n  A function's probes end in :entry or :return.");
	strings_add(&run->process->warnings, buffer_text(&text));
}

static struct error *review_new(struct run *run, size_t index)
{
	const Wire__Hook *hook = run->wants->hooks[index];
	const Wire__Breakpoint *located = run->hooks[index].located;
	struct process *process = run->process;
	bool is_marker = hook->is_probe && *hook->marker;
	if (!is_marker)
		locate_mention_copies(&process->space, hook->function, located, &process->warnings);
	if (!located->n_sites)
		warn_of_pending(run, hook);
	run->hooks_stop |= hook->returns || hook->copies || hook->with_stack || hook->strings ||
			   (is_marker && !located->n_sites);
	array_each(site, located->sites, located->n_sites) {
		if ((*site)->semaphore && process->wanted->nopatch)
			return error_new("the marker %s is switched on by writing to the program, "
					 "which -v nopatch forbids",
					 (*site)->marker);
		for (size_t i = 0; i < (*site)->n_operands; i++) {
			cleanup_free char *lack =
				xasprintf("arg%zu of the marker %s cannot be read, and is 0", i,
					  (*site)->marker);
			run->hooks_stop |= (*site)->operands[i]->is_memory;
			if (!(*site)->operands[i]->size)
				strings_add_once(&process->warnings, lack);
		}
	}
	return NULL;
}

struct error *hooks_start(struct run *run)
{
	const Wire__Wants *wants = run->wants;
	if (!wants->n_hooks)
		return NULL;
	run->hooks = xcalloc(wants->n_hooks, sizeof(*run->hooks));
	space_refresh(&run->process->space);
	size_t sites = 0;
	for (size_t i = 0; i < wants->n_hooks; i++) {
		TRY(relocate(run, i, &(bool){ false }));
		TRY(review_new(run, i));
		sites += MAX(run->hooks[i].located->n_sites, 1);
	}
	cleanup_close int trial = perf_open_call_breakpoint(0, (uintptr_t)abort, false);
	// One slot is left for the dynamic loader.
	run->hooks_stop |= trial < 0 || sites >= ARCH_HARDWARE_SLOTS;
	run->mechanism = run->hooks_stop ? "breakpoint stops" : "hardware breakpoint events";
	if (run->hooks_stop && run->process->wanted->nostop)
		return error_new("its hooks would stop threads, which -v nostop forbids");
	if (trial < 0 && run->process->wanted->nopatch)
		return error_new("without perf events its hooks would patch the code, which -v "
				 "nopatch forbids");
	return NULL;
}

bool hooks_are_traced(const struct run *run)
{
	return run->hooks && run->hooks_stop;
}

// The tracer's breakpoints and uprobes are kept apart, as both could want the same byte of code.
static bool may_have_uprobes(const struct process *process)
{
	const struct facilities *facilities = process->facilities;
	bool has_breakpoints = false;
	array_each(same, facilities->processes, facilities->process_count) {
		if ((*same)->pid != process->pid)
			continue;
		has_breakpoints |= (*same)->wanted->n_breakpoints;
		for (const struct run *run = (*same)->runs; run; run = run->next)
			has_breakpoints |= hooks_are_traced(run);
	}
	return !geteuid() && !process->wanted->nopatch && !has_breakpoints;
}

// A uprobe that the kernel has to step over costs as much as a breakpoint event, and would map a
// page into the application besides.
static bool suits_uprobe(const struct run *run, const struct region *region, const Wire__Site *site)
{
	uint8_t code[ARCH_CODE_BYTES];
	return region && may_have_uprobes(run->process) && run->uprobes < MOST_UPROBES &&
	       !site->unaligned &&
	       ehframe_read(&region->object->frames, site->address - region->bias, code,
			    sizeof(code)) &&
	       arch_kernel_emulates(code);
}

// Returns where the site's semaphore is in its file, or 0 if it has none that the kernel can count.
static uint32_t semaphore_offset(const struct region *region, const Wire__Site *site)
{
	if (!site->semaphore)
		return 0;
	uint64_t offset;
	pthread_mutex_lock(&region->object->lock);
	bool is_in_file =
		image_data_offset_of(region->object->elf, site->semaphore - region->bias, &offset);
	pthread_mutex_unlock(&region->object->lock);
	return is_in_file && offset <= UINT32_MAX ? offset : 0;
}

static void raise_semaphores(struct run *run, struct hook *hook)
{
	hook->needs_semaphores = true;
	if (run->process->wanted->nopatch)
		return;
	cleanup_error struct error *err =
		semaphores_raise(run->process, hook->located, &hook->raised);
	if (err)
		run_note_loss(run, err->message, 0);
}

// Before Linux 4.20 a uprobe leaves the semaphore alone. The kernel also misses a semaphore whose
// page of the file is mapped writable twice.
static bool kernel_counts(const struct run *run, const struct probe *probe, const Wire__Site *site)
{
	return probe->is_uprobe &&
	       semaphore_offset(space_find(&run->process->space, site->address), site) &&
	       semaphores_is_up(run->process, site);
}

// Views count the threads that could not be hooked. The user hears of the first at once.
static void report_unhooked(struct run *run, size_t index, int code)
{
	cleanup_free char *why = code == ENOSPC
					 ? xstrdup("a thread's hardware breakpoints are all in use")
					 : access_explain_perf(code);
	cleanup_free char *reason =
		xasprintf("threads could not be hooked, and their calls are missing: %s", why);
	run_note_loss(run, reason, 1);

	if (run->hooks[index].warned_of_threads)
		return;
	run->hooks[index].warned_of_threads = true;
	const char *advice =
		"\n  A thread has four. Clear a probe or a breakpoint and try again, or "
		"name all the places in one probe, which then stops threads at each hit.";
	strings_addf(&run->process->warnings,
		     "%s will not count the calls of %s in some or all threads: %s%s",
		     run->wanted->name, hook_name(run->wants->hooks[index]), why,
		     code == ENOSPC ? advice : "");
}

static int open_probe(struct run *run, struct probe *probe, pid_t tid, const Wire__Site *site)
{
	const struct region *region = space_find(&run->process->space, site->address);
	int fd = -1;
	if (suits_uprobe(run, region, site)) {
		cleanup_free char *path = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						    region->begin, region->end);
		fd = perf_open_uprobe(tid, path, site->offset, semaphore_offset(region, site),
				      site->n_operands);
	}
	probe->is_uprobe = fd >= 0;
	probe->cost = hookcost_of_event(probe->is_uprobe);
	return fd >= 0 ? fd : perf_open_call_breakpoint(tid, site->address, site->n_operands);
}

static void add_probe(struct cover *cover, const struct thread *thread, size_t hook,
		      const Wire__Site *site)
{
	struct run *run = cover->run;
	struct probe probe = { .hook = hook, .address = site->address };
	cleanup_close int fd = open_probe(run, &probe, thread->tid, site);
	int code = fd < 0 ? errno : ENOMEM;
	// The rings share a user's locked memory.
	size_t pages = MOST_RING_PAGES;
	while (pages > 1 && pages * HASH_COUNT(run->process->threads) > 8 * MOST_RING_PAGES)
		pages /= 2;
	for (pages = probe.is_uprobe ? UPROBE_RING_PAGES : pages;
	     fd >= 0 && pages && code == ENOMEM; pages /= 2)
		code = ring_map(&probe.ring, fd, pages);
	if (!code) {
		probe.ring.has_calls = true;
		probe.ring.has_stacks = site->n_operands;
		run->uprobes += probe.is_uprobe;
		cover->mechanism = probe.is_uprobe ? "uprobes" : NULL;
		array_push(cover->probes, cover->probe_count, probe);
		if (site->semaphore && !run->hooks[hook].needs_semaphores &&
		    !kernel_counts(run, &probe, site))
			raise_semaphores(run, &run->hooks[hook]);
	} else if (code != ESRCH) {
		report_unhooked(run, hook, code);
	}
}

void hooks_switch(struct cover *cover, const struct thread *thread)
{
	struct run *run = cover->run;
	array_each(probe, cover->probes, cover->probe_count) {
		run->uprobes -= probe->is_uprobe;
		ring_unmap(&probe->ring);
	}
	free(take_ptr(cover->probes));
	cover->probe_count = 0;
	for (size_t i = 0; run->hooks && cover->on && !run->hooks_stop && i < run->wants->n_hooks;
	     i++)
		array_each(site, run->hooks[i].located->sites, run->hooks[i].located->n_sites)
			add_probe(cover, thread, i, *site);
}

static void hook_anew(struct run *run)
{
	hash_each(thread, run->process->threads) {
		hooks_switch(run_cover(run, thread), thread);
		run_report_coverage(run_cover(run, thread), thread, clock_now());
	}
}

void hooks_make_way(const struct process *process)
{
	const struct facilities *facilities = process->facilities;
	array_each(each, facilities->processes, facilities->process_count) {
		for (struct run *run = (*each)->runs; run; run = run->next) {
			if (!run->uprobes || may_have_uprobes(*each))
				continue;
			process_drain(*each);
			hook_anew(run);
			run_note_loss(run,
				      "calls may be missing from the moment in which uprobes gave "
				      "way to a breakpoint",
				      0);
		}
	}
}

bool hooks_plan(struct run *run, Wire__Plan *plan)
{
	bool may_change = false, has_changed = false;
	for (size_t i = 0; run->hooks && i < run->wants->n_hooks; i++) {
		cleanup_message Wire__Breakpoint *before = take_ptr(run->hooks[i].located);
		cleanup_error struct error *err = relocate(run, i, &may_change);
		has_changed |= !message_equal(before, run->hooks[i].located);
		semaphores_forget_gone(run->process, &run->hooks[i].raised);
		if (run->hooks_stop || run->hooks[i].needs_semaphores)
			raise_semaphores(run, &run->hooks[i]);
		Wire__Breakpoint breakpoint = *run->hooks[i].located;
		breakpoint.hook = run->wants->hooks[i];
		breakpoint.rules = run->wanted->rules;
		breakpoint.n_rules = run->wanted->n_rules;
		breakpoint.refusal = err ? err->message : NULL;
		if (run->hooks_stop)
			array_push(plan->breakpoints, plan->n_breakpoints,
				   message_copy(&breakpoint));
	}
	if (has_changed)
		hook_anew(run);
	return may_change;
}

static void note_unmatched(struct run *run, int64_t count)
{
	run->open_calls -= count;
	run_note_loss(run,
		      "entries had no return: an exception, a longjmp, or the end of collection "
		      "came first",
		      count);
}

void hooks_stop(struct run *run)
{
	array_each(hook, run->hooks, run->wants->n_hooks) {
		semaphores_lower(run->process, &hook->raised);
		message_free(hook->located);
	}
	free(take_ptr(run->hooks));
	if (run->open_calls > 0)
		note_unmatched(run, run->open_calls);
}

void hooks_drain(struct run *run, struct records *ret)
{
	if (!run->hooks || run->hooks_stop)
		return;
	hash_each(thread, run->process->threads) {
		struct cover *cover = run_cover(run, thread);
		for (size_t i = 0; i < cover->probe_count; i++)
			ring_drain(&cover->probes[i].ring, run, (int)i, ret);
	}
}

// A probe's event gets its site's names, and the number of its hook.
static void deliver(struct run *run, struct thread *thread, size_t index, Wire__Event *event,
		    const Wire__Snapshot *registers)
{
	const Wire__Breakpoint *located = run->hooks[index].located;
	event->name = run->wants->hooks[index]->function;
	array_each(site, located->sites,
		   run->wants->hooks[index]->is_probe ? located->n_sites : 0) {
		if ((*site)->address != event->address)
			continue;
		event->name = (*site)->function;
		event->file = (*site)->marker;
		if (registers && registers->n_registers)
			operand_values(*site, registers->registers, thread->tid, event->args);
	}
	event->hook = index + 1;
	event->caller = run->wants->hooks[index]->is_probe && !*run->wants->hooks[index]->marker
				? event->caller
				: 0;
	run_deliver(run, thread, event);
}

void hooks_on_record(struct run *run, struct thread *thread, const struct record *record,
		     int64_t time)
{
	const struct cover *cover = run_cover(run, thread);
	if ((size_t)record->ring >= cover->probe_count)
		return;
	const struct probe *probe = &cover->probes[record->ring];
	struct record copy = *record;
	deliver(run, thread, probe->hook,
		BODY(Event, event, .kind = WIRE__EVENT__KIND__ENTRY,
		     .stamp = BODY(Stamp, stamp, .time = time), .address = probe->address,
		     .caller = record->caller, .cpu_time = probe->cost, .args = copy.args,
		     .n_args = LENGTH(copy.args)),
		record->snapshot);
}

static struct run *find_run(const struct process *process, uint32_t id, size_t *index)
{
	*index = id % HOOKS_A_COLLECTOR;
	for (struct run *run = process->runs; run; run = run->next)
		if (run->hooks && *index < run->wants->n_hooks && id_of(run, *index) == id)
			return run;
	return NULL;
}

void hooks_on_event(struct process *process, const Wire__Event *event)
{
	size_t index;
	struct run *run = find_run(process, event->hook, &index);
	struct thread *thread = process_find_thread(process, event->tid);
	if (!run || !thread)
		return;
	if (event->kind == WIRE__EVENT__KIND__UNMATCHED) {
		note_unmatched(run, 1);
		return;
	}
	const Wire__Hook *hook = run->wants->hooks[index];
	if (hook->returns)
		run->open_calls += event->kind == WIRE__EVENT__KIND__ENTRY ? 1 : -1;
	Wire__Event named = *event;
	named.cpu_time = hookcost_of_stop();
	deliver(run, thread, index, &named, NULL);
}

void hooks_on_placed(struct process *process, const Wire__Placed *placed)
{
	array_each(each, placed->placements, placed->n_placements) {
		const Wire__Placement *placement = *each;
		size_t index;
		struct run *run = find_run(process, placement->breakpoint, &index);
		if (!run)
			continue;
		struct hook *hook = &run->hooks[index];
		const char *name = run->description->name,
			   *function = run->wants->hooks[index]->function;
		if (placement->missed > hook->missed)
			run_note_loss(
				run,
				"calls were missed, as a thread blocked the breakpoint's signal",
				(int64_t)(placement->missed - hook->missed));
		hook->missed = placement->missed;
		if (hook->warned || placement->kind < WIRE__PLACEMENT__KIND__SOFTWARE)
			continue;
		hook->warned = true;
		if (placement->kind == WIRE__PLACEMENT__KIND__REFUSED)
			run_note_loss(run,
				      "hooks could not be set everywhere, and calls or returns are "
				      "missing",
				      1);
		strings_addf(&process->warnings,
			     placement->kind == WIRE__PLACEMENT__KIND__REFUSED
				     ? "%s cannot hook %s everywhere: %s"
				     : "%s hooks %s with software breakpoints, as %s" SOFTWARE_RISK,
			     name, function, placement->reason);
	}
}
