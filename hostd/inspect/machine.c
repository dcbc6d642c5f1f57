// The arithmetic of DWARF's expressions.
#include "hostd/inspect/machine.h"

#include <dwarf.h>

static const struct binary {
	uint8_t atom;
	enum operation operation;
} binaries[] = {
	{ DW_OP_plus, ADD },   { DW_OP_minus, SUBTRACT }, { DW_OP_mul, MULTIPLY },
	{ DW_OP_div, DIVIDE }, { DW_OP_mod, REMAINDER },  { DW_OP_and, BIT_AND },
	{ DW_OP_or, BIT_OR },  { DW_OP_xor, BIT_XOR },	  { DW_OP_shl, LEFT },
	{ DW_OP_shr, RIGHT },  { DW_OP_shra, RIGHT },	  { DW_OP_eq, EQUAL },
	{ DW_OP_ne, UNEQUAL }, { DW_OP_lt, LESS },	  { DW_OP_le, AT_MOST },
	{ DW_OP_gt, GREATER }, { DW_OP_ge, AT_LEAST },
};

void machine_refuse(struct machine *machine, const Dwarf_Op *operation)
{
	inspector_fail(machine->inspector, FAULT_UNAVAILABLE,
		       "described by DWARF's operation %#x in a way that is not supported",
		       operation->atom);
}

bool machine_find_die(struct machine *machine, const Dwarf_Op *operation, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute = machine->expression->attribute;
	if (attribute.cu && !dwarf_getlocation_die(&attribute, operation, ret))
		return true;
	machine_refuse(machine, operation);
	return false;
}

static void fail_on_stack(struct machine *machine)
{
	inspector_fail(machine->inspector, FAULT_UNAVAILABLE, "described by faulty DWARF");
}

// Brings the number into the range of its type.
static void push_typed(struct machine *machine, struct stacked value)
{
	struct inspector *inspector = machine->inspector;
	if (value.term.is_real && value.size == sizeof(float) && !value.term.formula)
		value.term.value.real = (float)value.term.value.real;
	if (!value.term.is_real && value.size)
		value.term = term_cut(inspector, value.term, 8 * value.size, !value.is_unsigned);
	if (machine->count < MACHINE_STACK)
		machine->stack[machine->count++] = value;
	else
		fail_on_stack(machine);
}

void machine_push(struct machine *machine, struct term term)
{
	push_typed(machine, (struct stacked){ .term = term });
}

static struct stacked peek(struct machine *machine, size_t depth)
{
	if (depth < machine->count)
		return machine->stack[machine->count - 1 - depth];
	fail_on_stack(machine);
	return (struct stacked){ 0 };
}

struct stacked machine_pop(struct machine *machine)
{
	struct stacked top = peek(machine, 0);
	if (machine->count)
		machine->count--;
	return top;
}

// Returns a zero of the type that the operation names.
static struct stacked find_type(struct machine *machine, const Dwarf_Op *operation)
{
	bool may_be_generic =
		operation->atom == DW_OP_convert || operation->atom == DW_OP_GNU_convert ||
		operation->atom == DW_OP_reinterpret || operation->atom == DW_OP_GNU_reinterpret;
	Dwarf_Die type;
	if ((may_be_generic && !operation->number) || !machine_find_die(machine, operation, &type))
		return (struct stacked){ 0 };
	uint64_t encoding = die_number(&type, DW_AT_encoding, 0);
	struct stacked zero = { .term.is_real = encoding == DW_ATE_float,
				.size = die_number(&type, DW_AT_byte_size, 0),
				.is_unsigned = encoding != DW_ATE_signed &&
					       encoding != DW_ATE_signed_char };
	if (!zero.size || zero.size > sizeof(int64_t))
		machine_refuse(machine, operation);
	return zero;
}

void machine_reinterpret(struct machine *machine, const Dwarf_Op *operation)
{
	struct inspector *inspector = machine->inspector;
	struct stacked value = machine_pop(machine);
	struct stacked result = find_type(machine, operation);
	struct term bits = value.term;
	if (bits.is_real)
		bits = term_to_bits(inspector, bits, value.size);
	result.term = result.term.is_real ? term_from_bits(inspector, bits, result.size) : bits;
	push_typed(machine, result);
}

static void convert(struct machine *machine, const Dwarf_Op *operation)
{
	struct stacked value = machine_pop(machine);
	struct stacked result = find_type(machine, operation);
	result.term = result.term.is_real ? term_to_real(machine->inspector, value.term)
					  : term_to_integer(machine->inspector, value.term);
	push_typed(machine, result);
}

static void push_typed_constant(struct machine *machine, const Dwarf_Op *operation)
{
	Dwarf_Attribute attribute = machine->expression->attribute;
	Dwarf_Attribute constant;
	Dwarf_Block block;
	int64_t bits = 0;
	if (dwarf_getlocation_attr(&attribute, operation, &constant) ||
	    dwarf_formblock(&constant, &block))
		machine_refuse(machine, operation);
	else
		memcpy(&bits, block.data, MIN(block.length, sizeof(bits)));
	machine_push(machine, term_integer(bits));
	machine_reinterpret(machine, operation);
}

static void load(struct machine *machine, const Dwarf_Op *operation, size_t size)
{
	if (!size || size > sizeof(int64_t))
		machine_refuse(machine, operation);
	else
		machine_push(machine,
			     term_load(machine->inspector, machine_pop(machine).term, size));
}

static void apply(struct machine *machine, const struct binary *binary)
{
	struct inspector *inspector = machine->inspector;
	struct stacked right = machine_pop(machine);
	struct stacked result = machine_pop(machine);
	// The generic type is signed in all operations but the remainder.
	bool is_unsigned = result.size ? result.is_unsigned : binary->atom == DW_OP_mod;
	if (binary->operation == RIGHT) {
		is_unsigned = binary->atom == DW_OP_shr;
		if (result.size)
			result.term =
				term_cut(inspector, result.term, 8 * result.size, !is_unsigned);
	}
	if (is_unsigned)
		result.term =
			term_apply_unsigned(inspector, binary->operation, result.term, right.term);
	else
		result.term = term_apply(inspector, binary->operation, result.term, right.term);
	if (operation_compares(binary->operation))
		result.size = 0;
	push_typed(machine, result);
}

static void change_top(struct machine *machine, const Dwarf_Op *operation)
{
	struct inspector *inspector = machine->inspector;
	struct stacked top = machine_pop(machine);
	if (operation->atom == DW_OP_neg)
		top.term = term_negate(inspector, top.term);
	else if (operation->atom == DW_OP_abs)
		top.term = term_absolute(inspector, top.term);
	else if (operation->atom == DW_OP_not)
		top.term = term_apply(inspector, BIT_XOR, top.term, term_integer(-1));
	else
		top.term = term_add(inspector, top.term, (int64_t)operation->number);
	push_typed(machine, top);
}

// Moves the top entry below so many others.
static void sink(struct machine *machine, size_t depth)
{
	struct stacked top = peek(machine, 0);
	peek(machine, depth);
	if (machine->inspector->fault)
		return;
	struct stacked *place = &machine->stack[machine->count - 1 - depth];
	memmove(place + 1, place, depth * sizeof(*place));
	*place = top;
}

void machine_compute(struct machine *machine, const Dwarf_Op *operation)
{
	array_each(binary, binaries, LENGTH(binaries)) {
		if (binary->atom == operation->atom) {
			apply(machine, binary);
			return;
		}
	}
	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		machine_push(machine, term_integer(operation->atom - DW_OP_lit0));
		break;
	case DW_OP_const1u ... DW_OP_consts:
		machine_push(machine, term_integer((int64_t)operation->number));
		break;
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		push_typed_constant(machine, operation);
		break;
	case DW_OP_dup:
		push_typed(machine, peek(machine, 0));
		break;
	case DW_OP_over:
		push_typed(machine, peek(machine, 1));
		break;
	case DW_OP_pick:
		push_typed(machine, peek(machine, operation->number));
		break;
	case DW_OP_drop:
		machine_pop(machine);
		break;
	case DW_OP_swap:
		sink(machine, 1);
		break;
	case DW_OP_rot:
		sink(machine, 2);
		break;
	case DW_OP_deref:
		load(machine, operation, sizeof(uint64_t));
		break;
	case DW_OP_deref_size:
		load(machine, operation, operation->number);
		break;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		load(machine, operation, operation->number);
		machine_reinterpret(machine, operation);
		break;
	case DW_OP_neg:
	case DW_OP_abs:
	case DW_OP_not:
	case DW_OP_plus_uconst:
		change_top(machine, operation);
		break;
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		convert(machine, operation);
		break;
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		machine_reinterpret(machine, operation);
		break;
	case DW_OP_GNU_uninit:
		inspector_fail(machine->inspector, FAULT_UNAVAILABLE, "not initialized");
		break;
	default:
		machine_refuse(machine, operation);
	}
}
