// Where a Go function is hooked.
#include "hostd/symbols/go_sites.h"

#include "hostd/arch/arch.h"

enum {
	LONGEST_CHECK = 8,  // instructions
	LONGEST_SPILL = 40, // of the arguments, before the stack is grown
};

static bool grows_stack(const struct go_table *table, uint64_t address)
{
	for (int i = 0; i < LONGEST_SPILL; i++) {
		struct instruction instruction;
		if (!ehframe_decode(table->file, address, &instruction) ||
		    instruction_ends_flow(&instruction))
			return false;
		struct go_function callee;
		if (instruction.kind == INSTRUCTION_CALL)
			return go_table_find(table, instruction.target, &callee) &&
			       starts_with(callee.name, "runtime.morestack");
		address = instruction_end(&instruction);
	}
	return false;
}

// The check of a huge frame has two branches.
uint64_t go_sites_find(const struct go_table *table, uint64_t entry)
{
	uint64_t check = entry;
	uint64_t address = entry;
	for (int i = 0; i < LONGEST_CHECK; i++) {
		struct instruction instruction;
		if (!ehframe_decode(table->file, address, &instruction) ||
		    instruction_ends_flow(&instruction) || instruction.kind == INSTRUCTION_CALL)
			break;
		address = instruction_end(&instruction);
		if (instruction.kind != INSTRUCTION_BRANCH)
			continue;
		if (!grows_stack(table, instruction.target))
			break;
		check = instruction.address;
	}
	return check;
}

bool go_sites_will_restart(const Wire__Site *site, uint64_t flags)
{
	return site->growth_condition && arch_branch_is_taken(flags, site->growth_condition - 1);
}

void go_sites_describe(const struct go_table *table, uint64_t address, Wire__Site *site)
{
	struct instruction instruction;
	if (ehframe_decode(table->file, address, &instruction) &&
	    instruction.kind == INSTRUCTION_BRANCH)
		site->growth_condition = instruction.condition + 1;
	site->is_go = true;
	array_each(number, arch_go_argument_registers, ARCH_ARGUMENTS)
		array_push(site->operands, site->n_operands,
			   NEW_BODY(Operand, operand, .size = sizeof(int64_t), .origin = *number,
				    .index = -1, .scale = 1));
}
