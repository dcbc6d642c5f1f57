// Watchpoints.
#include "hostd/control/watchpoints.h"

#include "hostd/control/debug_registers.h"
#include "hostd/control/hits.h"
#include "hostd/control/plan.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"

// The triggers that one thread needs. One more than fit shows that there are too many.
struct triggers {
	struct trigger items[ARCH_HARDWARE_SLOTS + 1];
	size_t count;
};

static void add_trigger(struct triggers *triggers, struct trigger trigger)
{
	array_each(known, triggers->items, triggers->count)
		if (trigger_equals(known, &trigger))
			return;
	if (triggers->count < LENGTH(triggers->items))
		triggers->items[triggers->count++] = trigger;
}

// A trigger covers 1, 2, 4 or 8 bytes, at an address that its length divides.
static void add_range(struct triggers *triggers, uint64_t address, uint64_t end)
{
	while (address < end) {
		unsigned length = sizeof(uint64_t);
		while (address % length || address + length > end)
			length /= 2;
		add_trigger(triggers, (struct trigger){ .address = address, .length = length });
		address += length;
	}
}

static bool is_for_thread(const Wire__Watched *watched, const struct tracee *tracee)
{
	return !watched->tid || watched->tid == tracee->tid;
}

static void find_triggers(const struct tracee *tracee, struct triggers *ret)
{
	if (tracee->shares_memory || tracee->exiting || tracee->state == TRACEE_UNTRACED)
		return;
	for (struct interest *interest = tracee->target->interests; interest;
	     interest = interest->next) {
		for (size_t i = 0; i < interest->plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[i];
			const struct breakpoint_state *state = &interest->states[i];
			for (size_t j = 0; j < breakpoint->n_watched && !state->refusal; j++) {
				const Wire__Watched *watched = breakpoint->watched[j];
				if (!state->watches[j].is_begun || state->watches[j].has_ended)
					continue;
				if (is_for_thread(watched, tracee))
					add_range(ret, watched->address,
						  watched->address + watched->size);
				if (watched->owner == tracee->tid)
					add_trigger(ret, arch_frame_end_trigger(
								 watched->return_slot,
								 watched->return_address));
			}
		}
	}
}

// Returns 0, or an errno.
static int arm(struct tracee *tracee)
{
	struct triggers triggers = { 0 };
	find_triggers(tracee, &triggers);
	if (triggers.count > ARCH_HARDWARE_SLOTS)
		return ENOSPC;
	if (!tracee->target->uses_debug_registers)
		return hardware_watch(tracee, triggers.items, triggers.count);
	return debug_registers_want(tracee, triggers.items, triggers.count);
}

static int arm_all(struct target *target)
{
	int code = 0;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		code = arm(tracee) ?: code;
	return code;
}

bool watchpoints_arm_thread(struct tracee *tracee)
{
	return !tracee->target->has_had_watchpoints || arm(tracee) == 0;
}

static bool read_memory(const struct target *target, uint64_t address, void *bytes, size_t size)
{
	return memory_read(task_find_alive(target->pid), address, bytes, size) == size;
}

// The owner's registers are NULL unless it is stopped.
static bool has_frame_ended(const struct target *target, const Wire__Watched *watched,
			    const struct registers *owner)
{
	if (!watched->owner)
		return false;
	if (owner && arch_sp(owner) >= watched->frame_address)
		return true;
	uint64_t saved;
	return watched->return_slot &&
	       (!read_memory(target, watched->return_slot, &saved, sizeof(saved)) ||
		arch_code_address(saved) != watched->return_address);
}

static void begin_watch(struct target *target, const Wire__Watched *watched, struct watch *watch)
{
	struct registers registers;
	const struct tracee *owner = tracee_find(target->tracer, watched->owner);
	bool has_registers = owner && tracee_get_registers(owner, &registers);
	watch->is_begun = true;
	watch->has_ended = watched->size > sizeof(watch->bytes) || (watched->owner && !owner) ||
			   has_frame_ended(target, watched, has_registers ? &registers : NULL) ||
			   !read_memory(target, watched->address, watch->bytes, watched->size);
}

// Decides once for a process, so that all of its threads use the same mechanism.
static struct error *choose_mechanism(struct target *target, uint64_t address)
{
	if (target->has_had_watchpoints)
		return NULL;
	int code = plan_forbids_hardware(target) ? EPERM : hardware_check(address);
	if (code) {
		free(target->perf_refusal);
		target->perf_refusal = plan_forbids_hardware(target)
					       ? xstrdup("hooks=software asks for that")
					       : access_explain_perf(code);
		if (plan_forbids_patches(target))
			return error_new("%s, and -v nopatch forbids watchpoints that ptrace sets",
					 target->perf_refusal);
		TRY(debug_registers_begin(target));
	}
	target->has_had_watchpoints = true;
	return NULL;
}

static void begin_watchpoint(struct target *target, const Wire__Breakpoint *breakpoint,
			     struct breakpoint_state *state)
{
	cleanup_error struct error *err = choose_mechanism(target, breakpoint->watched[0]->address);
	if (!err && target->uses_debug_registers && plan_forbids_patches(target))
		err = error_new("-v nopatch forbids watchpoints that ptrace sets");
	if (err) {
		state->refusal = xstrdup(err->message);
		return;
	}
	for (size_t i = 0; i < breakpoint->n_watched; i++)
		begin_watch(target, breakpoint->watched[i], &state->watches[i]);
	int code = arm_all(target);
	if (code == ENOSPC)
		state->refusal = xasprintf(
			"a thread has %d hardware breakpoints, and too few are free: a watchpoint "
			"takes one for each 8 bytes, and one more for a local variable",
			ARCH_HARDWARE_SLOTS);
	else if (code)
		state->refusal = access_explain_perf(code);
}

void watchpoints_apply(struct target *target)
{
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		for (size_t i = 0; i < interest->plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[i];
			struct breakpoint_state *state = &interest->states[i];
			if (breakpoint->n_watched && !state->refusal && !state->watches->is_begun)
				begin_watchpoint(target, breakpoint, state);
		}
	}
	if (target->has_had_watchpoints)
		arm_all(target);
}

static bool has_changed(const Wire__Watched *watched, const uint8_t *before, const uint8_t *now)
{
	if (!watched->bit_size)
		return memcmp(before, now, watched->size) != 0;
	for (uint32_t i = watched->bit_offset; i < watched->bit_offset + watched->bit_size; i++)
		if ((before[i / 8] ^ now[i / 8]) >> i % 8 & 1)
			return true;
	return false;
}

static bool touches(const struct triggers *fired, uint64_t address, uint64_t size)
{
	array_each(trigger, fired->items, fired->count)
		if (trigger->address - address < size)
			return true;
	return false;
}

static void end_watch(struct target *target, struct watch *watch)
{
	watch->has_ended = true;
	target->replan = true;
	target_unsettle(target);
}

static void review_watch(struct tracee *tracee, struct interest *interest, size_t index,
			 size_t which, const struct triggers *fired,
			 const struct registers *registers)
{
	struct target *target = tracee->target;
	const Wire__Watched *watched = interest->plan->breakpoints[index]->watched[which];
	struct watch *watch = &interest->states[index].watches[which];
	bool is_owner = watched->owner == tracee->tid;
	bool is_written =
		is_for_thread(watched, tracee) && touches(fired, watched->address, watched->size);
	if (!watch->is_begun || watch->has_ended || !(is_owner || is_written))
		return;
	uint8_t before[WATCHED_BYTES];
	memcpy(before, watch->bytes, sizeof(before));
	if (has_frame_ended(target, watched, is_owner ? registers : NULL) ||
	    (is_written && !tracee_read(tracee, watched->address, watch->bytes, watched->size))) {
		end_watch(target, watch);
		return;
	}
	if (has_changed(watched, before, watch->bytes))
		hits_on_event(tracee, interest, index, which, registers,
			      BODY(Hit, hit, .watched = which,
				   .old_bytes = { watched->size, before },
				   .new_bytes = { watched->size, watch->bytes }));
}

void watchpoints_on_trap(struct tracee *tracee)
{
	struct target *target = tracee->target;
	struct triggers fired = { 0 };
	fired.count = target->uses_debug_registers ? debug_registers_take_fired(tracee, fired.items)
						   : hardware_take_fired(tracee, fired.items);
	struct registers registers;
	if (!tracee_get_registers(tracee, &registers))
		return;
	for (struct interest *interest = target->interests; interest; interest = interest->next)
		for (size_t i = 0; i < interest->plan->n_breakpoints; i++)
			for (size_t j = 0; j < interest->plan->breakpoints[i]->n_watched; j++)
				review_watch(tracee, interest, i, j, &fired, &registers);
}

void watchpoints_on_thread_end(struct tracee *tracee)
{
	struct target *target = tracee->target;
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		for (size_t i = 0; i < interest->plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[i];
			for (size_t j = 0; j < breakpoint->n_watched; j++) {
				const Wire__Watched *watched = breakpoint->watched[j];
				struct watch *watch = &interest->states[i].watches[j];
				bool is_own = watched->owner == tracee->tid ||
					      watched->tid == tracee->tid;
				if (is_own && !watch->has_ended)
					end_watch(target, watch);
			}
		}
	}
}

bool watchpoints_cover(const Wire__Breakpoint *breakpoint, uint64_t address)
{
	array_each(watched, breakpoint->watched, breakpoint->n_watched)
		if (address - (*watched)->address < (*watched)->size)
			return true;
	return false;
}

void watchpoints_describe(const Wire__Breakpoint *breakpoint, const struct breakpoint_state *state,
			  Wire__Placement *ret)
{
	ret->kind =
		state->refusal ? WIRE__PLACEMENT__KIND__REFUSED : WIRE__PLACEMENT__KIND__HARDWARE;
	ret->has_ended = !state->refusal;
	array_each(watch, state->watches, breakpoint->n_watched)
		ret->has_ended &= watch->has_ended;
	if (state->refusal)
		string_set(&ret->reason, state->refusal);
}
