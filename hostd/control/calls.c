// Entries to and returns from hooked functions.
#include "hostd/control/calls.h"

#include <expsh/collector.h>
#include <sys/param.h>

#include "hostd/kernel/maps.h"
#include "hostd/kernel/memory.h"
#include "hostd/symbols/operand.h"

enum {
	MOST_OPEN_CALLS = 4096,
	STRINGS = ARCH_ARGUMENTS + 1, // the last is the result's
	LONGEST_STRING = 256
};

// Copies the strings that the hook wants, each with its NUL if that is within the limit.
static void copy_strings(const struct tracee *tracee, const Wire__Hook *hook, Wire__Event *event,
			 ProtobufCBinaryData *ret)
{
	static uint8_t bytes[STRINGS][LONGEST_STRING];
	event->strings = ret;
	event->n_strings = STRINGS;
	for (size_t i = 0; i < STRINGS; i++) {
		ret[i] = (ProtobufCBinaryData){ .data = bytes[i] };
		if (!(hook->strings & 1U << i))
			continue;
		uint64_t address = i < event->n_args ? event->args[i] : event->result;
		size_t size = memory_read(tracee->tid, address, bytes[i], LONGEST_STRING);
		ret[i].len = MIN(strnlen((const char *)bytes[i], size) + 1, size);
	}
}

// Copies the memory that the hook wants: behind an argument at the entry, or behind the result at
// the return. A hook without a length wants a string.
static void copy_memory(const struct tracee *tracee, const Wire__Hook *hook, Wire__Event *event,
			uint8_t bytes[EXPSH_MAX_MEMORY])
{
	bool wants_result = hook->argument == EXPSH_RESULT;
	bool is_return = event->kind == WIRE__EVENT__KIND__RETURN;
	if (wants_result != is_return)
		return;
	uint64_t address = wants_result ? event->result : event->args[hook->argument];
	size_t size = memory_read(tracee->tid, address, bytes, hook->length ?: EXPSH_MAX_MEMORY);
	event->memory.data = bytes;
	event->memory.len = hook->length ? size : strnlen((const char *)bytes, size);
}

static void report(struct tracee *tracee, struct open_call *call, Wire__Event__Kind kind,
		   const Wire__Hook *hook, int64_t result)
{
	int64_t now = clock_now();
	Wire__Event *event =
		BODY(Event, event, .kind = kind, .stamp = BODY(Stamp, stamp, .time = now),
		     .hook = call->hook, .address = call->entry, .args = call->args,
		     .n_args = LENGTH(call->args), .result = result, .caller = call->return_address,
		     .duration = kind == WIRE__EVENT__KIND__RETURN ? now - call->time : 0);
	uint8_t memory[EXPSH_MAX_MEMORY];
	if (hook && hook->copies)
		copy_memory(tracee, hook, event, memory);
	ProtobufCBinaryData strings[STRINGS];
	if (hook && hook->strings)
		copy_strings(tracee, hook, event, strings);
	struct registers registers;
	cleanup_message Wire__Snapshot *snapshot = NULL;
	if (hook && hook->with_stack && tracee_get_registers(tracee, &registers))
		snapshot = tracee_snapshot(tracee, &registers);
	event->snapshot = snapshot;
	follow_send(tracee, call->experiment, event);
}

// Reports that an open call's return will never be seen.
static void give_up(struct tracee *tracee, size_t index)
{
	if (!tracee->calls[index].return_action) // or the runtime counts it
		report(tracee, &tracee->calls[index], WIRE__EVENT__KIND__UNMATCHED, NULL, 0);
	array_remove(tracee->calls, tracee->call_count, index);
}

// Asks for a breakpoint at a return address. Returns false if one was asked for before.
static bool expect_return(struct target *target, struct breakpoint_state *state, uint64_t address)
{
	array_each(known, state->returns, state->return_count)
		if ((*known)->address == address)
			return false;
	Wire__Site *site = NEW_BODY(Site, site, .address = address);
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(target->pid, &maps));
	const struct mapping *mapping = maps_find(&maps, address);
	if (mapping) {
		site->inode = mapping->inode;
		site->offset = mapping->offset + (address - mapping->begin);
		// Generated code may be rewritten under a patch, so it gets no software breakpoint.
		site->unaligned = !mapping->inode;
	}
	array_push(state->returns, state->return_count, site);
	target->replan = true;
	target_unsettle(target);
	return true;
}

static const Wire__Site *find_site(const Wire__Breakpoint *breakpoint, uint64_t address)
{
	array_each(site, breakpoint->sites, breakpoint->n_sites)
		if ((*site)->address == address)
			return *site;
	return NULL;
}

void calls_read_arguments(const struct tracee *tracee, const Wire__Site *site,
			  const struct registers *registers, int64_t ret[ARCH_ARGUMENTS])
{
	if (!site || !(*site->marker || site->is_go)) {
		for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
			ret[i] = (int64_t)arch_argument(registers, i);
		return;
	}
	uint64_t dwarf_registers[ARCH_DWARF_REGISTERS];
	arch_dwarf_registers(registers, dwarf_registers);
	operand_values(site, dwarf_registers, tracee->tid, ret);
}

bool calls_on_entry(struct tracee *tracee, struct interest *interest, size_t index,
		    const struct registers *registers)
{
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	const Wire__Site *site = find_site(breakpoint, arch_pc(registers));
	struct open_call call = { .experiment = interest->experiment,
				  .return_action = site->return_action,
				  .hook = breakpoint->id,
				  .entry = arch_pc(registers),
				  .sp = arch_sp(registers) };
	calls_read_arguments(tracee, site, registers, call.args);
	bool is_marker = *breakpoint->hook->marker;
	uint64_t stack_top;
	bool has_caller = !is_marker && tracee_read(tracee, call.sp, &stack_top, sizeof(stack_top));
	if (has_caller)
		call.return_address = arch_return_address(registers, stack_top);
	if (site->action)
		jumps_act(tracee, site->action, registers);
	else
		report(tracee, &call, WIRE__EVENT__KIND__ENTRY, breakpoint->hook, 0);
	if (!breakpoint->hook->returns || !has_caller)
		return false;
	// An open call at this same stack pointer was left without a return, as by longjmp.
	for (size_t i = tracee->call_count; i--;)
		if (tracee->calls[i].sp == call.sp && tracee->calls[i].hook == call.hook &&
		    tracee->calls[i].experiment == call.experiment)
			give_up(tracee, i);
	if (tracee->call_count == MOST_OPEN_CALLS)
		give_up(tracee, 0);
	bool is_new = expect_return(tracee->target, &interest->states[index], call.return_address);
	call.time = clock_now();
	array_push(tracee->calls, tracee->call_count, call);
	return is_new;
}

void calls_on_return(struct tracee *tracee, const struct interest *interest, size_t index,
		     const struct registers *registers)
{
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	for (size_t i = tracee->call_count; i--;) {
		struct open_call *call = &tracee->calls[i];
		if (call->hook != breakpoint->id || call->experiment != interest->experiment ||
		    call->return_address != arch_pc(registers) ||
		    arch_sp_after_return(call->sp) != arch_sp(registers))
			continue;
		if (call->return_action) {
			// The runtime expects to be called just before the return.
			struct registers before = *registers;
			arch_set_sp(&before, call->sp);
			jumps_act(tracee, call->return_action, &before);
		} else {
			report(tracee, call, WIRE__EVENT__KIND__RETURN, breakpoint->hook,
			       arch_function_result(registers));
		}
		array_remove(tracee->calls, tracee->call_count, i);
		return;
	}
}
