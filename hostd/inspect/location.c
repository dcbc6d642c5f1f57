// Evaluates DWARF's expressions: the machine, and the operations that name a place.
#include "hostd/inspect/location.h"

#include <dwarf.h>

#include "hostd/inspect/call_site.h"
#include "hostd/inspect/machine.h"
#include "hostd/inspect/thread_local.h"
#include "hostd/inspect/variable.h"

enum {
	MOST_STEPS = 10000,
	DEEPEST_REFERENCE = 16
};

bool dwarf_expression_find(Dwarf_Attribute *attribute, const struct frame *frame,
			   struct dwarf_expression *ret)
{
	*ret = (struct dwarf_expression){ .attribute = *attribute, .frame = frame };
	return dwarf_getlocation_addr(attribute, frame_pc(frame), &ret->operations, &ret->count,
				      1) > 0 &&
	       ret->count;
}

static void add_piece(struct inspector *inspector, struct location *location, struct piece piece)
{
	struct piece *pieces = xcalloc(location->count + 1, sizeof(*pieces));
	if (location->count)
		memcpy(pieces, location->pieces, location->count * sizeof(*pieces));
	pieces[location->count++] = piece;
	location->pieces = inspector_keep(inspector, pieces);
}

struct location location_of_piece(struct inspector *inspector, struct piece piece)
{
	struct location location = { 0 };
	add_piece(inspector, &location, piece);
	return location;
}

struct location location_in_memory(struct inspector *inspector, struct term address)
{
	struct piece piece = { .kind = PIECE_MEMORY, .bits = WHOLE_VALUE, .term = address };
	return location_of_piece(inspector, piece);
}

// A piece that cannot be had does not spoil the others.
static void add_unless_unavailable(struct inspector *inspector, struct location *location,
				   struct piece piece)
{
	if (inspector->fault == FAULT_UNAVAILABLE) {
		piece.kind = PIECE_ABSENT;
		piece.reason = inspector_keep(inspector, inspector_take_fault(inspector));
	}
	add_piece(inspector, location, piece);
}

void location_add_register(struct inspector *inspector, struct location *location,
			   const struct frame *frame, unsigned number, uint64_t bits)
{
	unsigned halves = number >= ARCH_DWARF_FIRST_VECTOR ? 2 : 1;
	for (unsigned half = 0; half < halves && bits; half++) {
		struct piece piece = { .kind = PIECE_NUMBER,
				       .bits = MIN(bits, 64),
				       .term = frame_register(inspector, frame, number, half) };
		add_unless_unavailable(inspector, location, piece);
		bits -= piece.bits;
	}
	if (bits)
		add_piece(inspector, location, (struct piece){ .bits = bits });
}

struct term location_of_frame(struct inspector *inspector, const struct frame *frame)
{
	cleanup_free Dwarf_Frame *rules =
		object_frame_rules(frame->module->object, frame_pc(frame));
	struct dwarf_expression expression = { .frame = frame };
	if (rules && !dwarf_frame_cfa(rules, &expression.operations, &expression.count) &&
	    expression.count)
		return location_evaluate_number(inspector, &expression);
	inspector_fail(inspector, FAULT_UNAVAILABLE, "in a frame that has no unwind rules");
	return term_integer(0);
}

static struct term frame_base(struct inspector *inspector, const struct frame *frame)
{
	Dwarf_Attribute attribute;
	struct dwarf_expression expression;
	if (frame->scope_count && dwarf_attr(frame->scopes, DW_AT_frame_base, &attribute) &&
	    dwarf_expression_find(&attribute, frame, &expression))
		return location_evaluate_number(inspector, &expression);
	inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
	return term_integer(0);
}

static void push_register(struct machine *machine, unsigned number, int64_t offset)
{
	struct inspector *inspector = machine->inspector;
	struct term value = frame_register(inspector, machine->expression->frame, number, 0);
	machine_push(machine, term_add(inspector, value, offset));
}

// Split DWARF keeps addresses, and the offsets of thread-local variables, in a table.
static void push_from_table(struct machine *machine, const Dwarf_Op *operation, uint64_t bias)
{
	Dwarf_Attribute attribute = machine->expression->attribute;
	Dwarf_Attribute entry;
	Dwarf_Addr value = 0;
	if (dwarf_getlocation_attr(&attribute, operation, &entry) ||
	    (dwarf_formaddr(&entry, &value) && dwarf_formudata(&entry, &value)))
		machine_refuse(machine, operation);
	machine_push(machine, term_integer((int64_t)(value + bias)));
}

static void push_entry_value(struct machine *machine, const Dwarf_Op *operation)
{
	Dwarf_Attribute attribute = machine->expression->attribute;
	struct dwarf_expression inner = { .frame = machine->expression->frame };
	if (dwarf_getlocation_attr(&attribute, operation, &inner.attribute) ||
	    dwarf_getlocation(&inner.attribute, &inner.operations, &inner.count)) {
		machine_refuse(machine, operation);
		return;
	}
	if (frame_is_at_entry(inner.frame))
		machine_push(machine, location_evaluate_number(machine->inspector, &inner));
	else
		machine_push(machine, call_site_entry_value(machine->inspector, &inner));
}

static void push_variable(struct machine *machine, const Dwarf_Op *operation)
{
	const struct frame *frame = machine->expression->frame;
	Dwarf_Die variable;
	if (!machine_find_die(machine, operation, &variable))
		return;
	if (operation->atom == DW_OP_GNU_parameter_ref)
		machine_push(machine, call_site_parameter(machine->inspector, frame, &variable));
	else
		machine_push(machine, variable_number(machine->inspector, frame, &variable));
}

static void push_object(struct machine *machine)
{
	const struct term *object = machine->expression->object;
	if (!object)
		inspector_fail(machine->inspector, FAULT_UNAVAILABLE, "optimized out");
	machine_push(machine, object ? *object : term_integer(0));
}

// Does an operation that needs the frame or the module. Returns false for any other.
static bool take_from_frame(struct machine *machine, const Dwarf_Op *operation)
{
	struct inspector *inspector = machine->inspector;
	const struct frame *frame = machine->expression->frame;
	int64_t number = (int64_t)operation->number;
	switch (operation->atom) {
	case DW_OP_addr:
		if (!number) // the linker has dropped the variable
			inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
		machine_push(machine, term_integer((int64_t)(number + frame->module->bias)));
		return true;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		push_from_table(machine, operation, frame->module->bias);
		return true;
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		push_from_table(machine, operation, 0);
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, operation->atom - DW_OP_breg0, number);
		return true;
	case DW_OP_bregx:
		push_register(machine, number, (int64_t)operation->number2);
		return true;
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		push_register(machine, number, 0);
		machine_reinterpret(machine, operation);
		return true;
	case DW_OP_fbreg:
		machine_push(machine, term_add(inspector, frame_base(inspector, frame), number));
		return true;
	case DW_OP_call_frame_cfa:
		machine_push(machine, location_of_frame(inspector, frame));
		return true;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		machine_push(machine, term_apply(inspector, ADD,
						 thread_local_block(inspector, frame->module),
						 machine_pop(machine).term));
		return true;
	case DW_OP_push_object_address:
		push_object(machine);
		return true;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		push_entry_value(machine, operation);
		return true;
	case DW_OP_GNU_parameter_ref:
	case DW_OP_GNU_variable_value:
		push_variable(machine, operation);
		return true;
	default:
		return false;
	}
}

// Adds the piece that the last operation of a simple location describes.
static void finish_piece(struct machine *machine, const Dwarf_Op *last, uint64_t bits,
			 struct location *location)
{
	struct inspector *inspector = machine->inspector;
	const struct frame *frame = machine->expression->frame;
	Dwarf_Attribute attribute = machine->expression->attribute;
	struct piece piece = { .bits = bits };
	Dwarf_Block block;
	switch (last && !inspector->fault ? last->atom : DW_OP_nop) {
	case DW_OP_nop:
		break;
	case DW_OP_reg0 ... DW_OP_reg31:
		location_add_register(inspector, location, frame, last->atom - DW_OP_reg0, bits);
		return;
	case DW_OP_regx:
		location_add_register(inspector, location, frame, last->number, bits);
		return;
	case DW_OP_implicit_value:
		if (dwarf_getlocation_implicit_value(&attribute, last, &block))
			break;
		piece = (struct piece){ .kind = PIECE_BYTES,
					.bits = MIN(bits, 8 * block.length),
					.bytes = block.data };
		break;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		piece.kind = PIECE_POINTER;
		piece.term = term_integer((int64_t)last->number2);
		machine_find_die(machine, last, &piece.target);
		break;
	default:
		piece.kind = last->atom == DW_OP_stack_value ? PIECE_NUMBER : PIECE_MEMORY;
		piece.term = machine_pop(machine).term;
	}
	add_unless_unavailable(inspector, location, piece);
}

static bool ends_simple_location(const Dwarf_Op *operation)
{
	switch (operation->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
	case DW_OP_implicit_value:
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_stack_value:
		return true;
	default:
		return false;
	}
}

// Returns the index of the operation that a branch leads to.
static size_t branch_target(const struct dwarf_expression *expression, const Dwarf_Op *branch)
{
	const size_t length = 3;
	uint64_t offset = branch->offset + length + (int16_t)branch->number;
	size_t index = 0;
	while (index < expression->count && expression->operations[index].offset < offset)
		index++;
	return index;
}

static bool branches(struct machine *machine, const Dwarf_Op *operation)
{
	if (operation->atom == DW_OP_bra)
		return term_known(machine->inspector, machine_pop(machine).term) != 0;
	return true;
}

static struct location run(struct machine *machine)
{
	struct inspector *inspector = machine->inspector;
	const struct dwarf_expression *expression = machine->expression;
	struct location location = { 0 };
	const Dwarf_Op *last = NULL;
	for (size_t next = 0, steps = 0; next < expression->count; steps++) {
		const Dwarf_Op *operation = &expression->operations[next++];
		bool is_piece = operation->atom == DW_OP_piece ||
				(operation->atom == DW_OP_bit_piece && !operation->number2);
		if (is_piece) {
			uint64_t bits =
				operation->number * (operation->atom == DW_OP_piece ? 8 : 1);
			finish_piece(machine, take_ptr(last), bits, &location);
			machine->count = 0;
			continue;
		}
		if (steps >= MOST_STEPS || operation->atom == DW_OP_bit_piece) {
			machine_refuse(machine, operation);
			return location;
		}
		last = operation;
		if (inspector->fault || ends_simple_location(operation))
			continue;
		if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra) {
			if (branches(machine, operation))
				next = branch_target(expression, operation);
		} else if (!take_from_frame(machine, operation)) {
			machine_compute(machine, operation);
		}
	}
	if (last)
		finish_piece(machine, last, WHOLE_VALUE, &location);
	return location;
}

struct location location_evaluate(struct inspector *inspector,
				  const struct dwarf_expression *expression)
{
	if (inspector->depth == DEEPEST_REFERENCE)
		inspector_fail(inspector, FAULT_UNAVAILABLE, "described in a circle");
	if (inspector->fault)
		return (struct location){ 0 };
	struct machine machine = { .inspector = inspector, .expression = expression };
	if (expression->starts_with_object)
		push_object(&machine);
	inspector->depth++;
	struct location location = run(&machine);
	inspector->depth--;
	return location;
}

struct term location_evaluate_number(struct inspector *inspector,
				     const struct dwarf_expression *expression)
{
	struct location location = location_evaluate(inspector, expression);
	const struct piece *piece = location.count ? location.pieces : &(struct piece){ 0 };
	if (piece->kind != PIECE_MEMORY && piece->kind != PIECE_NUMBER)
		inspector_fail(inspector, FAULT_UNAVAILABLE, "%s",
			       piece->reason ?: "optimized out");
	return piece->term;
}
