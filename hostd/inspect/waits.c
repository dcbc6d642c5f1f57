// What a blocked thread waits for.
#include "hostd/inspect/waits.h"

#include "hostd/arch/instruction.h"
#include "hostd/stacks/stack.h"

enum {
	FINGERPRINTED_WORDS = 64, // of the caller's frame
	LONGEST_CALL = 6	  // of the instructions that call a function by its name
};

// A thread that goes round a loop is often seen in the same call. The registers and the stack of
// the call's caller tell one round from another.
static uint64_t fingerprint(struct inspector *inspector, const struct frame *caller)
{
	const struct frame_registers *registers = &caller->registers;
	uint64_t words[ARCH_DWARF_REGISTERS + FINGERPRINTED_WORDS] = { 0 };
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		if ((ARCH_PRESERVED_REGISTERS & ~registers->unknown) >> i & 1)
			words[i] = registers->values[i];
	uint64_t sp = registers->values[ARCH_DWARF_SP];
	uint64_t top = caller->caller ? caller->caller->registers.values[ARCH_DWARF_SP] : sp;
	inspector_read(inspector, sp, words + ARCH_DWARF_REGISTERS,
		       MIN(top - sp, FINGERPRINTED_WORDS * sizeof(uint64_t)));
	unsigned hash;
	HASH_VALUE(words, sizeof(words), hash);
	return hash;
}

Wire__Wait *waits_add(struct inspector *inspector, const struct frame *caller, const char *function,
		      Wire__Stack *stack)
{
	const struct activation *activation = inspector->activations;
	while (activation->frame != caller)
		activation++;
	char *name = activation->scope_count
			     ? scope_name(activation->scopes)
			     : stack_name_function(inspector->space, caller->address);
	return *array_push(stack->waits, stack->n_waits,
			   NEW_BODY(Wait, wait, .function = xstrdup(function), .caller = name,
				    .return_address = caller->address + 1,
				    .fingerprint = fingerprint(inspector, caller)));
}

static bool decode(struct inspector *inspector, uint64_t address, struct instruction *ret)
{
	uint8_t code[ARCH_LONGEST_INSTRUCTION];
	return inspector_read(inspector, address, code, sizeof(code)) &&
	       arch_decode(code, sizeof(code), address, ret);
}

// A call to another object goes through a slot that the dynamic loader has filled in, either by
// itself or by way of the procedure linkage table.
static uint64_t follow_call(struct inspector *inspector, const struct instruction *call)
{
	if (!call->target)
		return call->operand ? inspector_peek(inspector, call->operand) : 0;
	uint8_t code[LINKAGE_BYTES] = { 0 };
	inspector_read(inspector, call->target, code, sizeof(code));
	uint64_t slot = arch_linkage_slot(code, call->target);
	return slot ? inspector_peek(inspector, slot) : call->target;
}

static const char *function_beginning_at(struct inspector *inspector, uint64_t address)
{
	const struct module *module = inspector_module_at(inspector, address);
	if (!module)
		return NULL;
	struct object *object = module->object;
	const struct symbol *symbol =
		symtab_at(object_symtab(object), &object->frames, address - module->bias);
	if (!symbol || symbol->address != address - module->bias)
		return NULL;
	return inspector_keep(inspector, symbol_display_name(symbol, false));
}

const char *waits_callee(struct inspector *inspector, const struct frame *caller, uint64_t *entry)
{
	uint64_t end = caller->address + 1;
	for (uint64_t length = 1; !caller->registers.is_interrupted && length <= LONGEST_CALL;
	     length++) {
		struct instruction call = { 0 };
		if (!decode(inspector, end - length, &call) || call.kind != INSTRUCTION_CALL ||
		    instruction_end(&call) != end)
			continue;
		*entry = follow_call(inspector, &call);
		const char *name = function_beginning_at(inspector, *entry);
		if (name)
			return name;
	}
	return NULL;
}

void waits_find(struct inspector *inspector, const struct lock_holders *holders,
		const struct proc_call *call, Wire__Stack *stack)
{
	if (!waits_find_mpi(inspector, stack) && !strcmp(stack->call, "futex"))
		waits_find_lock(inspector, holders, call, stack);
	inspector_forget_fault(inspector);
}
