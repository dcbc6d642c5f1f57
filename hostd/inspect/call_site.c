// What a caller has passed to a function. DWARF 4 has the same as DWARF 5 here, under GNU's names.
#include "hostd/inspect/call_site.h"

#include <dwarf.h>

enum {
	DEEPEST_SCOPE = 200
};

static bool is_call_site(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_call_site || dwarf_tag(die) == DW_TAG_GNU_call_site;
}

static Dwarf_Attribute *find_either(Dwarf_Die *die, unsigned name, unsigned older_name,
				    Dwarf_Attribute *ret)
{
	return dwarf_attr(die, name, ret) ?: dwarf_attr(die, older_name, ret);
}

static bool find_origin(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(find_either(die, name, DW_AT_abstract_origin, &attribute), ret);
}

static bool find_site(const struct frame *caller, Dwarf_Die *ret)
{
	if (!caller || caller->registers.is_interrupted)
		return false;
	array_each(scope, caller->scopes, caller->scope_count) {
		die_each_child(child, scope) {
			Dwarf_Attribute attribute;
			Dwarf_Addr return_address;
			if (!is_call_site(child) ||
			    dwarf_formaddr(find_either(child, DW_AT_call_return_pc, DW_AT_low_pc,
						       &attribute),
					   &return_address))
				continue;
			*ret = *child;
			if (return_address == frame_pc(caller) + 1)
				return true;
		}
	}
	return false;
}

const char *call_site_callee(const struct frame *caller)
{
	Dwarf_Die site, callee;
	if (!find_site(caller, &site) || !find_origin(&site, DW_AT_call_origin, &callee))
		return NULL;
	return die_symbol(&callee);
}

static bool has_tail_call(Dwarf_Die *scope, int depth)
{
	die_each_child(child, scope) {
		if (is_call_site(child) && (dwarf_hasattr(child, DW_AT_call_tail_call) ||
					    dwarf_hasattr(child, DW_AT_GNU_tail_call)))
			return true;
		if (depth < DEEPEST_SCOPE && has_tail_call(child, depth + 1))
			return true;
	}
	return false;
}

// Whether the caller's call is what has entered the frame's function. It is not if tail calls have
// come in between, and the function's own tail calls could have led back to it.
static bool is_called_directly(const struct frame *frame)
{
	const char *callee = call_site_callee(frame->caller);
	const char *function = frame->scope_count ? die_symbol(frame->scopes) : NULL;
	return callee && function && !strcmp(callee, function) && !has_tail_call(frame->scopes, 0);
}

static struct term optimized_out(struct inspector *inspector)
{
	inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
	return term_integer(0);
}

static struct term passed_value(struct inspector *inspector, const struct frame *caller,
				Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	struct dwarf_expression expression;
	if (!find_either(parameter, DW_AT_call_value, DW_AT_GNU_call_site_value, &attribute) ||
	    !dwarf_expression_find(&attribute, caller, &expression))
		return optimized_out(inspector);
	return location_evaluate_number(inspector, &expression);
}

// Returns the register that an expression of one operation names, or -1.
static int64_t register_of(const struct dwarf_expression *expression)
{
	const Dwarf_Op *only = expression->operations;
	if (expression->count != 1)
		return -1;
	if (only->atom >= DW_OP_reg0 && only->atom <= DW_OP_reg31)
		return only->atom - DW_OP_reg0;
	bool has_number = only->atom == DW_OP_regx || only->atom == DW_OP_regval_type ||
			  only->atom == DW_OP_GNU_regval_type;
	return has_number ? (int64_t)only->number : -1;
}

struct term call_site_argument(struct inspector *inspector, const struct frame *caller,
			       unsigned number)
{
	Dwarf_Die site;
	if (!find_site(caller, &site))
		return optimized_out(inspector);
	die_each_child(parameter, &site) {
		Dwarf_Attribute attribute;
		struct dwarf_expression where;
		if (dwarf_attr(parameter, DW_AT_location, &attribute) &&
		    dwarf_expression_find(&attribute, caller, &where) &&
		    register_of(&where) == number)
			return passed_value(inspector, caller, parameter);
	}
	return optimized_out(inspector);
}

struct term call_site_entry_value(struct inspector *inspector,
				  const struct dwarf_expression *of_register)
{
	int64_t number = register_of(of_register);
	if (number < 0 || !is_called_directly(of_register->frame))
		return optimized_out(inspector);
	struct term value = call_site_argument(inspector, of_register->frame->caller, number);
	// A caller that describes only a vector register's bits does not say what they mean.
	if (value.is_real != (number >= ARCH_DWARF_FIRST_VECTOR))
		return optimized_out(inspector);
	return value;
}

struct term call_site_parameter(struct inspector *inspector, const struct frame *frame,
				Dwarf_Die *parameter)
{
	Dwarf_Die site;
	if (!is_called_directly(frame) || !find_site(frame->caller, &site))
		return optimized_out(inspector);
	die_each_child(passed, &site) {
		Dwarf_Die origin;
		if (find_origin(passed, DW_AT_call_parameter, &origin) &&
		    origin.addr == parameter->addr)
			return passed_value(inspector, frame->caller, passed);
	}
	return optimized_out(inspector);
}
