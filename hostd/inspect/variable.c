// From the DIE of a variable, an argument or a constant to its value.
#include "hostd/inspect/variable.h"

#include <dwarf.h>

#include "hostd/inspect/convention.h"
#include "hostd/inspect/prologue.h"
#include "hostd/inspect/thread_local.h"

enum {
	DEEPEST_SCOPE = 200
};

static struct location absent(struct inspector *inspector, const char *reason)
{
	return location_of_piece(inspector,
				 (struct piece){ .bits = WHOLE_VALUE, .reason = reason });
}

static struct location locate_constant(struct inspector *inspector, Dwarf_Attribute *attribute)
{
	struct piece piece = { .kind = PIECE_BYTES };
	Dwarf_Block block;
	Dwarf_Word number;
	const char *text = dwarf_formstring(attribute);
	if (text) {
		piece.bytes = (const uint8_t *)text;
		piece.bits = 8 * (strlen(text) + 1);
	} else if (!dwarf_formblock(attribute, &block)) {
		piece.bytes = block.data;
		piece.bits = 8 * block.length;
	} else if (!dwarf_formudata(attribute, &number)) {
		piece = (struct piece){ .kind = PIECE_NUMBER,
					.bits = WHOLE_VALUE,
					.term = term_integer((int64_t)number) };
	}
	return location_of_piece(inspector, piece);
}

// A list of locations says for itself where each of them holds.
static bool is_from_list(const struct dwarf_expression *expression)
{
	unsigned form = expression->attribute.form;
	return form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4;
}

// Whether the compiler has given one slot in the frame for the variable's whole life.
static bool is_in_slot(const struct dwarf_expression *expression)
{
	uint8_t first = expression->operations->atom;
	return !is_from_list(expression) &&
	       (first == DW_OP_fbreg || first == DW_OP_breg0 + ARCH_DWARF_SP ||
		first == DW_OP_breg0 + ARCH_DWARF_FRAME_POINTER);
}

static bool is_static(const struct dwarf_expression *expression)
{
	uint8_t first = expression->operations->atom;
	return !is_from_list(expression) && (first == DW_OP_addr || first == DW_OP_addrx);
}

// During a call, clang still names the register in which an argument came. From the call's end, it
// says that the argument has the value with which the function was entered, which held before too.
static void prefer_entry_value(struct dwarf_expression *expression)
{
	const struct frame *frame = expression->frame;
	if (frame->kind != FRAME_OF_THREAD || frame->registers.is_interrupted)
		return;
	uint8_t first = expression->operations->atom;
	bool is_register = (first >= DW_OP_reg0 && first <= DW_OP_reg31) || first == DW_OP_regx;
	if (!is_register || die_is_from_gcc(frame->scopes))
		return;

	struct frame returned = *frame;
	returned.address++;
	struct dwarf_expression after;
	if (!dwarf_expression_find(&expression->attribute, &returned, &after))
		return;
	first = after.operations->atom;
	if (after.count == 2 && (first == DW_OP_entry_value || first == DW_OP_GNU_entry_value)) {
		*expression = after;
		expression->frame = frame;
	}
}

// Compilers for arm64 give a thread-local variable no location. Its symbol has its place in the
// block.
static struct location locate_by_symbol(struct inspector *inspector, const struct frame *frame,
					Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *name = linked ?: dwarf_diename(die);
	uint64_t offset;
	if (frame->kind != FRAME_OF_GLOBALS || !name ||
	    !object_find_thread_local(frame->module->object, name, &offset))
		return absent(inspector, NULL);
	struct term block = thread_local_block(inspector, frame->module);
	return location_in_memory(inspector, term_add(inspector, block, (int64_t)offset));
}

static struct location locate(struct inspector *inspector, const struct frame *frame,
			      Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return locate_constant(inspector, &attribute);
	if (!dwarf_attr_integrate(die, DW_AT_location, &attribute))
		return locate_by_symbol(inspector, frame, die);
	struct dwarf_expression expression;
	if (!dwarf_expression_find(&attribute, frame, &expression))
		return absent(inspector, NULL);
	prefer_entry_value(&expression);
	// A watchpoint's condition is tested wherever the thread has got to by then.
	bool must_stay = inspector->makes_formulas && frame->kind == FRAME_OF_THREAD;
	if (must_stay && !is_in_slot(&expression) && !is_static(&expression))
		return absent(inspector, "not kept in one place in memory");
	if (!is_in_slot(&expression))
		return location_evaluate(inspector, &expression);

	struct location passed;
	if (frame_is_at_entry(frame) && convention_locate(inspector, frame, die, &passed))
		return passed;
	const char *reason = prologue_why_invalid(frame);
	return reason ? absent(inspector, reason) : location_evaluate(inspector, &expression);
}

static bool find_copy_in(Dwarf_Die *scope, const Dwarf_Die *abstract, int depth, Dwarf_Die *ret)
{
	die_each_child(child, scope) {
		Dwarf_Attribute attribute;
		if (dwarf_formref_die(dwarf_attr(child, DW_AT_abstract_origin, &attribute), ret) &&
		    ret->addr == abstract->addr) {
			*ret = *child;
			return true;
		}
		if (dwarf_tag(child) == DW_TAG_lexical_block && depth < DEEPEST_SCOPE &&
		    find_copy_in(child, abstract, depth + 1, ret))
			return true;
	}
	return false;
}

// A type may refer to a variable of a function's abstract description, which has no locations.
static Dwarf_Die find_copy(const struct frame *frame, Dwarf_Die *die)
{
	Dwarf_Die copy;
	if (dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_abstract_origin))
		return *die;
	for (size_t i = frame->scope_count; i--;)
		if (scope_is_function(&frame->scopes[i]) &&
		    find_copy_in(&frame->scopes[i], die, 0, &copy))
			return copy;
	return *die;
}

struct value variable_value(struct inspector *inspector, const struct frame *frame, Dwarf_Die *die)
{
	Dwarf_Die copy = find_copy(frame, die);
	return (struct value){ .type = type_of(inspector, &copy),
			       .location = locate(inspector, frame, &copy),
			       .frame = frame };
}

struct term variable_number(struct inspector *inspector, const struct frame *frame, Dwarf_Die *die)
{
	struct value value = variable_value(inspector, frame, die);
	value = value_resolved(inspector, &value);
	return value_number(inspector, &value);
}

struct value variable_of_enumerator(struct inspector *inspector, Dwarf_Die *enumeration,
				    Dwarf_Die *enumerator)
{
	struct type type = type_from_die(inspector, enumeration);
	int64_t number = (int64_t)die_number(enumerator, DW_AT_const_value, 0);
	return value_computed(inspector, &type, term_integer(number));
}
