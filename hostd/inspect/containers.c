// The classes of C++'s library that stand for arrays and texts, as libstdc++ lays them out.
#include "hostd/inspect/array.h"

static bool is_instance(struct inspector *inspector, const struct value *value, const char *prefix)
{
	Dwarf_Die die = value->type.die;
	return value->type.kind == TYPE_STRUCT &&
	       starts_with(type_qualified_name(inspector, &die), prefix);
}

static void fail_as_corrupt(struct inspector *inspector)
{
	inspector_fail(inspector, FAULT_UNAVAILABLE, "corrupt or not initialized");
}

// std::vector<bool> has iterators in place of pointers, and is shown as the struct that it is.
static bool open_vector(struct inspector *inspector, const struct value *vector, struct value *ret)
{
	struct value data, start, finish;
	if (!value_find_member(inspector, vector, "_M_impl", &data) ||
	    !value_find_member(inspector, &data, "_M_start", &start) ||
	    !value_find_member(inspector, &data, "_M_finish", &finish) ||
	    start.type.kind != TYPE_POINTER)
		return false;
	struct value first = value_pointee(inspector, &start);
	struct term bytes = term_apply(inspector, SUBTRACT, value_number(inspector, &finish),
				       value_number(inspector, &start));
	int64_t size = (int64_t)MAX(first.type.size, 1);
	if (!bytes.formula && (bytes.value.integer < 0 || bytes.value.integer % size))
		fail_as_corrupt(inspector);
	struct term count = term_apply(inspector, DIVIDE, bytes, term_integer(size));
	*ret = array_from(inspector, &first, &count);
	return true;
}

bool container_open(struct inspector *inspector, const struct value *value, struct value *ret)
{
	struct value elements;
	if (is_instance(inspector, value, "std::vector<"))
		return open_vector(inspector, value, ret);
	return is_instance(inspector, value, "std::array<") &&
	       value_find_member(inspector, value, "_M_elems", &elements) &&
	       array_open(inspector, &elements, ret);
}

// The ABI fixes these layouts. Members cannot be looked up, as clang leaves them out of a program's
// debug information.
bool container_open_text(struct inspector *inspector, const struct value *value, struct value *ret)
{
	uint64_t address_at = 0, length_at = 0;
	if (is_instance(inspector, value, "std::__cxx11::basic_string<char,"))
		length_at = 64;
	else if (is_instance(inspector, value, "std::basic_string_view<char,"))
		address_at = 64;
	else
		return false;
	struct term length = value_bits(inspector, value, length_at, 64);
	if (!length.formula && length.value.integer < 0)
		fail_as_corrupt(inspector);
	struct value first = value_in_memory(inspector, value, &type_char,
					     value_bits(inspector, value, address_at, 64));
	*ret = array_from(inspector, &first, &length);
	return true;
}
