// Entries to and returns from hooked functions.
#include "hostd/control/calls.h"

#include <expsh/collector.h>
#include <sys/param.h>

#include "hostd/kernel/maps.h"
#include "hostd/kernel/memory.h"
#include "hostd/symbols/operand.h"

enum {
	MOST_OPEN_CALLS = 4096,
	STRINGS = 7,
	LONGEST_STRING = 256
};

static void copy_strings(const struct tracee *tracee, const Wire__Hook *hook, Wire__Event *event,
			 ProtobufCBinaryData *ret)
{
	static uint8_t bytes[STRINGS][LONGEST_STRING];
	event->strings = ret;
	event->n_strings = STRINGS;
	for (size_t i = 0; i < STRINGS; i++) {
		size_t size =
			hook->strings >> i & 1
				? memory_read(tracee->tid,
					      i < event->n_args ? event->args[i] : event->result,
					      bytes[i], LONGEST_STRING)
				: 0;
		ret[i] =
			(ProtobufCBinaryData){ MIN(strnlen((const char *)bytes[i], size) + 1, size),
					       bytes[i] };
	}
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
	if (hook && hook->copies &&
	    (hook->argument == EXPSH_RESULT) == (kind == WIRE__EVENT__KIND__RETURN)) {
		uint64_t address =
			hook->argument == EXPSH_RESULT ? result : call->args[hook->argument];
		size_t size =
			memory_read(tracee->tid, address, memory, hook->length ?: sizeof(memory));
		event->memory = (ProtobufCBinaryData){
			hook->length ? size : strnlen((const char *)memory, size), memory
		};
	}
	ProtobufCBinaryData strings[STRINGS];
	if (hook && hook->strings)
		copy_strings(tracee, hook, event, strings);
	struct registers registers;
	cleanup_message Wire__Snapshot *snapshot = event->snapshot =
		hook && hook->with_stack && tracee_get_registers(tracee, &registers)
			? tracee_snapshot(tracee, &registers)
			: NULL;
	follow_send(tracee, call->experiment, event);
}

static void give_up(struct tracee *tracee, size_t index)
{
	report(tracee, &tracee->calls[index], WIRE__EVENT__KIND__UNMATCHED, NULL, 0);
	array_remove(tracee->calls, tracee->call_count, index);
}

// Gives whether the site is new.
static bool expect_return(struct target *target, struct trap *trap, uint64_t address)
{
	array_each(known, trap->returns, trap->return_count)
		if ((*known)->address == address)
			return false;
	Wire__Site *site = NEW_BODY(Site, site, .address = address);
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(target->pid, &maps));
	array_each(mapping, maps.items, maps.count) {
		if (mapping->begin <= address && address < mapping->end) {
			site->inode = mapping->inode;
			site->offset = mapping->offset + (address - mapping->begin);
			// Generated code may be rewritten under a patch.
			site->unaligned = !mapping->inode;
		}
	}
	array_push(trap->returns, trap->return_count, site);
	target->replan = true;
	target_unsettle(target);
	return true;
}

bool calls_on_entry(struct tracee *tracee, struct interest *interest, size_t index,
		    const struct registers *registers)
{
	const Wire__Breakpoint *breakpoint = interest->plan->breakpoints[index];
	struct open_call call = { .experiment = interest->experiment,
				  .hook = breakpoint->id,
				  .entry = arch_pc(registers),
				  .sp = arch_sp(registers) };
	for (size_t i = 0; i < LENGTH(call.args); i++)
		call.args[i] = (int64_t)arch_argument(registers, i);
	uint64_t numbered[ARCH_DWARF_REGISTERS];
	arch_dwarf_registers(registers, numbered);
	array_each(site, breakpoint->sites, *breakpoint->hook->marker ? breakpoint->n_sites : 0)
		if ((*site)->address == call.entry)
			operand_values(*site, numbered, tracee->tid, call.args);
	uint64_t stack_top;
	bool has_caller = !*breakpoint->hook->marker &&
			  tracee_read(tracee, call.sp, &stack_top, sizeof(stack_top));
	if (has_caller)
		call.return_address = arch_return_address(registers, stack_top);
	report(tracee, &call, WIRE__EVENT__KIND__ENTRY, breakpoint->hook, 0);
	if (!breakpoint->hook->returns || !has_caller)
		return false;
	// A call whose frame is being used again has been left some other way.
	for (size_t i = tracee->call_count; i--;)
		if (tracee->calls[i].sp == call.sp && tracee->calls[i].hook == call.hook &&
		    tracee->calls[i].experiment == call.experiment)
			give_up(tracee, i);
	if (tracee->call_count == MOST_OPEN_CALLS)
		give_up(tracee, 0);
	bool is_new = expect_return(tracee->target, &interest->traps[index], call.return_address);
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
		report(tracee, call, WIRE__EVENT__KIND__RETURN, breakpoint->hook,
		       arch_function_result(registers));
		array_remove(tracee->calls, tracee->call_count, i);
		return;
	}
}
